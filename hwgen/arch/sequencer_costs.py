"""The cost of what the sequencer does, while it has the bus and the cipher to itself."""

from dataclasses import dataclass

import numpy as np

from hwgen.arch import cipher
from hwgen.arch.layout import CHUNK_TERMS, WORD_BYTES, Layout
from hwgen.arch.resources import Resources
from hwgen.arch.work import Cost, Each, Work
from hwgen.tfhe.masks import SWITCH_GROUP

# Cycles that the sequencer spends on an instruction, or the bus on a request, besides the memory's latency.
HANDSHAKE_CYCLES = 10
# Between two runs of words that a unit writes.
RUN_CYCLES = 3


@dataclass(frozen=True)
class SequencerCosts:
    layout: Layout
    resources: Resources

    def sums(self, work: Work) -> Cost:
        """The gates' sums, up to the digits of the key switch."""
        words = self.layout.long_words
        return self.wide_sums(work) + self.move(words) * work.terms + self.instruction(words) * work.switched

    def wide_sums(self, work: Work) -> Cost:
        """For each burst of the results, every list is read, and that burst of each term."""
        layout, burst = self.layout, self.layout.size.burst_bytes // WORD_BYTES
        chunks = work.wide_terms / CHUNK_TERMS + work.lists / 2
        words = (work.wide_terms + work.wide_sums) * burst + chunks * layout.chunk_words
        # A chunk's weights arrive while its first term is asked for.
        answer = self.resources.latency + HANDSHAKE_CYCLES
        waits = work.lists * answer + chunks * max(0, answer - self._streaming(layout.chunk_words - 1))
        block = Cost(self._streaming(words) + waits + work.wide_sums * RUN_CYCLES, words * WORD_BYTES)
        return block * layout.sum_blocks + self.move(0) * work.lists

    def switch(self, count: Each) -> Cost:
        layout, size, key = self.layout, self.layout.size, self.layout.switch_key
        traffic, runs = key.beats * size.beat_bytes, size.switch_lanes // size.switch_run
        results = count * (size.switch_lanes + runs * RUN_CYCLES) + HANDSHAKE_CYCLES
        if size.seeded:
            results = np.maximum(results, count * self._streaming(size.switch_lanes))
            block = layout.block_rows * self.row_cycles(count) + cipher.latency(size.cipher_units)
            cycles = layout.switch_blocks * (block + results)
        else:
            # A row's last use overlaps one beat of the next row.
            compute = key.rows * (count - 1) + key.cycles + layout.switch_blocks * results
            cycles = np.maximum(compute, traffic / self.resources.bytes_per_cycle)
        return (self.instruction(cycles) + Cost(2 * self.resources.latency, traffic)) * (count > 0)

    def row_cycles(self, count: Each) -> Each:
        """Of a row of the switching key that the cipher makes."""
        size = self.layout.size
        parts = size.switch_lanes // SWITCH_GROUP
        return np.maximum(cipher.pace(size.cipher_units, count), parts * cipher.period(size.cipher_units))

    def change_over(self, work: Work) -> Cost:
        """What a batch costs while the rotator stands still."""
        layout = self.layout
        each = self.move(layout.short_words) + self.instruction(layout.short_words)
        each += self.move(layout.accumulator_words)
        return each * work.gates + self.move(layout.params.degree) * work.tables + self.instruction(0)

    def wires(self, work: Work) -> Cost:
        wire = self.move(self.layout.long_words) + self.instruction(0)
        return self.move(self.layout.accumulator_words) * work.taps + wire * work.wires

    def instruction(self, words: Each) -> Cost:
        """One that goes over so many words on the chip."""
        return Cost(self.resources.latency + 2 * HANDSHAKE_CYCLES + words, self.layout.size.beat_bytes)

    def move(self, words: int) -> Cost:
        """One that reads or writes them."""
        moving = self.instruction(self._streaming(words))
        return moving + Cost(self.resources.latency + HANDSHAKE_CYCLES, words * WORD_BYTES)

    def _streaming(self, words: Each) -> Each:
        return words * max(1, WORD_BYTES / self.resources.bytes_per_cycle)
