"""The cycle model: how long the engine takes over a list of batches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwgen.arch.layout import WORD_BYTES, Layout, round_up
from hwgen.arch.resources import Resources
from hwgen.arch.size import EngineSize
from hwgen.tfhe.params import Params

# A number, or an array with one for each batch of a program.
Each = Any

# Cycles that the sequencer spends on an instruction, or the bus on a request, besides the memory's latency.
HANDSHAKE_CYCLES = 10
# Registers of the rotator that are in neither transform, nor the multipliers.
ROTATOR_REGISTERS = 13
# The most that one lane's transforms add, to share and fold their butterflies.
SHARING_REGISTERS = 10
# About how many lie between a turn's start and its use of the key.
KEY_REGISTERS = 63


def pipeline_cycles(params: Params, size: EngineSize) -> int:
    """About how many registers a coefficient passes in one iteration, not counting the delay lines."""
    field, stages = size.field(params), params.degree.bit_length() - 1
    exchanges = size.slot_cycles(params).bit_length() - 1
    transforms = 2 * (stages * field.butterfly_latency("forward") + exchanges)
    # Lanes change places by two bits of the power in each cycle.
    lanes = size.lanes.bit_length() // 2 if size.lanes > 1 else SHARING_REGISTERS
    return transforms + field.dot_latency((params.k + 1) * params.levels) + lanes + ROTATOR_REGISTERS


@dataclass(frozen=True)
class Work:
    """A batch of `gates`, whose sums take `terms` additions. Its `wires` take `taps` additions.

    `switched` of the gates need a key switch. It is `dependent` if it reads what the batch before writes.
    """

    gates: Each
    terms: Each
    wires: Each
    taps: Each
    switched: Each
    dependent: Each = False

    @classmethod
    def adders(cls, gates: int) -> "Work":
        """Independent full adders: the gate that rates are quoted for."""
        return cls(gates, 3 * gates, 2 * gates, 4 * gates, gates)


@dataclass(frozen=True)
class Cost:
    """Cycles with the bus to itself, and bytes moved."""

    cycles: Each = 0
    traffic: Each = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cycles + other.cycles, self.traffic + other.traffic)

    def __mul__(self, times: Each) -> "Cost":
        return Cost(self.cycles * times, self.traffic * times)

    def shifted(self, batches: int) -> "Cost":
        """For each batch, the cost of the one so many before it, or nothing at the ends."""
        pair = (np.roll(np.pad(part, 1), batches)[1:-1] for part in (self.cycles, self.traffic))
        return Cost(*pair)


@dataclass(frozen=True)
class CycleModel:
    params: Params
    size: EngineSize
    resources: Resources

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.params, self.size)

    @cached_property
    def loop_cycles(self) -> int:
        """From the start of an accumulator's iteration to the earliest start of its next."""
        slot = self.size.slot_cycles(self.params)
        return round_up((self.params.k + 3) * slot + pipeline_cycles(self.params, self.size), slot)

    def run(self, batches: Work, outputs: int = 0, terms: int = 0, switched: bool = False) -> int:
        """While a batch rotates, the wires of the one before are made, and the one after is switched.

        The `outputs` take `terms` additions, and may be `switched` to the short key.
        """
        total = self._move(self.layout.long_words) * (1 + outputs + terms)
        if switched:
            whole, rest = divmod(outputs, self.size.batch)
            total += self._switch(self.size.batch) * whole + self._switch(rest)
        prepare, finish = self._prepare(batches), self._finish(batches)
        # Batch b's preparation hides beside the rotation of b - 1, and that one's wires beside its own.
        overlaps = ~batches.dependent & (np.arange(len(batches.gates)) > 0)
        followed = np.roll(overlaps, -1)
        hidden = (prepare * overlaps).shifted(-1) + (finish * followed).shifted(1)
        each = self._beside(batches, hidden) + self._change_over(batches)
        each += prepare * ~overlaps + finish * ~followed
        return round(total.cycles + each.cycles.sum())

    def gate_cycles(self) -> float:
        """For each gate, in a long run of full batches."""
        work = Work.adders(self.size.batch)
        batch = self._beside(work, self._finish(work) + self._prepare(work)) + self._change_over(work)
        return float(batch.cycles / work.gates)

    def gates_per_second(self) -> float:
        return self.resources.clock_mhz * 1e6 / self.gate_cycles()

    def _beside(self, rotating: Work, front: Cost) -> Cost:
        """While both want the bus, the rotation key gets `key_turns` bursts to the other's one."""
        n, rate, turns = self.params.n, self.resources.bytes_per_cycle, self.layout.key_turns
        key = self.layout.iteration.beats * self.size.beat_bytes
        alone = self._iteration(rotating.gates, rate)
        wanted = np.maximum(front.traffic, 1) / np.maximum(front.cycles, 1)
        key_rate = np.maximum(rate - wanted * (front.cycles > 0), rate * turns / (turns + 1))
        shared = self._iteration(rotating.gates, key_rate)
        loading = np.minimum(1, key / key_rate / shared)
        speed = loading * np.minimum(1, rate / (turns + 1) / wanted) + 1 - loading
        iterations = np.minimum(n, front.cycles / speed / shared)
        left = front.cycles - iterations * shared * speed
        rest = np.maximum((n - iterations) * alone + self.loop_cycles, left)
        return Cost(self._load(key_rate) + iterations * shared + rest)

    def _load(self, rate: Each) -> Each:
        packing = self.layout.iteration
        return np.maximum(packing.cycles, packing.beats * self.size.beat_bytes / rate)

    def _iteration(self, gates: Each, rate: Each) -> Each:
        """Each of the key's two buffers is loaded, used by every gate, and free once the last has passed."""
        slot, load = self.size.slot_cycles(self.params), self._load(rate)
        work = gates * self.size.turn_cycles(self.params)
        refill = self.resources.latency + HANDSHAKE_CYCLES + load
        both = np.ceil(np.rint(work + (self.params.k + 2) * slot + KEY_REGISTERS + refill) / slot) * slot
        return np.maximum(np.maximum(work, self.loop_cycles), np.maximum(load, both / 2))

    def _prepare(self, work: Work) -> Cost:
        words = self.layout.long_words
        return (
            self._move(words) * work.terms + self._pass(words) * work.switched + self._switch(work.switched)
        )

    def _switch(self, count: Each) -> Cost:
        layout, key = self.layout, self.layout.switch_key
        traffic = key.beats * self.size.beat_bytes
        # A row's last use overlaps one beat of the next row.
        compute = key.rows * (count - 1) + key.cycles
        results = layout.switch_blocks * (count * (self.size.switch_lanes + 1) + HANDSHAKE_CYCLES)
        cycles = np.maximum(compute + results, traffic / self.resources.bytes_per_cycle)
        return (self._pass(cycles) + Cost(2 * self.resources.latency, traffic)) * (count > 0)

    def _change_over(self, work: Work) -> Cost:
        """What a batch costs while the rotator stands still."""
        layout = self.layout
        each = self._move(layout.short_words) + self._pass(layout.short_words)
        return (each + self._move(layout.accumulator_words)) * work.gates + self._pass(0)

    def _finish(self, work: Work) -> Cost:
        wire = self._move(self.layout.long_words) + self._pass(0)
        return self._move(self.layout.accumulator_words) * work.taps + wire * work.wires

    def _pass(self, words: Each) -> Cost:
        """An instruction that goes over so many words on the chip."""
        return Cost(self.resources.latency + 2 * HANDSHAKE_CYCLES + words, self.size.beat_bytes)

    def _move(self, words: int) -> Cost:
        """One that reads or writes them."""
        traffic = words * WORD_BYTES
        moving = self._pass(max(words, traffic / self.resources.bytes_per_cycle))
        return moving + Cost(self.resources.latency + HANDSHAKE_CYCLES, traffic)
