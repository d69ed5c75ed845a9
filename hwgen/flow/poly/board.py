"""An NTT core or a polynomial accelerator on a loaded board."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.core import NttSize
from hwgen.errors import HwgenError, Location, MismatchError
from hwgen.flow.options import StrPath
from hwgen.flow.poly.folder import PolyBuild
from hwgen.ir.poly import InputRow, PolyNode, PolyOp, PolyProgram, input_rows, output_values
from hwgen.ir.signature import Signature
from hwgen.progress import SILENT, Progress
from hwgen.records import Json
from hwgen.runtime.link.bridges import SerialLink, open_serial
from hwgen.runtime.link.identity import identify, require_same
from hwgen.runtime.link.streams import BoardStreams
from hwgen.runtime.poly.evaluate import evaluate, feed_rows
from hwgen.runtime.poly.frames import check_frames, pack_rows, unpack_rows
from hwgen.schedule.poly.instructions import PolySchedule, schedule_poly


def run_polynomials(
    folder: StrPath, inputs: Sequence[Sequence[ArrayLike]], port: str, *, progress: Progress = SILENT
) -> list[list[NDArray[np.integer]]]:
    """Each vector's results, from a board that holds the accelerator of a compiled polynomial program."""
    build = PolyBuild.open(Path(folder))
    program, schedule = build.program, build.require_schedule()
    vectors = [input_rows(program, values) for values in inputs]
    with open_serial(port) as link:
        results = accelerator_rows(link, program, schedule, vectors, progress)
    return [output_values(program, rows) for rows in results]


def accelerator_rows(
    link: SerialLink,
    program: PolyProgram,
    schedule: PolySchedule,
    vectors: Sequence[NDArray[np.uint64]],
    progress: Progress = SILENT,
) -> list[NDArray[np.uint64]]:
    description, wanted = identify(link, "polynomial"), schedule.size
    require_same("figures for its core", description["core"], wanted.core.to_json())
    size = AcceleratorSize(wanted.core, description["rows"])
    if size.rows < wanted.rows:
        raise HwgenError(f"the board holds {size.rows} polynomials, and this needs {wanted.rows}")
    streams, instructions = BoardStreams(link, description), list(map(size.encode, schedule.instructions))
    if not streams.checked:
        progress.note("warning: this bitstream has no checksums on its streams; `hwgen synth` now adds them")
    framing, cycles, results = size.framing, size.cycles(schedule.instructions), []
    with progress.step("board") as step:
        for rows in vectors:
            sent = {
                "s_axis_program": instructions,
                "s_axis": pack_rows(framing, feed_rows(program, schedule, rows)),
            }
            beats = streams.exchange(sent, program.rows_out * framing.beats, cycles)
            results.append(np.array(unpack_rows(framing, beats), np.uint64).reshape(-1, framing.degree))
        step.result = f"{len(vectors) * len(instructions):,} instructions on {description['board']}"
    return results


def check_streams(link: SerialLink, description: Json) -> None:
    core = NttSize.from_json(description["core"])
    if description["kind"] != "ntt":
        _check_accelerator(link, core)
        return
    streams, (frames, expected) = BoardStreams(link, description), check_frames(core)
    beats = [streams.beat("s_axis", *beat) for beat in frames]
    if streams.exchange({"s_axis": beats}, len(expected), core.latency) != expected:
        raise MismatchError("the core's transforms differ from NumPy's")


def _check_accelerator(link: SerialLink, core: NttSize) -> None:
    """A square needs one row of the memory, so every accelerator can run it."""
    degree, where = core.degree, Location("selftest")
    nodes = (PolyNode(PolyOp.INPUT, (), 0), PolyNode(PolyOp.MUL, (0, 0)))
    flow = (InputRow(tuple(range(degree))),), nodes, (1,), np.arange(degree)
    limbs = core.moduli if core.limbs > 1 else ()
    program = PolyProgram(
        Signature("square", (), ()), degree, math.prod(core.moduli), None, where, *flow, limbs
    )
    chance = np.random.default_rng(0)
    rows = np.array([chance.integers(modulus, size=degree, dtype=np.uint64) for modulus in core.moduli])
    (found,) = accelerator_rows(link, program, schedule_poly(program, core), [rows])
    if not np.array_equal(found, evaluate(program, rows)):
        raise MismatchError("the accelerator's product differs from NumPy's")
