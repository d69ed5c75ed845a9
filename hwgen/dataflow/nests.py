"""Recognises a loop nest that only accumulates, and runs it as array operations, not round by round.

Matmuls, convolutions, pooling and reductions all lower to such nests, from any dialect. Addition modulo
2^width is associative and commutative, so each accumulator gets one dot product in place of its rounds.
The other operations keep their own handlers, and so their faults.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hwgen.dataflow import control, floats, integers, lanes
from hwgen.dataflow.builder import Word
from hwgen.dataflow.dots import Term, dot_products
from hwgen.dataflow.lanes import IrregularError, Lanes, uniform
from hwgen.dataflow.memory import View, options, use
from hwgen.dataflow.site import CONSTANTS, Action, Handlers, Site
from hwgen.ir.words import Op
from hwgen.ir.words_eval import signed
from hwgen.tosa_to_arith.program import Block, Operation

HANDLERS = Handlers()

_PURE = integers.HANDLERS | floats.HANDLERS | {"arith.select": control.HANDLERS["arith.select"]}
# Fewer rounds than this are quicker to run than to put in arrays.
_FEWEST_ROUNDS = 8
# Weights are held in NumPy's integers.
_WIDEST = 64


class _Product(NamedTuple):
    """`sign` times one value, or times two."""

    sign: int
    factors: tuple[int, ...]
    source: int


@dataclass(frozen=True)
class _Nest:
    """Loops, one inside another, that add `products` to a carried value, or from `load` to `store`."""

    loops: list[Operation]
    steps: list[tuple[Operation, Action | None]]
    products: list[_Product]
    total: Operation
    load: Operation | None
    store: Operation | None


@HANDLERS.of("scf.for")
def _for(site: Site) -> Action:
    round_by_round, nest = control.HANDLERS["scf.for"](site), _recognise(site)
    if nest is None:
        return round_by_round

    def loop(*operands: Word) -> Word | None:
        with suppress(IrregularError):
            return _run(site, nest)
        site.builder.source = site.operation.source
        return round_by_round(*operands)

    return loop


def _body(loop: Operation) -> Block:
    assert loop.regions[0]
    return loop.regions[0]


def _perfect_nest(outer: Operation) -> tuple[list[Operation], list[Operation]]:
    """The loops, each of which ends its parent and passes on what it carries, and the other operations."""
    loops, operations = [outer], []
    while True:
        block = _body(loops[-1])
        operations += [operation for operation in block.operations if operation.name not in CONSTANTS]
        inner = block.operations[-1] if block.operations else None
        carried = tuple(block.arguments[1:]), block.yielded
        if not inner or inner.name != "scf.for" or carried != (inner.operands[3:], tuple(inner.results)):
            return loops, operations
        loops.append(operations.pop())


def _recognise(site: Site) -> _Nest | None:
    loops, operations = _perfect_nest(site.operation)
    innermost, store = _body(loops[-1]), None
    if not site.results and innermost.operations and innermost.operations[-1].name == "memref.store":
        store = operations.pop()
    elif len(site.results) != 1:
        return None
    result = store.operands[0] if store else innermost.yielded[0]
    made = {operation.results[0]: operation for operation in operations if len(operation.results) == 1}
    varying = {*made, *(value for loop in loops for value in _body(loop).arguments)}
    if (
        len(made) < len(operations)
        or any(op.name not in _PURE and op.name != "memref.load" for op in operations)
        or any(site.types[value].shape is not None for value in made)
        or any(value in varying for loop in loops for value in loop.operands[:3])
        or result not in made
        or site.types[result].element.width > _WIDEST
    ):
        return None

    uses = Counter(value for op in operations for value in op.operands)
    uses.update(store.operands if store else [result])
    total, products = made[result], _take_sum(result, made, uses)
    alone = [p for p in products if p.sign == 1 and len(p.factors) == 1 and uses[p.factors[0]] == 1]
    if store:
        loads = {
            v for v, op in made.items() if op.name == "memref.load" and op.operands[0] == store.operands[1]
        }
        accumulators = [p for p in alone if p.factors[0] in loads & _defined_in(innermost)]
    else:
        accumulators = [p for p in alone if p.factors[0] == innermost.arguments[1]]
        if any(uses[_body(loop).arguments[1]] for loop in loops[:-1]):
            return None
    if len(accumulators) != 1 or len(products) == 1:
        return None
    products.remove(accumulators[0])
    load = made.pop(accumulators[0].factors[0], None)
    steps = [
        (op, _PURE[op.name](replace(site, operation=op)) if op.name in _PURE else None)
        for op in made.values()
    ]
    return _Nest(loops, steps, products, total, load, store)


def _defined_in(block: Block) -> set[int]:
    return {value for operation in block.operations for value in operation.results}


def _take_sum(result: int, made: dict[int, Operation], uses: Counter[int]) -> list[_Product]:
    """The result's terms. The operations that nothing but this sum reads are taken out of `made`."""
    products, pending = [], [(1, result)]
    while pending:
        sign, value = pending.pop()
        name = made[value].name if value in made and uses[value] == 1 else ""
        if name in ("arith.addi", "arith.subi"):
            a, b = made.pop(value).operands
            pending += [(sign if name == "arith.addi" else -sign, b), (sign, a)]
        elif name == "arith.muli":
            product = made.pop(value)
            products.append(_Product(sign, product.operands, product.source))
        else:
            products.append(_Product(sign, (value,), 0))
    return products


def _counters(site: Site, loop: Operation) -> tuple[range, int]:
    """The counter's values, and its width."""
    width = site.types[loop.operands[0]].element.width
    bounds = [site.state.frame[value] for value in loop.operands[:3]]
    if min(bounds) < 0:
        raise IrregularError
    start, stop, step = bounds if "unsignedCmp" in loop.attributes else [signed(b, width) for b in bounds]
    if step <= 0 or not 0 < stop - start <= step * lanes.MOST_LANES:
        raise IrregularError
    return range(start, stop, step), width


def _run(site: Site, nest: _Nest) -> Word | None:
    """Changes no memory before it is sure of the nest."""
    state, builder = site.state, site.builder
    counters = [_counters(site, loop) for loop in nest.loops]
    trips = [len(values) for values, _ in counters]
    rounds = list(itertools.accumulate(trips, lambda a, b: a * b))
    if rounds[-1] < _FEWEST_ROUNDS:
        raise IrregularError
    for depth, loop in enumerate(nest.loops):
        builder.source = loop.source
        state.budget.expect(rounds[depth], "this loop")
    builder.source = site.operation.source
    state.budget.expect(sum(rounds), "this loop")

    values: dict[int, Lanes] = {}
    for loop, (found, width), codes in zip(nest.loops, counters, np.ix_(*map(range, trips)), strict=True):
        values[_body(loop).arguments[0]] = Lanes.of((n % (1 << width) for n in found), codes)

    def read(operands: Sequence[int]) -> list[Lanes]:
        return [values.get(value) or uniform(state.frame[value]) for value in operands]

    target = _target(site, nest)
    for operation, action in nest.steps:
        builder.source = operation.source
        first, *rest = operation.operands
        values[operation.results[0]] = (
            lanes.spread(state, action, read(operation.operands))
            if action
            else lanes.load(state, state.frame[first], read(rest))
        )
    places = np.zeros((), np.intp)
    if target and nest.load and nest.store:
        loaded, places = (
            lanes.addresses(target, read(i)) for i in (nest.load.operands[1:], nest.store.operands[2:])
        )
        if loaded is None or places is None or not np.array_equal(loaded, places):
            raise IrregularError
    if not 1 < math.prod(trips) // places.size <= lanes.MOST_LANES:
        raise IrregularError

    width = site.types[nest.total.results[0]].element.width
    terms = [_term(site, width, product, read(product.factors)) for product in nest.products]
    builder.source = site.operation.source
    state.budget.spend(sum(rounds), "this loop", words=places.size)
    sums = dot_products(state, width, terms, trips, places.shape or (1,) * len(trips))
    if not (target and nest.load and nest.store):
        builder.source = nest.total.source
        return next(sums)(state.frame[site.operation.operands[3]])
    for builder.source, writing in ((nest.load.source, False), (nest.store.source, True)):
        use(state, target.buffer, 1, writing)
    builder.source = nest.total.source
    for place, added_to in zip(places.ravel().tolist(), sums, strict=True):
        state.write(target.buffer, place, added_to(target.buffer.cells[place]))
    return None


def _target(site: Site, nest: _Nest) -> View | None:
    """The view that holds the accumulators, which no other load may read."""
    if nest.store is None:
        return None
    frame = site.state.frame
    target = frame[nest.store.operands[1]]
    read = (view for op, action in nest.steps if not action for view in options(frame[op.operands[0]]))
    if not isinstance(target, View) or any(view.buffer is target.buffer for view in read):
        raise IrregularError
    return target


def _term(site: Site, width: int, product: _Product, factors: list[Lanes]) -> Term:
    values, weights = factors if len(factors) == 2 else (factors[0], uniform(1))
    if not weights.known:
        values, weights = weights, values
    if not weights.known:
        site.builder.source = product.source
        values = lanes.spread(site.state, partial(site.builder.binary, Op.MUL, width), factors)
        weights = uniform(1)
    return Term(values, weights._replace(words=[product.sign * w % (1 << width) for w in weights.words]))
