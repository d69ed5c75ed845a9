"""Choosing an engine's size for a chip and a program."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator

from hwgen.arch import cipher
from hwgen.arch.area import estimate_area, sum_lane_dsps
from hwgen.arch.array.area import array_area
from hwgen.arch.cycles import CycleModel
from hwgen.arch.layout import Layout
from hwgen.arch.resources import SIMULATED, Resources
from hwgen.arch.size import MAX_BATCH, MIN_INTERVAL, WORD_BITS, EngineSize
from hwgen.errors import HwgenError
from hwgen.tfhe.masks import SWITCH_GROUP
from hwgen.tfhe.params import Params

# A smaller engine is preferred unless a larger is this much faster.
WORTHWHILE = 1.02
# The key switch should take no more of a rotation's time than this, as it also waits for the bus.
SWITCH_SHARE = 0.6
# For latency, the widest level of gates that counts: more would outweigh the narrow ones.
WIDEST_LEVEL = 32
# In an array, spare DSPs are another engine's.
ARRAY_SUM_LANES = 32


@functools.lru_cache(maxsize=256)
def size_engine(
    params: Params,
    resources: Resources = SIMULATED,
    multipliers: int | None = None,
    parallelism: int | None = None,
    goal: str = "throughput",
) -> EngineSize:
    """The fastest engine or array that fits, with at most `multipliers`, for `parallelism` gates at a time.

    For "throughput" that is in full batches. For "latency" it is the time of a lone gate, which waits for
    little but its keys, and then of all the gates that are ready.
    With no chip and no number to bound it, the engine has one lane, which is the quickest to generate.
    """
    if multipliers is None and resources == SIMULATED:
        multipliers = with_lanes(params, resources, 1, 1).multipliers(params)
    limit, copies = math.inf if multipliers is None else multipliers, max(1, resources.ports)
    ready = min(copies * MAX_BATCH, parallelism or copies * MAX_BATCH)

    def cycles(size: EngineSize) -> float:
        model = CycleModel(params, size, resources)
        if goal == "latency":
            return model.level_cycles(1) + model.level_cycles(min(ready, copies * WIDEST_LEVEL))
        return model.gate_cycles()

    choices = (0, *cipher.UNITS) if params.torus else (0,)
    if params.torus and goal != "latency" and ready < MAX_BATCH and not resources.ports:
        # The larger cipher serves short batches, and is not worth its LUTs unless full ones need it too.
        most = max(size_engine(params, resources, multipliers).cipher_units, min(cipher.UNITS))
        choices = tuple(units for units in choices if units <= most)
    fitting = _fitting_arrays if resources.ports else _fitting
    best = _fastest(fitting(params, resources, limit, ready, choices), cycles)
    if best is None:
        least = estimate_area(params, with_lanes(params, resources, 1, 1))
        limits = f"{resources.dsps} DSPs and {resources.brams} block RAMs"
        if multipliers is not None and multipliers < least.multipliers:
            limits = f"{multipliers} multipliers"
        raise HwgenError(
            f"no engine for the parameters {params.name} fits in {limits}",
            hint=f"the smallest has {least.multipliers} multipliers, "
            f"in {least.dsps} DSPs, and {least.brams} block RAMs",
        )
    return best


def with_lanes(
    params: Params, resources: Resources, lanes: int, batch: int, cipher_units: int = 0
) -> EngineSize:
    """The engine with this rotator, and with a key switch, a batch summer and a bus master that keep up."""
    beat_words = resources.bus_bits // WORD_BITS
    switch_lanes = math.lcm(beat_words, SWITCH_GROUP if cipher_units else 1)
    size = EngineSize(lanes, batch, switch_lanes, resources.bus_bits, 2, resources.family, 1, cipher_units)
    rotation, rows = params.n * size.turn_cycles(params), Layout(params, size).block_rows
    while switch_lanes <= params.n and -(-(params.n + 1) // switch_lanes) * rows > SWITCH_SHARE * rotation:
        switch_lanes *= 2
    bursts = resources.latency // size.burst_beats + 3
    spare = (resources.dsps - estimate_area(params, size).dsps) // sum_lane_dsps(params, size)
    # A batch's sums take this many passes over their terms in any case, so more lanes would idle.
    passes = -(-batch // max(1, 1 + spare))
    return dataclasses.replace(
        size,
        switch_lanes=switch_lanes,
        reads=min(64, 1 << (bursts - 1).bit_length()),
        sum_lanes=-(-batch // passes),
    )


def _fastest(sizes: Iterable[EngineSize], cycles: Callable[[EngineSize], float]) -> EngineSize | None:
    """`sizes` come in order of their area."""
    best, least = None, math.inf
    for size in sizes:
        if (needed := cycles(size)) * WORTHWHILE < least:
            best, least = size, needed
    return best


def _fitting(
    params: Params, resources: Resources, multipliers: float, batches: int, ciphers: Iterable[int]
) -> Iterator[EngineSize]:
    for lanes in _lanes(params):
        for units in ciphers:
            for batch in _batches(batches):
                size = with_lanes(params, resources, lanes, batch, units)
                area = estimate_area(params, size)
                if (
                    area.multipliers > multipliers
                    or area.dsps > resources.dsps
                    or area.brams > resources.brams
                ):
                    break
                yield size


def _fitting_arrays(
    params: Params, resources: Resources, multipliers: float, ready: int, ciphers: Iterable[int]
) -> list[EngineSize]:
    """As many of each engine as the chip and its ports have room for, or as the gates need."""
    found, room = [], resources.room.counts()
    for lanes in _lanes(params):
        if array_area(params, with_lanes(params, resources, lanes, 1)).excess(resources.room):
            break
        for units, batch in itertools.product(ciphers, _batches(min(ready, MAX_BATCH), steps=3)):
            size = with_lanes(params, resources, lanes, batch, units)
            size = dataclasses.replace(size, sum_lanes=min(size.sum_lanes, ARRAY_SUM_LANES))
            area = array_area(params, size).counts()
            limits = [resources.ports, ready // batch, multipliers / size.multipliers(params)]
            if engines := int(min(*limits, *(room.get(unit, 0) / area[unit] for unit in area))):
                found.append((engines * area["LUTs"], dataclasses.replace(size, engines=engines)))
    return [size for _, size in sorted(found, key=lambda each: each[0])]


def _lanes(params: Params) -> list[int]:
    return [1 << log for log in range((params.degree // MIN_INTERVAL).bit_length())]


def _batches(most: int, steps: int = 32) -> Iterator[int]:
    """Up to `most`, with about so many `steps` to a doubling."""
    batch = 1
    while batch < most:
        yield batch
        batch += max(1, batch // steps)
    yield most
