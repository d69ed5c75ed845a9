"""Choosing an engine's size for a chip and a program."""

import dataclasses
import math
from collections.abc import Iterator

from hwgen.arch.area import estimate_area
from hwgen.arch.cycles import CycleModel
from hwgen.arch.layout import Layout
from hwgen.arch.resources import SIMULATED, Resources
from hwgen.arch.size import MAX_BATCH, MIN_SLOT_CYCLES, EngineSize
from hwgen.errors import HwgenError
from hwgen.tfhe.params import Params

# A smaller engine is preferred unless a larger is this much faster.
WORTHWHILE = 1.02
# The key switch should take no more of a rotation's time than this, as it also waits for the bus.
SWITCH_SHARE = 0.6


def size_engine(
    params: Params,
    resources: Resources = SIMULATED,
    multipliers: int | None = None,
    parallelism: int | None = None,
) -> EngineSize:
    """The fastest engine that fits, with at most `multipliers`, for `parallelism` gates ready at a time.

    With no chip and no number to bound it, the engine has one lane: a wider one simulates no faster.
    """
    if multipliers is None and resources == SIMULATED:
        multipliers = with_lanes(params, resources, 1, 1).multipliers(params)
    limit = math.inf if multipliers is None else multipliers
    best: tuple[float, EngineSize] | None = None
    for size in _fitting(params, resources, limit, min(MAX_BATCH, parallelism or MAX_BATCH)):
        cycles = CycleModel(params, size, resources).gate_cycles()
        if best is None or cycles * WORTHWHILE < best[0]:
            best = cycles, size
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
    return best[1]


def with_lanes(params: Params, resources: Resources, lanes: int, batch: int) -> EngineSize:
    """The engine with this rotator, and a key switch and a bus master that keep up with it."""
    size = EngineSize(lanes, batch, resources.bus_bits // 64, resources.bus_bits, family=resources.family)
    rotation = params.n * size.turn_cycles(params)
    while size.switch_lanes <= params.n and Layout(params, size).switch_key.rows > SWITCH_SHARE * rotation:
        size = dataclasses.replace(size, switch_lanes=2 * size.switch_lanes)
    bursts = resources.latency // size.burst_beats + 3
    return dataclasses.replace(size, reads=min(64, 1 << (bursts - 1).bit_length()))


def _fitting(params: Params, resources: Resources, multipliers: float, batches: int) -> Iterator[EngineSize]:
    for lanes in (1 << log for log in range((params.degree // MIN_SLOT_CYCLES).bit_length())):
        narrowest = with_lanes(params, resources, lanes, 1)
        for batch in range(1, batches + 1):
            size = dataclasses.replace(narrowest, batch=batch)
            area = estimate_area(params, size)
            if area.multipliers > multipliers or area.dsps > resources.dsps or area.brams > resources.brams:
                break
            yield size
