"""Cycles, area and clock of the NTT cores, and cycles of the corpus's polynomial programs."""

import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sympy import isprime

from bench.common import corpus, table
from hwgen import api, boards
from hwgen.arch.field_tiles import DSP_SHAPES
from hwgen.arch.poly.ring import PRESETS
from hwgen.arch.poly.sizing import size_ntt
from hwgen.flow.poly.program import run_poly
from hwgen.rtl.poly import NttCore
from hwgen.sim.poly.core import verify_core

AREA = ["LUTs", "Flip-flops", "DSPs", "Block RAMs"]
PROGRAMS = ["cases/poly_mul_1024", "rings/ml_kem", "rings/three_limbs", "rings/torus32"]
ROUTED = [("icebreaker", "ml-kem"), ("ecpix5", "ml-dsa")]


def _cores() -> Iterator[list[object]]:
    dsp = DSP_SHAPES["xilinx"]
    primes = list(itertools.islice(filter(isprime, range(2**50 + 1, 0, -(2**17))), 4))
    sizes = {
        "ML-KEM": size_ntt(**PRESETS["ml-kem"], butterflies=2, dsp=dsp),
        "ML-DSA": size_ntt(**PRESETS["ml-dsa"], butterflies=2, dsp=dsp),
        "2^32 - 2^20 + 1": size_ntt(256, 2**32 - 2**20 + 1, 2, dsp),
        "12289, streaming": size_ntt(1024, 12289, 10, dsp, "streaming"),
        "2^13, by helper primes": size_ntt(256, 2**13, 2, dsp),
        "four primes of 50 bits": size_ntt(65536, primes, 4, dsp),
    }
    for name, size in sizes.items():
        timing, area = verify_core(size, stalls=False), boards.area(NttCore(size), "xilinx")
        cycles = map(round, (timing.cycles_per_transform, size.ideal_period, timing.latency))
        twiddles = f"{size.twiddle_words / size.ram_words:.1%}, {size.twiddles}"
        yield [size.degree, name, size.butterflies, *cycles, *area.counts().values(), twiddles]


def _routed(scratch: Path) -> Iterator[list[object]]:
    for board, preset in ROUTED:
        api.ntt(**PRESETS[preset], butterflies=2, output=scratch / preset)
        report = api.synth(scratch / preset, board).report
        figures = (report[key] for key in ("luts", "flip_flops", "dsps", "brams", "clock_mhz", "fmax_mhz"))
        yield [board, preset.upper(), *figures]


def _programs(scratch: Path) -> Iterator[list[object]]:
    for name in PROGRAMS:
        folder = scratch / Path(name).name
        vector = json.loads((corpus() / f"{name}.json").read_bytes())["vectors"][0]
        report = api.compile(corpus() / f"{name}.mlir", folder)
        ((_, cycles),) = run_poly(folder, [vector["inputs"]], backend="rtl")
        keys = ("degree", "butterflies", "instructions", "transforms", "cycles")
        yield [folder.name, *(report[key] for key in keys), cycles]


def main() -> None:
    print("Cycles are simulated. Area is synthesised, by Yosys for an UltraScale+.\n")
    head = [
        "N",
        "Modulus",
        "Butterflies",
        "Cycles a transform",
        "Ideal",
        "Latency",
        *AREA,
        "Twiddles to data",
    ]
    table(head, _cores(), name="ntt.cores")
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        print("Routed, with the UART and the streams' queues.\n")
        head = ["Board", "Core", *AREA, "Clock, MHz", "Routed, MHz"]
        table(head, _routed(Path(scratch)), name="ntt.routed")
        head = ["Program", "N", "Butterflies", "Instructions", "Transforms"]
        table([*head, "Cycles, modelled", "Cycles, simulated"], _programs(Path(scratch)), name="ntt.programs")
