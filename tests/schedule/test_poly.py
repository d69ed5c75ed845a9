import itertools
import random
from collections import deque

import pytest

from hwgen.arch.poly.accelerator import Alu, Source, Target, core_capacity
from hwgen.arch.poly.core import size_ntt
from hwgen.ir.poly import PolyOp, input_rows, monomial
from hwgen.runtime.poly.arithmetic import as_row, forward, inverse
from hwgen.runtime.poly.evaluate import evaluate, feed_rows
from hwgen.schedule.poly.domains import Domain, choose_domains, single_term
from hwgen.schedule.poly.instructions import schedule_poly
from tests.polynomials import Builder, random_arguments, random_program, schoolbook

N, Q = 16, 12289


def scheduled(program, butterflies=1):
    return schedule_poly(program, size_ntt(program.degree, program.modulus, butterflies, products=False))


def execute(schedule, feeds):
    """The instructions as the manual describes them, with the rules that the hardware relies on."""
    core, field, q = schedule.size.core, schedule.size.core.field, schedule.size.core.modulus
    feeds, inside, outputs, memory = deque(feeds), deque(), [], {}
    for step in (schedule.size.decode(schedule.size.encode(each)) for each in schedule.instructions):
        a = {Source.INPUT: feeds, Source.CORE: inside}.get(step.source, deque([memory.get(step.a)])).popleft()
        if step.rotation:
            assert step.source == Source.MEMORY and step.alu != Alu.MUL
            assert step.target != Target.MEMORY or step.result != step.a
            a = schoolbook(a, monomial(step.rotation, core.degree, q), q)
        factors = memory[step.b] if step.alu == Alu.MUL else [step.scalar] * core.degree
        row = [field.multiply(int(x), y) for x, y in zip(a, factors, strict=True)]
        if sign := {Alu.ADD: 1, Alu.SUB: -1}.get(step.alu):
            row = [(x + sign * y) % q for x, y in zip(row, memory[step.b], strict=True)]
        if step.target == Target.MEMORY:
            assert step.result < schedule.size.slots
            memory[step.result] = row
        elif step.target == Target.OUTPUT:
            outputs.append(row)
        else:
            inside.append(
                (forward if step.target == Target.FORWARD else inverse)(as_row(row, q), core.root, q)
            )
            assert len(inside) <= core_capacity(core)
    assert not feeds and not inside
    return outputs


@pytest.mark.parametrize(("modulus", "butterflies"), [(Q, 1), (Q, 4), (2**50 - 2**14 + 1, 3)])
def test_instructions_compute_what_the_program_says(modulus, butterflies):
    for seed in range(60):
        chance = random.Random(seed)
        program = random_program(chance, N, modulus, chance.choice([1, 4, 30]))
        rows, schedule = (
            input_rows(program, random_arguments(chance, program)),
            scheduled(program, butterflies),
        )
        assert execute(schedule, feed_rows(program, schedule, rows)) == evaluate(program, rows).tolist(), seed


def test_a_dot_product_is_summed_before_its_one_inverse_transform_in_little_memory():
    builder = Builder(N, Q)
    products = [builder.add(PolyOp.MUL, builder.argument(), builder.argument()) for _ in range(40)]
    total = products[0]
    for product in products[1:]:
        total = builder.add(PolyOp.ADD, total, product)
    schedule = scheduled(builder.finish(total))
    assert schedule.transforms == 2 * 40 + 1
    assert schedule.size.slots <= 4


def test_written_transforms_that_cancel_are_not_run():
    builder = Builder(N, Q)
    a, b = builder.argument(), builder.argument()
    product = builder.add(PolyOp.MUL, builder.add(PolyOp.INTT, a), builder.add(PolyOp.INTT, b))
    assert scheduled(builder.finish(builder.add(PolyOp.NTT, product))).transforms == 0


def test_constants_and_monomials_need_no_transform():
    builder = Builder(N, Q)
    rotated = builder.add(PolyOp.MUL, builder.argument(), builder.monomial(N + 3))
    assert scheduled(builder.finish(rotated)).transforms == 0
    product = builder.add(PolyOp.MUL, rotated, builder.constant(range(N)))
    assert scheduled(builder.finish(product)).transforms == 2


def test_moves_fuse_into_the_instructions_around_them():
    builder = Builder(N, Q)
    product = builder.add(PolyOp.MUL, builder.argument(), builder.argument())
    schedule = scheduled(builder.finish(builder.add(PolyOp.SUB, product, builder.argument())))
    # Three rows come in and three leave the core, and nothing else takes an instruction.
    assert len(schedule.instructions) == 6


def test_no_choice_of_domains_needs_fewer_transforms():
    def cost(program, domains):
        wanted = [{made} for _, made in domains]
        for node, (needed, _) in zip(program.nodes, domains, strict=True):
            for place, arg in enumerate(node.args):
                wanted[arg].add(Domain.PLAIN if (node.op, place) == (PolyOp.SCALE, 1) else needed)
        for output in program.outputs:
            wanted[output].add(Domain.PLAIN)
        return sum(
            len(each) - 1 for each, node in zip(wanted, program.nodes, strict=True) if node.op != PolyOp.CONST
        )

    def is_linear(program, node):
        shifts = node.op == PolyOp.MUL and any(single_term(program.nodes[arg]) for arg in node.args)
        return shifts or node.op in (PolyOp.ADD, PolyOp.SUB, PolyOp.SCALE)

    for seed in range(30):
        program = random_program(random.Random(seed), N, Q, 10)
        chosen = zip(program.nodes, choose_domains(program), strict=True)
        options = [
            [(d, d) for d in Domain] if is_linear(program, node) else [fixed] for node, fixed in chosen
        ]
        assert scheduled(program).transforms == min(
            cost(program, each) for each in itertools.product(*options)
        )
