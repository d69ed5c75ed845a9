"""An NTT core or a polynomial accelerator on a loaded board."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.core import NttSize
from hwgen.errors import HwgenError, Location, MismatchError
from hwgen.flow.options import StrPath
from hwgen.flow.poly.folder import PolyBuild
from hwgen.ir.poly import InputRow, PolyNode, PolyOp, PolyProgram, input_rows, output_values
from hwgen.ir.signature import Element, Port, Signature
from hwgen.runtime.link.bridges import SerialLink, open_serial
from hwgen.runtime.link.identity import identify, require_same
from hwgen.runtime.link.streams import BoardStreams
from hwgen.runtime.poly.evaluate import evaluate, feed_rows
from hwgen.runtime.poly.frames import check_frames, pack_rows, unpack_rows
from hwgen.schedule.poly.instructions import PolySchedule, schedule_poly


def run_polynomials(folder: StrPath, inputs: Sequence[Sequence[Any]], port: str) -> list[list[NDArray[Any]]]:
    """Each vector's results, from a board that holds the accelerator of a compiled polynomial program."""
    build = PolyBuild.open(Path(folder))
    program, schedule = build.program, build.require_schedule()
    vectors = [input_rows(program, values) for values in inputs]
    with open_serial(port) as link:
        results = accelerator_rows(link, program, schedule, vectors)
    return [output_values(program, rows) for rows in results]


def accelerator_rows(
    link: SerialLink, program: PolyProgram, schedule: PolySchedule, vectors: Sequence[NDArray[np.uint64]]
) -> list[NDArray[np.uint64]]:
    description, core = identify(link, "polynomial"), schedule.size.core
    require_same("figures for its core", description["core"], core.to_json())
    size = AcceleratorSize(NttSize.from_json(description["core"]), description["rows"])
    if size.slots < schedule.size.slots:
        raise HwgenError(f"the board holds {size.slots} polynomials, and this needs {schedule.size.slots}")
    streams, instructions = BoardStreams(link, description), list(map(size.encode, schedule.instructions))
    results = []
    for rows in vectors:
        sent = {"s_axis_program": instructions, "s_axis": pack_rows(core, feed_rows(program, schedule, rows))}
        beats = streams.exchange(sent, len(program.outputs) * core.beats)
        results.append(np.array(unpack_rows(core, beats), np.uint64).reshape(-1, core.degree))
    return results


def check_streams(link: SerialLink, description: Mapping[str, Any]) -> None:
    (_check_core if description["kind"] == "ntt" else _check_accelerator)(link, description)


def _check_core(link: SerialLink, description: Mapping[str, Any]) -> None:
    streams = BoardStreams(link, description)
    frames, expected = check_frames(NttSize.from_json(description["core"]))
    beats = [streams.beat("s_axis", *beat) for beat in frames]
    if streams.exchange({"s_axis": beats}, len(expected)) != expected:
        raise MismatchError("the core's transforms differ from NumPy's")


def _check_accelerator(link: SerialLink, description: Mapping[str, Any]) -> None:
    """A transform needs none of the polynomial memory, so every accelerator can run it."""
    core = NttSize.from_json(description["core"])
    port = Port("p", Element("residue", core.field.width, modulus=core.modulus), (core.degree,))
    nodes = (PolyNode(PolyOp.INPUT, (), 0), PolyNode(PolyOp.NTT, (0,), None))
    program = PolyProgram(
        Signature("ntt", (port,), (port,)),
        core.degree,
        core.modulus,
        core.root,
        Location("selftest"),
        (InputRow(tuple(range(core.degree)), False),),
        nodes,
        (1,),
        np.arange(core.degree),
    )
    rows = np.random.default_rng(0).integers(core.modulus, size=(1, core.degree), dtype=np.uint64)
    (found,) = accelerator_rows(link, program, schedule_poly(program, core), [rows])
    if not np.array_equal(found, evaluate(program, rows)):
        raise MismatchError("the accelerator's transform differs from NumPy's")
