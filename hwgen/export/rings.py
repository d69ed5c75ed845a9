"""The NTT core and the polynomial accelerator, each as a package."""

import random
from collections.abc import Sequence

from numpy.typing import ArrayLike

from hwgen.arch.poly.core import Framing, NttSize, Op
from hwgen.export.package import Package, Target, verilog_for
from hwgen.export.render import render
from hwgen.export.testbench import Beats, stream_testbench
from hwgen.ir.poly import PolyProgram, input_rows
from hwgen.ir.signature import Port
from hwgen.ir.values import from_words
from hwgen.rtl.poly import Accelerator, AxiStreamTop, NttCore
from hwgen.runtime.poly import evaluate as poly
from hwgen.runtime.poly.frames import check_frames, pack_rows
from hwgen.schedule.poly.instructions import PolySchedule

_PATIENCE = 10
# A wrong twiddle that one butterfly uses escapes a run with probability 1/q.
_RUNS = 3


def _frames(framing: Framing, words: Sequence[int]) -> Beats:
    return [{"tdata": word, "tlast": int((at + 1) % framing.beats == 0)} for at, word in enumerate(words)]


def ntt_package(size: NttSize, target: Target) -> Package:
    verilog = verilog_for(AxiStreamTop(NttCore(size)), "hwgen_ntt", target)
    sent, expected = check_frames(size)
    streams = {
        "s_axis": [{"tdata": data, "tuser": op} for data, op in sent],
        "m_axis": _frames(size.framing, expected),
    }
    operations = [op for op in Op if size.products or op in (Op.FORWARD, Op.INVERSE)]
    extras = stream_testbench(verilog, streams, _PATIENCE * (size.latency + size.beats))
    extras["hwgen_ntt.h"] = render("ntt.h", size=size, framing=size.framing, operations=operations)
    return Package(
        verilog,
        target,
        render("about_ntt.md", size=size, framing=size.framing, operations=operations, schedule=None),
        extras,
    )


def _random_value(port: Port, chance: random.Random) -> ArrayLike:
    moduli = port.element.limbs or (port.element.modulus or 2**port.element.width,)
    return from_words(port, [chance.randrange(moduli[index % len(moduli)]) for index in range(port.size)])


def accelerator_package(program: PolyProgram, schedule: PolySchedule, target: Target) -> Package:
    size, core = schedule.size, schedule.size.core
    verilog = verilog_for(AxiStreamTop(Accelerator(size)), "hwgen_engine", target)
    chance, ports = random.Random(0), program.signature.inputs
    sent, expected = [], []
    for _ in range(_RUNS):
        rows = input_rows(program, [_random_value(port, chance) for port in ports])
        sent += pack_rows(size.framing, poly.feed_rows(program, schedule, rows))
        expected += pack_rows(size.framing, poly.evaluate(program, rows))
    instructions = [size.encode(instruction) for instruction in schedule.instructions]
    streams = {
        "s_axis_program": [{"tdata": word} for word in instructions] * _RUNS,
        "s_axis": [{"tdata": word} for word in sent],
        "m_axis": _frames(size.framing, expected),
    }
    extras = stream_testbench(verilog, streams, _PATIENCE * size.cycles(schedule.instructions))
    listing = {"instructions": instructions, "instruction_words": -(-size.instruction_bits // 64)}
    extras["hwgen_engine.h"] = render("ntt.h", size=core, framing=size.framing, operations=[], **listing)
    return Package(
        verilog, target, render("about_ntt.md", size=core, framing=size.framing, schedule=schedule), extras
    )
