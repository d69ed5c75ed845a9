"""Choosing one way for each node that is needed, by simulated annealing.

The cost is the number of gates in use, plus a refresh for each vertex over its noise limit. Reference
counts give the exact change that a move makes. A gate often pays only once several nodes take it, so half of
the moves bring all of a gate's nodes over together.
"""

from typing import NamedTuple

import numpy as np

from hwgen.compiled import compiler
from hwgen.gates.logic.choices import Choices
from hwgen.gates.logic.weights import LEAVES, Floats, Ints

_REFRESH = 1.25
_DEPTH = 0.01
_TRIES = 5
_LOG = 2048


class Cover(NamedTuple):
    way: Ints
    uses: Ints
    norm: Floats
    limit: Floats
    level: Ints
    # What it would add to start using a vertex.
    estimate: Floats


def start_cover(choices: Choices, outputs: Ints, limit: Floats) -> Cover:
    """The cover of least area flow. `outputs` are vertices."""
    size = len(limit)
    way, uses, level = np.zeros((3, size), np.int64)
    cover = Cover(way, uses, np.zeros(size), limit, level, np.zeros(size))
    _anneal(choices, cover, choices.sharers, np.zeros(1), 0)
    np.add.at(uses, outputs, 1)
    _count_uses(choices, cover)
    return cover


def improve(choices: Choices, cover: Cover, temperatures: Floats, seed: int) -> None:
    _anneal(choices, cover, np.ones(len(cover.way)), temperatures, seed)


@compiler()
def _count_uses(choices: Choices, cover: Cover) -> None:
    for vertex in range(len(cover.way) - 1, 0, -1):
        if cover.uses[vertex]:
            for read in choices.reads[cover.way[vertex]]:
                cover.uses[read] += 1


@compiler(fastmath=True)
def _anneal(choices: Choices, cover: Cover, sharers: Floats, temperatures: Floats, seed: int) -> None:
    """One sweep in topological order for each temperature.

    The steps are closures, which Numba inlines: passing the arrays to functions would take most of the time.
    """
    first, owner, reads, gain, base, is_gate, _, first_reader, readers, _, _ = choices
    way, uses, norm, limit, level, estimate = cover
    np.random.seed(seed)
    stack, pending = np.empty(LEAVES * len(way), np.int64), np.empty(_LOG + len(way), np.int64)
    moved, logged, old_norm = np.empty((_LOG, 2), np.int64), np.empty(_LOG, np.int64), np.empty(_LOG)

    def norm_of(option: int) -> float:
        total = base[option]
        for i in range(LEAVES):
            total += gain[option, i] * norm[reads[option, i]]
        return total

    def level_of(option: int) -> int:
        deepest = 0
        for i in range(LEAVES):
            deepest = max(deepest, level[reads[option, i]])
        return int(deepest)

    def estimate_of(option: int) -> float:
        total = 0.0
        for i in range(LEAVES):
            total += estimate[reads[option, i]]
        return float(total)

    def switch(vertex: int, option: int, count: int) -> tuple[float, int]:
        """Gives the change in cost. Vertices that come into use are appended to `pending[:count]`."""
        change = 0.0
        # Taking the new way first keeps the work local: what both ways share is never released.
        for step in (1, -1):
            stack[0], top = option if step > 0 else way[vertex], 1
            while top:
                top -= 1
                current = stack[top]
                for i in range(LEAVES):
                    read = reads[current, i]
                    if not read:
                        break
                    uses[read] += step
                    if uses[read] == (step > 0):
                        change += step * (is_gate[read] + _REFRESH * (norm[read] > limit[read]))
                        stack[top] = way[read]
                        top += 1
                        if step > 0 and count < _LOG:
                            pending[count] = read
                            count += 1
        way[vertex] = option
        return float(change), count

    def spread_noise(count: int) -> tuple[float, int]:
        """Recompute the norms of `pending[:count]` and of what reads them, logging the old ones."""
        change, entries = 0.0, 0
        while count and count < _LOG and entries < _LOG:
            count -= 1
            vertex = int(pending[count])
            new = norm_of(way[vertex])
            if uses[vertex] and abs(new - norm[vertex]) > 1e-9:
                change += _REFRESH * (int(new > limit[vertex]) - int(norm[vertex] > limit[vertex]))
                logged[entries], old_norm[entries], norm[vertex] = vertex, norm[vertex], new
                entries += 1
                for i in range(first_reader[vertex], 0 if is_gate[vertex] else first_reader[vertex + 1]):
                    reader = owner[readers[i]]
                    if uses[reader] and way[reader] == readers[i]:
                        pending[count] = reader
                        count += 1
        return 1e9 if count else change, entries

    def attempt(vertex: int, option: int, allowance: float) -> None:
        gate = reads[option, 0]
        moved[0, 0], moved[0, 1], moves = vertex, option, 1
        if is_gate[gate] and np.random.random() < 0.5:
            for i in range(first_reader[gate], min(first_reader[gate + 1], first_reader[gate] + _LOG - 1)):
                other = owner[readers[i]]
                if uses[other] and other != vertex and reads[way[other], 0] != gate:
                    moved[moves, 0], moved[moves, 1] = other, readers[i]
                    moves += 1
        change, count, done = _DEPTH * (level_of(option) - level[vertex]), 0, 0
        for i in range(moves):
            node, previous = moved[i, 0], way[moved[i, 0]]
            if uses[node]:
                pending[count] = node
                cost, count = switch(node, moved[i, 1], count + 1)
                change += cost
                moved[done, 0], moved[done, 1] = node, previous
                done += 1
        entries = 0
        if change <= allowance or norm[vertex] > limit[vertex]:
            cost, entries = spread_noise(count)
            change += cost
        if change <= allowance:
            level[vertex] = level_of(option)
            return
        for i in range(entries - 1, -1, -1):
            norm[logged[i]] = old_norm[i]
        for i in range(done - 1, -1, -1):
            switch(moved[i, 0], moved[i, 1], 0)

    for temperature in temperatures:
        # Spare vertices try quiet ways in some sweeps and cheap ones in others.
        noise_price = (0.6 * np.random.random() ** 2 if temperature else 0.3) / limit[0]
        for vertex in range(1, len(way)):
            start, end = first[vertex], first[vertex + 1]
            if not uses[vertex]:
                way[vertex], least = start, 1e300
                for option in range(start, end if end > start + 1 else start):
                    noise = norm_of(option)
                    cost = estimate_of(option) + noise_price * noise + _REFRESH * (noise > limit[vertex])
                    cost += _DEPTH * level_of(option) + temperature * np.random.random()
                    if cost < least:
                        way[vertex], least = option, cost
            norm[vertex], level[vertex] = norm_of(way[vertex]), level_of(way[vertex]) + is_gate[vertex]
            if not uses[vertex]:
                own = is_gate[vertex] + _REFRESH * (norm[vertex] > limit[vertex])
                estimate[vertex] = (own + estimate_of(way[vertex])) / sharers[vertex]
                continue
            estimate[vertex] = 0.0
            for _ in range(min(_TRIES, end - start - 1)):
                option = start + int(np.random.random() * (end - start))
                rival = start + int(np.random.random() * (end - start))
                if estimate_of(rival) < estimate_of(option):
                    option = rival
                if option != way[vertex]:
                    attempt(vertex, option, -temperature * np.log(1 - np.random.random()))
