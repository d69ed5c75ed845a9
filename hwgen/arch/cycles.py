"""The cycle model: how long the engine takes over a list of batches.

The rotator and the sequencer work side by side, and slow each other where they share the bus or the cipher.
Each is taken as a fluid, whose speed is constant while what the other does stays the same.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwgen.arch import cipher
from hwgen.arch.layout import Layout, round_up
from hwgen.arch.resources import Resources
from hwgen.arch.sequencer_costs import HANDSHAKE_CYCLES, SequencerCosts
from hwgen.arch.size import EngineSize
from hwgen.arch.work import Cost, Each, Work, shifted
from hwgen.tfhe.masks import SWITCH_GROUP
from hwgen.tfhe.params import Params

# Registers of the rotator that are in neither transform, nor the multipliers, nor the digits' tables.
ROTATOR_REGISTERS = 13
# The most that one lane's transforms add, to share and fold their butterflies.
SHARING_REGISTERS = 10
# About how many lie between a turn's start and its use of the key.
KEY_REGISTERS = 63
# From an iteration's last mask to the first request for the next's, besides the dealing of a block.
DRAIN_CYCLES = 16


def pipeline_cycles(params: Params, size: EngineSize) -> int:
    """About how many registers a coefficient passes in one iteration, not counting the delay lines."""
    fields, stages = size.fields(params), params.degree.bit_length() - 1
    exchanges = size.interval(params).bit_length() - 1
    transforms = 2 * (stages * fields.butterfly_latency + exchanges)
    ends = fields.digit_latency(params.base_log) + fields.torus_latency(params)
    # Lanes change places by two bits of the power in each cycle.
    lanes = size.lanes.bit_length() // 2 if size.lanes > 1 else SHARING_REGISTERS
    return transforms + fields.dot_latency((params.k + 1) * params.levels) + ends + lanes + ROTATOR_REGISTERS


@dataclass(frozen=True)
class _Sharing:
    """Work of so many `cycles` alone goes at `speed` beside the rotator, whose `iteration` it lengthens."""

    cycles: Each
    speed: Each
    iteration: Each


@dataclass(frozen=True)
class CycleModel:
    params: Params
    size: EngineSize
    resources: Resources

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.params, self.size)

    @cached_property
    def costs(self) -> SequencerCosts:
        return SequencerCosts(self.layout, self.resources)

    @cached_property
    def loop_cycles(self) -> int:
        """From the start of an accumulator's iteration to the earliest start of its next."""
        interval = self.size.interval(self.params)
        return round_up((self.params.k + 3) * interval + pipeline_cycles(self.params, self.size), interval)

    def output_cycles(self, outputs: Work) -> float:
        """A program's end. Each of the `gates` of `outputs` is a sum that is stored, or else switched."""
        stored, (whole, rest) = outputs.gates - outputs.switched, divmod(outputs.switched, self.size.batch)
        total = self.costs.sums(outputs) + self.costs.move(self.layout.long_words) * (1 + stored)
        total += self.costs.switch(self.size.batch) * whole + self.costs.switch(rest)
        return total.cycles

    def batch_cycles(self, batches: Work) -> Each:
        """While a batch rotates, the wires of the one before are made, and the one after is switched."""
        sums, wires = self.costs.sums(batches), self.costs.wires(batches)
        overlaps = ~batches.dependent & (np.arange(len(batches.gates)) > 0)
        followed = np.roll(overlaps, -1)
        hidden = (sums * overlaps).shifted(-1) + (wires * followed).shifted(1)
        beside = self._beside(batches.gates, hidden, shifted(batches.switched * overlaps, -1))
        alone = (sums + self.costs.switch(batches.switched)) * ~overlaps + wires * ~followed
        if self.size.engines:
            alone += self.costs.instruction(0) * ~overlaps
        return beside + (alone + self.costs.change_over(batches)).cycles

    def gate_cycles(self) -> float:
        """For each gate, in a long run of full batches."""
        work = Work.adders(self.size.batch)
        beside = self._beside(work.gates, self.costs.sums(work) + self.costs.wires(work), work.switched)
        return float(beside + self.costs.change_over(work).cycles) / self.size.width

    def gates_per_second(self) -> float:
        return self.resources.clock_mhz * 1e6 / self.gate_cycles()

    def level_cycles(self, gates: int) -> float:
        """For so many independent gates, from when their operands are there until their wires are."""
        gates = -(-gates // self.size.copies)
        batches = -(-gates // self.size.batch)
        counts = np.minimum(self.size.batch, gates - self.size.batch * np.arange(batches))
        work = Work(counts, 3 * counts, 2 * counts, 4 * counts, counts, np.zeros(batches, np.bool_))
        return float(self.batch_cycles(work).sum())

    def sum_cycles(self, wires: int) -> float:
        """For the wide sums of a full batch, which read so many wires. They go beside a rotation."""
        if not self.size.sum_lanes:
            return math.inf
        lists = -(-self.size.batch // self.size.sum_lanes)
        work = Work(
            0, self.size.batch, 0, 0, 0, wide_sums=self.size.batch, lists=lists, wide_terms=lists * wires
        )
        return float(self.costs.sums(work).cycles)

    def _beside(self, gates: Each, moves: Cost, switched: Each) -> Each:
        """The cycles of a rotation of `gates`, and of `moves` and a key switch that begin with it."""
        switch, rate = self.costs.switch(switched), self.resources.bytes_per_cycle
        if self.size.seeded:
            phases = [self._sharing_bus(gates, moves), self._sharing_cipher(gates, switch, switched)]
        else:
            phases = [self._sharing_bus(gates, moves + switch)]
        total = np.maximum(
            self._fetching(self._key_rate(moves if self.size.seeded else moves + switch)), self._drawing()
        )
        iterations, left = self.params.n, 0
        for phase in phases:
            shared = np.minimum(iterations, phase.cycles / phase.speed / phase.iteration)
            total, iterations = total + shared * phase.iteration, iterations - shared
            left = left + phase.cycles - shared * phase.iteration * phase.speed
        alone = self._iteration(gates, rate, self._drawing())
        return total + np.maximum(iterations * alone + self.loop_cycles, left)

    def _key_rate(self, front: Cost) -> Each:
        """While both want the bus, the rotation key gets `key_turns` bursts to the other's one."""
        rate, turns = self.resources.bytes_per_cycle, self.layout.key_turns
        return np.maximum(rate - front.traffic / np.maximum(front.cycles, 1), rate * turns / (turns + 1))

    def _sharing_bus(self, gates: Each, front: Cost) -> _Sharing:
        key_rate, share = self._key_rate(front), self.resources.bytes_per_cycle / (self.layout.key_turns + 1)
        iteration = self._iteration(gates, key_rate, self._drawing())
        loading = np.minimum(1, self.layout.iteration.beats * self.size.beat_bytes / key_rate / iteration)
        wanted = np.maximum(front.traffic, 1) / np.maximum(front.cycles, 1)
        return _Sharing(front.cycles, loading * np.minimum(1, share / wanted) + 1 - loading, iteration)

    def _sharing_cipher(self, gates: Each, switch: Cost, switched: Each) -> _Sharing:
        units, parts = self.size.cipher_units, self.size.switch_lanes // SWITCH_GROUP
        counts, which = np.unique(switched, return_inverse=True)
        paces = [
            cipher.shared_paces(units, cipher.dealing_cycles(self.params), parts, int(n)) for n in counts
        ]
        block, row = np.array(paces).reshape(-1, 2)[which.reshape(np.shape(switched))].T
        drawing = self._drawing(block)
        iteration = self._iteration(gates, self.resources.bytes_per_cycle, drawing)
        loading = drawing / iteration
        return _Sharing(
            switch.cycles, loading * self.costs.row_cycles(switched) / row + 1 - loading, iteration
        )

    def _fetching(self, rate: Each) -> Each:
        packing = self.layout.iteration
        return np.maximum(packing.cycles, packing.beats * self.size.beat_bytes / rate)

    def _drawing(self, pace: Each = None) -> Each:
        """The cycles for one iteration's masks, with a block every `pace`, or as fast as they are dealt."""
        if not self.size.seeded:
            return 0
        units, dealing = self.size.cipher_units, cipher.dealing_cycles(self.params)
        pace = cipher.pace(units, dealing) if pace is None else pace
        return (
            cipher.iteration_blocks(self.params) * pace + cipher.latency(units) + 2 * dealing + DRAIN_CYCLES
        )

    def _iteration(self, gates: Each, rate: Each, drawing: Each) -> Each:
        """Each of the key's two buffers is loaded, used by every gate, and free once the last has passed."""
        interval, fetching = self.size.interval(self.params), self._fetching(rate)
        work = gates * self.size.turn_cycles(self.params)
        refill = np.maximum(self.resources.latency + HANDSHAKE_CYCLES + fetching, drawing)
        both = np.ceil(np.rint(work + (self.params.k + 2) * interval + KEY_REGISTERS + refill) / interval)
        load = np.maximum(fetching, drawing)
        return np.maximum(np.maximum(work, self.loop_cycles), np.maximum(load, both * interval / 2))
