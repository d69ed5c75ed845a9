"""Joins the ordinary gates, the gates that widen their bits and the wide sums into one netlist.

Each block has a *stage*: first the gates that widen for it, then its sums, digit by digit across all of them,
then every ordinary gate that has no later block to wait for.
"""

# To numba, a NumPy integer is an int.
# pyright: reportArgumentType=false

from collections.abc import Iterable
from typing import NamedTuple, cast

import numpy as np

from hwgen.compiled import Array, entry
from hwgen.gates.wide.forms import WHOLE, Leaf
from hwgen.gates.wide.plan import Plan
from hwgen.gates.wide.styles import Shape
from hwgen.ir.netlist import Netlist, Sums, plain_table, spread
from hwgen.ir.netlist_eval import drivers
from hwgen.ir.wide import NO_SUM, TORUS, Block, Ladder, Ladders, Wide

_WIDENING, _DIGITS, _ORDINARY = range(3)
Tables = dict[tuple[int, ...], int]


class _Gates(NamedTuple):
    """Gates of one kind. Each field has an entry for each gate, but `taps`, which has one for each wire."""

    stage: Array
    rank: Array
    offset: Array
    span: Array
    source: Array
    table: Array
    shift: Array
    sum: Array
    modulus: Array
    wires: Array
    taps: Array


class _Terms(NamedTuple):
    gate: Array
    wire: Array
    weight: Array


def _starts(counts: "Array | list[int]") -> Array:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def _owners(start: Array) -> Array:
    return np.repeat(np.arange(len(start) - 1, dtype=np.int32), np.diff(start))


def _rows(rows: Iterable[tuple[int, ...]], columns: int) -> Array:
    return np.array(list(rows), np.int64).reshape(-1, columns)


class _Splice:
    """At first, gates and wires lie by kind: the ordinary ones, the wide sums', and those that widen."""

    def __init__(self, logic: Netlist, plan: Plan) -> None:
        self._logic, self._plan, self._slots = logic, plan, logic.slots
        self._signature = plan.layers.graph.signature
        self._tables: Tables = {plain_table(logic.slots): 0}
        self._rung_wire = np.zeros(plan.rungs, np.int64)
        self._ladders, self._inputs = self._lay_out_ladders()

    def _lay_out_ladders(self) -> tuple[Ladders, int]:
        layers, ports = self._plan.layers, self._signature.inputs
        fresh = [
            (value, *layers.element(cast(Leaf, value.origin)))
            for value in self._plan.values.values()
            if value.fresh
        ]
        ladders, firsts, inputs = {}, {}, self._signature.input_bits
        for index, shape in sorted({index: value.shape for value, index, _ in fresh}.items()):
            found, by_bit = layers.arguments[index]
            ladder = ladders[ports[index].name] = Ladder(
                *found, 1 if by_bit else shape.digit_bits, shape.step, shape.rungs
            )
            firsts[index] = inputs, len(ladder.tops) * ladder.rungs
            inputs += ladder.wires(ports[index])
        for value, index, element in fresh:
            (first, count), bit, rungs = firsts[index], cast(Leaf, value.origin).bit, value.shape.rungs
            own = np.arange(count) if bit == WHOLE else np.arange(rungs) + bit * rungs
            self._rung_wire[value.first : value.first + len(own)] = first + element * count + own
        return ladders, inputs

    def _table(self, cells: tuple[int, ...]) -> int:
        return self._tables.setdefault(cells, len(self._tables))

    def _digits(self, first_wire: int) -> tuple[_Gates, _Terms, Array, Array]:
        """The sums' gates; then each exported wire, and its factor. Dithers are left out."""
        jobs = self._plan.jobs
        chains = {chain: number for number, chain in enumerate(dict.fromkeys(job.chain for job in jobs))}
        which = np.array([chains[job.chain] for job in jobs])
        gates = [gate for chain in chains for gate in chain.gates]

        def each(counts: list[int]) -> tuple[Array, Array]:
            return spread(_starts(counts), which)

        start, gate = each([len(chain.gates) for chain in chains])
        job = _owners(start)
        fields = _rows(((self._table(g.table), g.modulus, len(g.wires), len(g.terms)) for g in gates), 4)
        table, modulus, wires, _ = fields[gate].T
        shift = np.array([shift for chain in chains for shift in chain.shifts])[gate]
        taps = np.array([wire for g in gates for wire in g.wires], np.int8)[
            spread(_starts(fields[:, 2]), gate)[1]
        ]
        stage, source = _rows(((job.block, job.source) for job in jobs), 2)[job].T
        base = first_wire + _starts(wires)[start[:-1]]
        zeros, rank = np.zeros(len(gate), np.int64), _DIGITS << 16 | np.arange(len(gate)) - start[job]

        packed, term = spread(_starts(fields[:, 3]), gate)
        weight, local = _rows((term for g in gates for term in g.terms), 2).astype(np.int16).T
        reader = _owners(packed)
        terms = _Terms(reader, base.astype(np.int32)[job][reader] + local[term], weight[term])
        packed, export = each([len(chain.exports) for chain in chains])
        local, factor = _rows((export for chain in chains for export in chain.exports), 2)[export].T
        made = _Gates(stage, rank, zeros, zeros, source, table, shift, job, modulus, wires, taps)
        return made, terms, base[_owners(packed)] + local, factor

    def _ladder_table(self, shape: Shape, bits: int, first: int) -> int:
        """Cell i has rung `first + i % together` of the digit `i // together`."""
        cells = (divmod(cell, shape.together) for cell in range(self._slots))
        top, scales = (
            (1 << bits) - 1,
            [TORUS >> shape.step * (rung + 1) for rung in range(first, shape.rungs)],
        )
        return self._table(tuple(min(d, top) * scales[r] % TORUS if r < len(scales) else 0 for d, r in cells))

    def _widening(self, first_wire: int) -> tuple[_Gates, _Terms]:
        """Their terms read the ordinary gates' wires, as those number them."""
        logic, gates, bits_read = self._logic, [], []
        tables: dict[tuple[Shape, int, int], int] = {}
        row = self._signature.output_bits
        for value in self._plan.values.values():
            shape, size, rung = value.shape, (value.range.high - value.range.low).bit_length(), value.first
            for low in () if value.fresh else range(0, size, shape.digit_bits):
                bits = min(shape.digit_bits, size - low)
                for first in range(0, shape.rungs, shape.together):
                    if (key := (shape, bits, first)) not in tables:
                        tables[key] = self._ladder_table(*key)
                    bits_read += [(len(gates), row + i, shape.together << i) for i in range(bits)]
                    span, wires = (
                        (shape.together << bits) - shape.together + 1,
                        min(shape.together, shape.rungs - first),
                    )
                    gates.append((value.block, span, value.source, tables[key], wires, rung + first))
                row, rung = row + bits, rung + shape.rungs
        stage, span, source, table, wires, rung = _rows(gates, 6).T
        reader, output, factor = _rows(bits_read, 3).T
        start = _starts(wires)
        tap = np.arange(start[-1]) - np.repeat(start[:-1], wires)
        self._rung_wire[np.repeat(rung, wires) + tap] = first_wire + np.arange(start[-1])

        read = logic.outputs.select(output)
        bit = _owners(read.start)
        offset = np.bincount(reader, read.offset * factor, len(stage)).astype(np.int64) % (2 * self._slots)
        # As for an output, bounds show a bit only where it is one wire: an input, or a claiming gate's.
        claimed = np.append(cast(Array, logic.spans), 1)[drivers(logic)[read.wire]] > 0
        span[reader[bit[~claimed | (np.diff(read.start)[bit] > 1)]]] = 0
        zeros, taps = np.zeros(len(stage), np.int64), np.eye(self._slots, self._slots + 1, dtype=np.int8)[tap]
        made = _Gates(
            stage,
            zeros + (_WIDENING << 16),
            offset,
            span,
            source,
            table,
            zeros,
            zeros + NO_SUM,
            zeros + 1,
            wires,
            taps,
        )
        return made, _Terms(reader[bit], read.wire, read.weight * factor[bit])

    def _ordinary(self) -> _Gates:
        logic, jobs = self._logic, self._plan.jobs
        stages = np.full(logic.wires, -1, np.int32)
        exported = np.repeat([job.block for job in jobs], [len(job.chain.exports) for job in jobs])
        stages[self._signature.input_bits : logic.inputs] = exported
        stage = _stages(logic.gates.start, logic.gates.wire, logic.first_wire, stages)
        zeros, taps = np.zeros(logic.rotations, np.int32), np.column_stack([logic.taps, logic.tap_offset])
        own = logic.gates.offset, cast(Array, logic.spans), logic.gate_source
        return _Gates(
            stage,
            zeros + (_ORDINARY << 16),
            *own,
            zeros,
            zeros,
            zeros + NO_SUM,
            zeros + 1,
            np.diff(logic.first_wire),
            taps,
        )

    def netlist(self) -> Netlist:
        logic, plan, inputs = self._logic, self._plan, self._inputs
        ordinary = self._ordinary()
        digits, digit_terms, exported, factors = self._digits(inputs + len(ordinary.taps))
        widening, widening_terms = self._widening(inputs + len(ordinary.taps) + len(digits.taps))
        gates = _Gates(*map(np.concatenate, zip(ordinary, digits, widening, strict=True)))
        order = np.lexsort((gates.rank, gates.stage))
        first_wire, driven = spread(_starts(gates.wires), order)
        place, number = np.empty(len(order), np.int32), np.arange(inputs + len(driven), dtype=np.int32)
        place[order], number[inputs + driven] = np.arange(len(order)), inputs + np.arange(len(driven))

        bits = self._signature.input_bits
        moved = number[np.concatenate([np.arange(bits), exported, inputs + np.arange(len(ordinary.taps))])]
        scaled = np.concatenate([np.ones(bits), factors, np.ones(len(ordinary.taps))]).astype(np.int16)
        rungs, after = number[self._rung_wire], logic.rotations
        firsts = after + np.searchsorted(digits.sum, np.arange(len(plan.jobs)))
        dither = _rows(((firsts[i], *term) for i, job in enumerate(plan.jobs) for term in job.dither), 3).T
        terms = (
            (
                _owners(logic.gates.start),
                moved[logic.gates.wire],
                logic.gates.weight * scaled[logic.gates.wire],
            ),
            (after + digit_terms.gate, number[digit_terms.wire], digit_terms.weight),
            (dither[0], rungs[dither[1]], dither[2]),
            (
                after + len(digits.sum) + widening_terms.gate,
                moved[widening_terms.wire],
                widening_terms.weight * scaled[widening_terms.wire],
            ),
        )
        reader = np.concatenate([place[gate] for gate, _, _ in terms])
        by_gate = np.argsort(reader, kind="stable")
        wire, weight = (
            np.concatenate([part[i].astype(kind) for part in terms])[by_gate]
            for i, kind in ((1, np.int32), (2, np.int16))
        )
        sums = Sums(
            _starts(np.bincount(reader, minlength=len(order))),
            wire,
            weight,
            gates.offset[order].astype(np.int8),
        )
        results = logic.outputs.select(np.arange(self._signature.output_bits))
        outputs = Sums(
            results.start, moved[results.wire], results.weight * scaled[results.wire], results.offset
        )

        rows = {id(job.row): job.row for job in plan.jobs}
        numbers = {key: number for number, key in enumerate(rows)}
        wide = Wide(
            self._ladders,
            tuple(self._tables),
            gates.table[order].astype(np.uint8),
            gates.shift[order].astype(np.uint32),
            gates.sum[order].astype(np.int32),
            gates.modulus[order].astype(np.int64),
            np.array([job.block for job in plan.jobs], np.int32),
            np.array([numbers[id(job.row)] for job in plan.jobs], np.int32),
            np.array([job.chain.constant for job in plan.jobs], np.int64),
            tuple(Block(step, rungs[own]) for step, own in plan.blocks),
            tuple(rows.values()),
        )
        taps = gates.taps[driven]
        return Netlist(
            self._signature,
            self._slots,
            sums,
            (inputs + first_wire).astype(np.int32),
            np.ascontiguousarray(taps[:, :-1]),
            taps[:, -1].copy(),
            outputs,
            gates.source[order].astype(np.int32),
            logic.sources,
            spans=gates.span[order].astype(np.int8),
            wide=wide,
        )


def splice(logic: Netlist, plan: Plan) -> Netlist:
    """`logic` is what `Cut.finish` gave."""
    return _Splice(logic, plan).netlist()


@entry
def _stages(start: Array, wire: Array, first_wire: Array, stages: Array) -> Array:
    """Each gate's is the latest of what it reads. `stages` has the inputs', and gets the other wires'."""
    found = np.full(len(start) - 1, -1, np.int32)
    for gate in range(len(found)):
        for term in range(start[gate], start[gate + 1]):
            found[gate] = max(found[gate], stages[wire[term]])
        for driven in range(first_wire[gate], first_wire[gate + 1]):
            stages[driven] = found[gate]
    return found
