"""Cycles, area and clock of the NTT cores, and cycles of the corpus's polynomial programs."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.common import corpus, table
from hwgen import boards
from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.poly.core import Kind
from hwgen.arch.poly.sizing import size_ntt
from hwgen.flow.poly.program import run_poly
from hwgen.flow.verbs.compile import compile_program
from hwgen.rtl.poly import NttCore
from hwgen.sim.poly.core import verify_core

PROTH, GENERAL = 2**32 - 2**20 + 1, 0xB5C48001
NAMES = {PROTH: "2^32 - 2^20 + 1", GENERAL: f"{GENERAL:#x}"}

Shape = tuple[int, int, int, Kind]

SHAPES: list[Shape] = [
    (256, PROTH, 2, "iterative"),
    (256, GENERAL, 2, "iterative"),
    (256, 8380417, 4, "iterative"),
    (1024, PROTH, 4, "iterative"),
    (1024, 12289, 10, "streaming"),
]
ROUTED: Shape = (1024, PROTH, 4, "iterative")
CLOCK_MHZ = 100
SHAPE_HEAD = ["N", "Prime", "Butterflies", "Core"]


def _named(shape: Shape) -> list[object]:
    degree, modulus, butterflies, kind = shape
    return [degree, NAMES.get(modulus, str(modulus)), butterflies, kind]


def _cores(shapes: list[Shape]) -> Iterator[list[object]]:
    for shape in shapes:
        size = size_ntt(*shape[:3], DSP_SHAPES["xilinx"], shape[3])
        timing, area = verify_core(size), boards.area(NttCore(size), "xilinx")
        cycles = [round(timing.cycles_per_transform), int(1.05 * size.ideal_period), timing.latency]
        target = "3,000 LUTs, 18 DSPs" if shape == SHAPES[0] else ""
        yield [*_named(shape), *cycles, *area.counts().values(), target]


def _routed() -> list[object]:
    size = size_ntt(*ROUTED[:3], DSP_SHAPES["ecp5"], ROUTED[3])
    routed = boards.route(NttCore(size), boards.find("ecpix5"), clock_mhz=CLOCK_MHZ)
    return [*_named(ROUTED), *routed.counts().values(), routed.fmax_mhz, CLOCK_MHZ]


def _programs() -> Iterator[list[object]]:
    for name in ("cases/poly_mul_1024", "cases/poly_ntt_tensor", "reported/poly_add_tensor"):
        vector = json.loads((corpus() / f"{name}.json").read_bytes())["vectors"][0]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "build")
            report = compile_program(corpus() / f"{name}.mlir", folder)
            ((_, cycles),) = run_poly(folder, [vector["inputs"]], backend="rtl")
        yield [Path(name).name, *(report[key] for key in ("instructions", "transforms", "cycles")), cycles]


def main() -> None:
    area = ["LUTs", "Flip-flops", "DSPs", "Block RAMs"]

    print("Cycles are simulated. Area is synthesised, by Yosys for an UltraScale+.\n")
    head = [*SHAPE_HEAD, "Cycles a transform", "Target", "Latency", *area, "Target"]
    table(head, _cores(SHAPES))
    print("Routed on the ECPIX-5's LFE5UM5G-85F-8.\n")
    table([*SHAPE_HEAD, *area, "MHz", "Target"], [_routed()])
    table(["Program", "Instructions", "Transforms", "Cycles, modelled", "Cycles, simulated"], _programs())
