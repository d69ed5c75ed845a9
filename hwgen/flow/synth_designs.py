"""What a build folder puts on a board, and which smaller design would fit where it does not."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

from amaranth import Elaboratable

from hwgen.arch import CycleModel, EngineSize, Resources, estimate_area, size_engine
from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.core import NttSize
from hwgen.arch.poly.sizing import resized
from hwgen.boards import Area, Board
from hwgen.boards.clocks import CoreClock
from hwgen.boards.engine_top import EngineTop, Substitutes
from hwgen.boards.stream_top import StreamTop
from hwgen.errors import HwgenError
from hwgen.flow.folder.build import Build
from hwgen.flow.options import Goal
from hwgen.flow.targets import Target
from hwgen.records import Json
from hwgen.rtl.engine import Engine
from hwgen.rtl.poly import Accelerator, AxiStreamTop, NttCore
from hwgen.tfhe import SECURE, Params

_LARGER_BOARD = "no size of it fits this board; the largest that open tools route are ecpix5 and ulx3s"


@dataclass(frozen=True)
class Design:
    """`least` is known without synthesis. `smaller` takes the area that proved too much, and gives a hint."""

    title: str
    top: Callable[[], Elaboratable]
    least: Area
    smaller: Callable[[Area], str]
    report: Json


@dataclass(frozen=True)
class Wishes:
    """What `synth` is asked of an engine's size. The numbers are upper limits."""

    multipliers: int | None = None
    batch: int | None = None
    goal: Goal | None = None


def engine_for(build: Build, board: Board, resources: Resources, wishes: Wishes) -> EngineSize:
    """The size that `compile` chose, if that was for this board and nothing else is wished."""
    if build.board == board.name and wishes == Wishes():
        return build.size
    target = Target(board.name, resources, wishes.multipliers or build.multipliers, wishes.goal)
    try:
        if wishes.goal and not wishes.batch:
            return target.engine_for(build.netlist, build.params)
        return target.engine(build.params, wishes.batch)
    except HwgenError as error:
        raise HwgenError(error.message, hint=f"{error.hint}; {_other_params(board)}") from None


def engine_report(params: Params, size: EngineSize, resources: Resources) -> Json:
    return {
        "kind": "engine",
        "params": params.name,
        "insecure": params.insecure,
        "multipliers": size.copies * size.multipliers(params),
        "engine": size.to_json(),
        "modelled_gates_per_second": round(CycleModel(params, size, resources).gates_per_second(), 1),
    }


def engine_design(build: Build, board: Board, clock: CoreClock, wishes: Wishes) -> Design:
    params, resources = build.params, board.resources_at(clock.mhz)
    size = engine_for(build, board, resources, wishes)
    estimate = estimate_area(params, size)

    def smaller(area: Area) -> str:
        capacity = board.chip.capacity
        share = min(1, usable(board).luts / max(1, area.luts), capacity.flip_flops / max(1, area.flip_flops))
        dsps = min(resources.dsps, estimate.dsps + capacity.dsps - area.dsps)
        brams = min(resources.brams, estimate.brams + capacity.brams - area.brams)
        room = dataclasses.replace(resources, dsps=dsps, brams=brams)
        try:
            fitting = size_engine(params, room, max(1, int(estimate.multipliers * share)), size.batch)
        except HwgenError:
            return _other_params(board)
        return f"--multipliers {fitting.multipliers(params)} --batch {fitting.batch} would fit"

    return Design(
        f"an engine of {estimate.multipliers} multipliers and a batch of {size.batch}",
        lambda: engine_top(board, params, size, clock),
        Area(0, 0, estimate.dsps, estimate.brams),
        smaller,
        engine_report(params, size, resources),
    )


def engine_top(
    board: Board, params: Params, size: EngineSize, clock: CoreClock, substitutes: Substitutes | None = None
) -> EngineTop:
    identity = {"kind": "engine", "params": params.to_json(), "size": size.to_json()}
    return EngineTop(board, Engine(params, size), identity, clock, substitutes)


def _other_params(board: Board) -> str:
    names = [params.name for params in Target(board.name, board.resources).holding(SECURE)]
    return f"{board.name} has the DSPs and RAMs for --params {' or '.join(names)}" if names else _LARGER_BOARD


def stream_design(size: NttSize | AcceleratorSize, board: Board, clock: CoreClock, hurry: int = 1) -> Design:
    """An NTT core is tiled afresh for the board's DSPs. An accelerator's instructions fix its size."""
    if isinstance(size, NttSize):
        size = core = _with_butterflies(size, size.butterflies, board, same_kind=True)
        kind, component, flag = "ntt", NttCore, "`hwgen ntt --butterflies {0.butterflies}`"
        identity: Json = {"core": core.to_json()}
    else:
        core, kind, component = size.core, "polynomial", Accelerator
        flag = f"`hwgen compile --board {board.name} --multipliers {{1}}`"
        identity = {"core": core.to_json(), "rows": size.rows}
    has_dsps = board.chip.capacity.dsps > 0

    def smaller(area: Area) -> str:
        capacity = usable(board)
        for butterflies in range(core.butterflies - 1, 0, -1):
            other = _with_butterflies(core, butterflies, board, same_kind=False)
            # Logic shrinks more slowly than the butterflies do, because the link and the control stay.
            share = (butterflies + 1) / (core.butterflies + 1)
            scaled = Area(
                round(area.luts * share),
                round(area.flip_flops * share),
                area.dsps * other.dsps // core.dsps,
                round(area.brams * max(share, other.ram_words / core.ram_words)),
            )
            if not scaled.excess(capacity):
                return flag.format(other, AcceleratorSize(other, 1).multipliers) + " should fit"
        return _LARGER_BOARD

    return Design(
        f"an NTT accelerator of {core.butterflies} butterfl{'y' if core.butterflies == 1 else 'ies'}",
        lambda: StreamTop(board, AxiStreamTop(component(size)), {"kind": kind, **identity}, clock, hurry),  # pyright: ignore[reportArgumentType]
        Area(0, 0, size.dsps * has_dsps, 0),
        smaller,
        {"kind": kind, "degree": core.degree, "modulus": core.modulus, "butterflies": core.butterflies},
    )


def _with_butterflies(size: NttSize, butterflies: int, board: Board, *, same_kind: bool) -> NttSize:
    dsp, kind = DSP_SHAPES[board.chip.family], size.kind if same_kind else None
    return resized(size, butterflies, dsp, kind)


def usable(board: Board) -> Area:
    """nextpnr does not finish routing a chip whose LUTs are nearly all taken."""
    capacity = board.chip.capacity
    return dataclasses.replace(capacity, luts=capacity.luts * 9 // 10)
