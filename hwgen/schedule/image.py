"""From a netlist and its batches to the engine's instructions."""

import enum
import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.arch import CycleModel, EngineSize, Layout, Resources, Work
from hwgen.arch.image import Image, Region
from hwgen.arch.instructions import Op, encode
from hwgen.arch.layout import ADDRESS_BITS, round_up
from hwgen.errors import HwgenError
from hwgen.ir.netlist import Netlist, Sums
from hwgen.schedule.graph import Plan
from hwgen.schedule.slots import allocate
from hwgen.tfhe.params import Params

Array = NDArray[Any]

# Instructions are sorted a stretch at a time, which bounds the memory that their keys take.
_ROTATIONS_AT_ONCE = 4096
_PHASE_BIT, _STEP_BIT = 28, 32


class UnaddressableError(HwgenError):
    """Keys, instructions and live ciphertexts are more than the engine can address."""


class _Phase(enum.IntEnum):
    """What happens, in order, between the start of one batch's rotation and just after the next's.

    A batch is summed and switched early, beside the rotation before it, unless it needs that one's wires.
    """

    EARLY_SUMS = enum.auto()
    EARLY_SWITCH = enum.auto()
    DUMP = enum.auto()
    URGENT_WIRES = enum.auto()
    LATE_SUMS = enum.auto()
    LATE_SWITCH = enum.auto()
    POWERS = enum.auto()
    ROTATE = enum.auto()
    WIRES = enum.auto()


def assemble(netlist: Netlist, plan: Plan, params: Params, size: EngineSize) -> Image:
    if np.diff(plan.start).max(initial=0) > size.batch:
        raise ValueError("the plan's batches are wider than the engine's")
    assembler = _Assembler(netlist, plan, Layout(params, size))
    program = io.BytesIO()

    def write(words: Array) -> None:
        program.write(words.astype("<u8", copy=False).data)

    write(encode(Op.CLEAR))
    stretch = max(1, _ROTATIONS_AT_ONCE // size.batch)
    for first in range(0, len(plan), stretch):
        end = min(first + stretch, len(plan))
        assembler.batches(first, end)
        write(assembler.take(end))
    assembler.results()
    write(assembler.take(len(plan) + 1))
    write(encode(Op.HALT))
    program.write(bytes(round_up(program.tell(), size.burst_bytes) - program.tell()))
    image = Image(
        size.fingerprint(params),
        plan.vectors,
        len(plan.gate),
        assembler.inputs,
        assembler.outputs,
        assembler.outputs.end,
        program.getvalue(),
    )
    _require_addressable(image.end, plan.vectors)
    return image


def model_cycles(netlist: Netlist, plan: Plan, params: Params, size: EngineSize, resources: Resources) -> int:
    """What the cycle model predicts for `assemble`'s program."""
    tap_counts = np.abs(netlist.taps).sum(axis=1)
    first_wire = netlist.first_wire - netlist.signature.input_bits
    direct = _reads_short(netlist)
    columns = (
        np.ones(netlist.rotations, np.int64),
        np.where(direct, 0, _additions(netlist.gates)),
        np.diff(first_wire),
        _segment_sums(tap_counts, first_wire),
        ~direct,
    )
    totals = (_segment_sums(column[plan.gate], plan.start) for column in columns)
    batches = Work(*totals, dependent=_dependent(plan)[:-1])
    outputs, terms = (
        len(netlist.outputs) * plan.vectors,
        int(_additions(netlist.outputs).sum()) * plan.vectors,
    )
    return CycleModel(params, size, resources).run(batches, outputs, terms, netlist.short_key_ports)


@dataclass
class _Assembler:
    """Makes a stretch's instructions a kind at a time, and sorts them afterwards.

    A place in the program is (step, phase, item). Step b is the one that starts batch b.
    """

    netlist: Netlist
    plan: Plan
    layout: Layout
    parts: list[tuple[Array, Array]] = field(default_factory=list)

    def __post_init__(self) -> None:
        layout, params, plan, netlist = self.layout, self.layout.params, self.plan, self.netlist
        allocation = allocate(netlist, plan)
        port_words = (params.n if netlist.short_key_ports else params.long_dimension) + 1
        port_stride = layout.short_bytes if netlist.short_key_ports else layout.long_bytes
        stride = max(layout.long_bytes, port_stride)

        self.switched = layout.keys_bytes
        self.dumped = self.switched + layout.size.batch * layout.short_bytes
        slots = self.dumped + layout.size.batch * layout.accumulator_bytes
        self.inputs = Region(slots, plan.vectors * netlist.signature.input_bits, port_words, stride)
        self.outputs = Region(
            slots + allocation.count * stride, plan.vectors * len(netlist.outputs), port_words, port_stride
        )
        _require_addressable(self.outputs.end, plan.vectors)
        self.slot, self.stride = allocation.slot, stride
        self.dependent, self.direct = _dependent(plan), _reads_short(netlist)

    def batches(self, first: int, end: int) -> None:
        start = self.plan.start[first : end + 1]
        members = slice(start[0], start[-1])
        vector, gate = self.plan.vector[members], self.plan.gate[members]
        batch, place = _runs(np.diff(start))
        self._rotations(np.arange(first, end), start - start[0], first + batch, place, vector, gate)
        self._wires(first + batch, place, vector, gate)

    def _rotations(
        self, steps: Array, start: Array, batch: Array, place: Array, vector: Array, gate: Array
    ) -> None:
        layout, direct = self.layout, self.direct[gate]
        counts = _segment_sums(~direct, start)
        long, short = np.flatnonzero(~direct), np.flatnonzero(direct)
        queued = _runs(counts)[1]

        where = batch[long], np.where(self.dependent[batch[long]], _Phase.LATE_SUMS, _Phase.EARLY_SUMS), long
        self._sums(where, self.netlist.gates, vector[long], gate[long], short=False)
        self._emit(where, encode(Op.DIGITS, index=queued))
        some = np.flatnonzero(counts)
        phase = np.where(self.dependent[steps], _Phase.LATE_SWITCH, _Phase.EARLY_SWITCH)
        self._emit((steps, phase, 0), encode(Op.SWITCH, count=counts[some], address=self.switched), some)

        fetch = encode(Op.ADD, short=1, count=1, address=self.switched + queued * layout.short_bytes)
        self._emit((batch[long], _Phase.POWERS, long), fetch)
        where = batch[short], _Phase.POWERS, short
        self._sums(where, self.netlist.gates, vector[short], gate[short], short=True)
        members = np.arange(len(batch))
        self._emit((batch, _Phase.POWERS, members), encode(Op.POWERS, index=place))
        self._emit((steps, _Phase.ROTATE, 0), encode(Op.ROTATE, count=np.diff(start)))
        self._emit((batch + 1, _Phase.DUMP, members), encode(Op.DUMP, index=place, address=self._dump(place)))

    def _wires(self, batch: Array, place: Array, vector: Array, gate: Array) -> None:
        netlist, params = self.netlist, self.layout.params
        member, nth = _runs(netlist.first_wire[gate + 1] - netlist.first_wire[gate])
        wire = netlist.first_wire[gate[member]] + nth
        taps = netlist.taps[wire - netlist.signature.input_bits].astype(np.int64)
        halves = taps.sum(axis=1) + 2 * netlist.tap_offset[wire - netlist.signature.input_bits].astype(
            np.int64
        )
        step = batch[member] + 1
        where = step, np.where(self.dependent[step], _Phase.URGENT_WIRES, _Phase.WIRES), np.arange(len(wire))

        row, tap = np.nonzero(taps)
        weight, address = taps[row, tap], self._dump(place[member[row]])
        self._emit(
            where, encode(Op.TAP, index=tap, count=abs(weight), negate=weight < 0, address=address), row
        )
        self._offsets(where, halves * params.half_unit % params.modulus, short=False)
        self._emit(where, encode(Op.STORE, address=self._address(vector[member], wire)))

    def results(self) -> None:
        """Outputs under the short key are switched a batch at a time, straight to where they belong."""
        outputs, width = self.outputs, self.layout.size.batch
        index = np.arange(outputs.count)
        vector, row = np.divmod(index, max(1, len(self.netlist.outputs)))
        where = len(self.plan), _Phase.WIRES, index
        self._sums(where, self.netlist.outputs, vector, row, short=False)
        if not self.netlist.short_key_ports:
            self._emit(where, encode(Op.STORE, address=outputs.address + index * outputs.stride))
            return
        self._emit(where, encode(Op.DIGITS, index=index % width))
        first = index[::width]
        count = np.minimum(width, outputs.count - first)
        switch = encode(Op.SWITCH, count=count, address=outputs.address + first * outputs.stride)
        self._emit(where, switch, first + count - 1)

    def take(self, end: int) -> Array:
        """The steps before `end`. The sort is stable, so an item's instructions stay in their order."""
        keys, words = (np.concatenate(column) for column in zip(*self.parts, strict=True))
        order = np.argsort(keys, kind="stable")
        ready, later = np.split(order, [np.count_nonzero(keys < end << _STEP_BIT)])
        self.parts = [(keys[later], words[later])]
        return words[ready]

    def _sums(
        self, where: tuple[ArrayLike, ...], sums: Sums, vectors: Array, rows: Array, short: bool
    ) -> None:
        params = self.layout.params
        item, nth = _runs(sums.start[rows + 1] - sums.start[rows])
        term = sums.start[rows[item]] + nth
        item, term = item[sums.weight[term] != 0], term[sums.weight[term] != 0]
        weight, address = sums.weight[term].astype(np.int64), self._address(vectors[item], sums.wire[term])
        self._emit(
            where, encode(Op.ADD, short=short, count=abs(weight), negate=weight < 0, address=address), item
        )
        modulus = 1 << params.ks_bits if short else params.modulus
        unit = modulus // (2 * params.slots) if short else params.unit
        self._offsets(where, sums.offset[rows].astype(np.int64) * unit % modulus, short)

    def _offsets(self, where: tuple[ArrayLike, ...], values: Array, short: bool) -> None:
        needed = np.flatnonzero(values)
        self._emit(where, encode(Op.OFFSET, short=short, value=values[needed]), needed)

    def _emit(self, where: tuple[ArrayLike, ...], words: Array, items: Array | slice = slice(None)) -> None:
        step, phase, item = (np.asarray(part, np.int64) for part in where)
        self.parts.append(((step << _STEP_BIT | phase << _PHASE_BIT | item)[items], words))

    def _address(self, vectors: Array, wires: Array) -> Array:
        return self.inputs.address + self.slot[vectors, wires].astype(np.int64) * self.stride

    def _dump(self, places: Array) -> Array:
        return self.dumped + places * self.layout.accumulator_bytes


def _dependent(plan: Plan) -> Array:
    """For each step, whether it needs the wires of the batch before. The last, of the outputs, does."""
    return np.append(plan.after >= np.arange(len(plan)) - 1, True)


def _reads_short(netlist: Netlist) -> Array:
    if not netlist.short_key_ports:
        return np.zeros(netlist.rotations, np.bool_)
    return _segment_sums(netlist.gates.wire < netlist.signature.input_bits, netlist.gates.start) > 0


def _additions(sums: Sums) -> Array:
    return _segment_sums(np.abs(sums.weight), sums.start)


def _segment_sums(values: Array, start: Array) -> Array:
    totals = np.zeros(len(values) + 1, np.int64)
    totals[1:] = values
    return np.diff(np.cumsum(totals, out=totals)[start])


def _runs(lengths: Array) -> tuple[Array, Array]:
    """For runs of these lengths, one after another: each element's run, and its place in it."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]


def _require_addressable(end: int, vectors: int) -> None:
    if end > 1 << ADDRESS_BITS:
        raise UnaddressableError(
            f"the program needs {end / 2**30:.1f} GiB of the engine's memory, which has addresses for 4",
            hint="run fewer vectors at a time" if vectors > 1 else "run it on the CPU or a cluster",
        )
