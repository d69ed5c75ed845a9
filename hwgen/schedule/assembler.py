"""A program's instructions, made a kind at a time and then sorted into their order."""

import enum
import io

import numpy as np
from numpy.typing import ArrayLike

from hwgen.arch import Layout
from hwgen.arch.instructions import Op, encode
from hwgen.compiled import Array
from hwgen.ir.netlist import Netlist
from hwgen.schedule.graph import Plan
from hwgen.schedule.placement import Placement
from hwgen.schedule.segments import runs, segment_sums
from hwgen.schedule.term_lists import Rows, TermLists
from hwgen.schedule.work import dependent, reads_short

_PHASE_BIT, _STEP_BIT = 28, 32
# A place in the program: a step, a phase and an item. Step b is the one that starts batch b.
Where = tuple[ArrayLike, ArrayLike, ArrayLike]


class _Phase(enum.IntEnum):
    """What happens, in order, between the start of one batch's rotation and just after the next's.

    A batch is summed and switched early, beside the rotation before it, unless it needs that one's wires.
    An array's engines meet before they read wires that others made, and before they write to a home that
    another may still be reading or writing.
    """

    EARLY_MEET = enum.auto()
    EARLY_SUMS = enum.auto()
    EARLY_SWITCH = enum.auto()
    DUMP = enum.auto()
    URGENT_WIRES = enum.auto()
    LATE_MEET = enum.auto()
    LATE_SUMS = enum.auto()
    LATE_SWITCH = enum.auto()
    POWERS = enum.auto()
    ROTATE = enum.auto()
    WIRES = enum.auto()


class Assembler:
    """`data` gathers the test polynomials and the lists of terms.

    The addresses of `TABLE` and `SUMS` count from its start, since it will lie after the last instruction.
    """

    def __init__(self, netlist: Netlist, plan: Plan, layout: Layout, placement: Placement) -> None:
        self.netlist, self.plan, self.layout, self.placement = netlist, plan, layout, placement
        self.dependent, self.direct = dependent(plan), reads_short(netlist)
        self.constants, self.table = netlist.constants(layout.params.modulus), netlist.table
        self.parts: list[tuple[Array, Array]] = []
        self.data = io.BytesIO()
        for table in range(1, len(netlist.tables)):
            polynomial = self.constants.test_polynomial(table, layout.params.degree)
            in_rows = polynomial.reshape(max(2, layout.size.lanes), -1).T
            self.data.write(in_rows.astype("<u8").tobytes().ljust(layout.table_bytes, b"\0"))

    def batches(self, first: int, end: int) -> None:
        start = self.plan.start[first : end + 1]
        members = slice(start[0], start[-1])
        vector, gate = self.plan.vector[members], self.plan.gate[members]
        batch, place = runs(np.diff(start))
        self._rotations(np.arange(first, end), start - start[0], first + batch, place, vector, gate)
        self._wires(first + batch, place, vector, gate)
        self._meet(np.arange(first, end))

    def results(self, index: Array) -> None:
        """These outputs. Under the short key they are switched a batch at a time, straight to memory."""
        outputs, width, params = self.placement.outputs, self.layout.size.batch, self.layout.params
        item, rows = np.arange(len(index)), Rows.of_outputs(self.netlist, index)
        where, address = (len(self.plan), _Phase.WIRES, item), outputs.address + index * outputs.stride
        self._meet(np.array([len(self.plan)]))
        self._sums(where, rows, short=False)
        self._offsets(where, rows.sums.offset[rows.row].astype(np.int64) * params.unit % params.modulus)
        if not self.netlist.short_key_ports:
            self._emit(where, encode(Op.STORE, address=address))
            return
        self._emit(where, encode(Op.DIGITS, index=item % width))
        first = item[::width]
        count = np.minimum(width, len(index) - first)
        self._emit(where, encode(Op.SWITCH, count=count, address=address[first]), first + count - 1)

    def take(self, end: int) -> Array:
        """The steps before `end`. The sort is stable, so an item's instructions stay in their order."""
        keys, words = (np.concatenate(column) for column in zip(*self.parts, strict=True))
        order = np.argsort(keys, kind="stable")
        ready, later = np.split(order, [np.count_nonzero(keys < end << _STEP_BIT)])
        self.parts = [(keys[later], words[later])]
        return words[ready]

    def _rotations(
        self, steps: Array, start: Array, batch: Array, place: Array, vector: Array, gate: Array
    ) -> None:
        layout, params, switched = self.layout, self.layout.params, self.placement.switched
        direct = self.direct[gate]
        counts = segment_sums(~direct, start)
        long, short = np.flatnonzero(~direct), np.flatnonzero(direct)
        queued = runs(counts)[1]

        where = batch[long], np.where(self.dependent[batch[long]], _Phase.LATE_SUMS, _Phase.EARLY_SUMS), long
        self._sums(where, Rows.of_gates(self.netlist, vector[long], gate[long], batch[long]), short=False)
        self._offsets(where, self.constants.gates[gate[long]])
        self._emit(where, encode(Op.DIGITS, index=queued))
        some = np.flatnonzero(counts)
        phase = np.where(self.dependent[steps], _Phase.LATE_SWITCH, _Phase.EARLY_SWITCH)
        self._emit((steps, phase, 0), encode(Op.SWITCH, count=counts[some], address=switched), some)

        fetch = encode(Op.ADD, short=1, count=1, address=switched + queued * layout.short_bytes)
        self._emit((batch[long], _Phase.POWERS, long), fetch)
        where, modulus = (batch[short], _Phase.POWERS, short), 1 << params.ks_bits
        self._sums(where, Rows.of_gates(self.netlist, vector[short], gate[short], batch[short]), short=True)
        offsets = self.netlist.gates.offset[gate[short]].astype(np.int64)
        self._offsets(where, offsets * (modulus // (2 * params.slots)) % modulus, short=True)

        members, table = np.arange(len(batch)), self.table[gate].astype(np.int64)
        where, own = (batch, _Phase.POWERS, members), np.flatnonzero(table)
        self._emit(where, encode(Op.POWERS, index=place))
        self._emit(
            where, encode(Op.TABLE, index=place[own], address=(table[own] - 1) * layout.table_bytes), own
        )
        some = np.flatnonzero(np.diff(start))
        self._emit((steps, _Phase.ROTATE, 0), encode(Op.ROTATE, count=np.diff(start)[some]), some)
        self._emit((batch + 1, _Phase.DUMP, members), encode(Op.DUMP, index=place, address=self._dump(place)))

    def _wires(self, batch: Array, place: Array, vector: Array, gate: Array) -> None:
        netlist = self.netlist
        member, nth = runs(netlist.first_wire[gate + 1] - netlist.first_wire[gate])
        wire = netlist.first_wire[gate[member]] + nth
        taps, step = netlist.taps[wire - netlist.inputs].astype(np.int64), batch[member] + 1
        where = step, np.where(self.dependent[step], _Phase.URGENT_WIRES, _Phase.WIRES), np.arange(len(wire))

        row, tap = np.nonzero(taps)
        weight, address = taps[row, tap], self._dump(place[member[row]])
        self._emit(
            where, encode(Op.TAP, index=tap, count=abs(weight), negate=weight < 0, address=address), row
        )
        self._offsets(where, self.constants.wires[wire - netlist.inputs])
        self._emit(where, encode(Op.STORE, address=self.placement.address(vector[member], wire)))

    def _meet(self, steps: Array) -> None:
        if self.layout.size.engines:
            for phase, when in ((_Phase.EARLY_MEET, steps), (_Phase.LATE_MEET, steps[self.dependent[steps]])):
                self._emit((when, phase, 0), encode(Op.MEET).repeat(len(when)))

    def _sums(self, where: Where, rows: Rows, short: bool) -> None:
        """A list's results are added before the next list writes over them."""
        layout, lists = self.layout, TermLists(self.netlist, rows, self.layout)
        addresses = self.data.tell() + lists.first_chunk[:-1] * layout.chunk_bytes
        self.data.write(lists.encode(self.placement).data)
        self._emit(
            where, encode(Op.SUMS, count=lists.count, address=addresses), lists.listed[lists.lane == 0]
        )
        results = self.placement.summed + lists.lane * layout.long_bytes
        self._emit(where, encode(Op.ADD, count=1, address=results), lists.listed)

        plain = np.delete(np.arange(len(rows.row)), lists.listed)
        sums = rows.sums.select(rows.row[plain])
        term = np.flatnonzero(sums.weight)
        item, weight = plain[runs(np.diff(sums.start))[0][term]], sums.weight[term].astype(np.int64)
        address = self.placement.address(rows.vector[item], sums.wire[term])
        self._emit(
            where, encode(Op.ADD, short=short, count=abs(weight), negate=weight < 0, address=address), item
        )

    def _offsets(self, where: Where, values: Array, short: bool = False) -> None:
        needed = np.flatnonzero(values)
        self._emit(where, encode(Op.OFFSET, short=short, value=values[needed]), needed)

    def _emit(self, where: Where, words: Array, items: Array | slice = slice(None)) -> None:
        step, phase, item = (np.asarray(part, np.int64) for part in where)
        self.parts.append(((step << _STEP_BIT | phase << _PHASE_BIT | item)[items], words))

    def _dump(self, places: Array) -> Array:
        return self.placement.dumped + places * self.layout.accumulator_bytes
