import itertools
import random
from collections import deque

import pytest
from sympy.ntheory.modular import crt

from hwgen.arch.poly.accelerator import PRODUCTS, Alu, Source, Target, core_capacity
from hwgen.arch.poly.helpers import centred
from hwgen.arch.poly.sizing import size_ntt
from hwgen.errors import HwgenError
from hwgen.ir.poly import PolyOp, input_rows, monomial
from hwgen.runtime.poly.arithmetic import as_row, forward, inverse
from hwgen.runtime.poly.evaluate import evaluate, feed_rows
from hwgen.schedule.poly.domains import Domain, choose_domains, single_term
from hwgen.schedule.poly.exact import MOST_SUMMED, wanted_bound
from hwgen.schedule.poly.instructions import schedule_poly
from tests.polynomials import Builder, random_arguments, random_program, schoolbook

N, Q = 16, 12289


def scheduled(program, butterflies=1, bound=None):
    return schedule_poly(
        program, size_ntt(program.degree, program.moduli, butterflies, products=False, bound=bound)
    )


def by_blocks(a, b, block, root, q):
    """Each pair of blocks, modulo x^block - root^(2k + 1)."""
    row = []
    for k, low in enumerate(range(0, len(a), block)):
        full = schoolbook(a[low : low + block] + [0] * block, b[low : low + block] + [0] * block, q)
        row += [(full[j] + full[block + j] * pow(root, 2 * k + 1, q)) % q for j in range(block)]
    return row


def execute(schedule, feeds):
    """The instructions as the manual describes them, with the rules that the hardware relies on."""
    size, core = schedule.size, schedule.size.core
    feeds, inside, outputs, memory = deque(feeds), deque(), [], {}

    def recombined(row, q):
        assert all(16 * abs(centred(x, q)) <= 7 * q for x in row)
        return [centred(x, q) % core.modulus for x in row]

    for step in (size.decode(size.encode(each)) for each in schedule.instructions):
        q, root = core.arithmetic.moduli[step.limb], core.roots[step.limb]
        a = {Source.INPUT: feeds, Source.CORE: inside}.get(step.source, deque([memory.get(step.a)])).popleft()
        a, scalar = list(map(int, a)), step.scalar
        if core.helpers:
            lows = itertools.accumulate(map(int.bit_length, core.helpers), initial=0)
            parts = [
                scalar >> low & (1 << p.bit_length()) - 1 for p, low in zip(core.helpers, lows, strict=False)
            ]
            scalar = int(crt(core.helpers, parts)[0])
        if step.rotation:
            assert step.source == Source.MEMORY and step.alu not in PRODUCTS
            assert step.target != Target.MEMORY or step.result != step.a
            a = schoolbook(a, monomial(step.rotation, core.degree, q), q)
        factors = memory[step.b] if step.alu in PRODUCTS else [scalar] * core.degree
        row = by_blocks(a, factors, core.block if step.alu == Alu.BLOCKS else 1, root, q)
        row = [x * pow(core.arithmetic.radixes[step.limb], -1, q) % q for x in row]
        if sign := {Alu.ADD: 1, Alu.SUB: -1}.get(step.alu):
            row = [(x + sign * y) % q for x, y in zip(row, memory[step.b], strict=True)]
        if core.helpers and step.source == Source.INPUT:
            assert step.target != Target.OUTPUT and not step.reduce
            row = [centred(x, core.modulus) % q for x in a]
        elif core.helpers and step.target == Target.OUTPUT:
            row = recombined(row, q)
        elif step.reduce:
            row = [centred(x, core.modulus) % q for x in recombined(row, q)]
        if step.target == Target.MEMORY:
            assert step.result < size.rows
            memory[step.result] = row
        elif step.target == Target.OUTPUT:
            outputs.append(row)
        else:
            inside.append(
                (forward if step.target == Target.FORWARD else inverse)(as_row(row, q), root, q, core.block)
            )
            assert len(inside) <= core_capacity(core)
    assert not feeds and not inside
    return outputs


@pytest.mark.parametrize(
    ("modulus", "butterflies", "transforms"),
    [
        (Q, 1, True),
        (Q, 4, True),
        (2**50 - 2**14 + 1, 3, True),
        ((97, Q, 193), 1, True),
        *((modulus, 1, False) for modulus in (17, (41, 97), 2, 1000, 2**64, 7681 * 12289)),
    ],
)
def test_instructions_compute_what_the_program_says(modulus, butterflies, transforms):
    for seed in range(30):
        chance = random.Random(seed)
        program = random_program(chance, N, modulus, chance.choice([1, 4, 30]), transforms=transforms)
        rows = input_rows(program, random_arguments(chance, program))
        schedule = scheduled(program, butterflies, wanted_bound(program) if seed % 2 else None)
        assert execute(schedule, feed_rows(program, schedule, rows)) == evaluate(program, rows).tolist(), seed


@pytest.mark.parametrize(("terms", "reductions"), [(MOST_SUMMED, False), (2**20 * MOST_SUMMED, True)])
def test_a_sum_of_the_largest_products_is_reduced_only_if_it_must_be(terms, reductions):
    builder = Builder(N, 2**32)
    a = builder.argument()
    total = builder.add(PolyOp.MUL, a, a)
    for _ in range(terms.bit_length() - 1):
        total = builder.add(PolyOp.ADD, total, total)
    program = builder.finish(builder.add(PolyOp.ADD, total, a) if reductions else total)
    rows, schedule = input_rows(program, [[2**31 - 1] * N]), scheduled(program, bound=wanted_bound(program))
    assert execute(schedule, feed_rows(program, schedule, rows)) == evaluate(program, rows).tolist()
    assert any(each.reduce for each in schedule.instructions) == reductions


def test_a_written_transform_needs_a_complete_one():
    builder = Builder(256, 3329)
    with pytest.raises(HwgenError, match="no root of unity of order 512") as caught:
        scheduled(builder.finish(builder.add(PolyOp.NTT, builder.argument())))
    assert "polynomial.mul" in caught.value.hint and "7681" in caught.value.hint


def test_a_dot_product_is_summed_before_its_one_inverse_transform_in_little_memory():
    builder = Builder(N, Q)
    products = [builder.add(PolyOp.MUL, builder.argument(), builder.argument()) for _ in range(40)]
    total = products[0]
    for product in products[1:]:
        total = builder.add(PolyOp.ADD, total, product)
    schedule = scheduled(builder.finish(total))
    assert schedule.transforms == 2 * 40 + 1
    assert schedule.size.rows <= 4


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
