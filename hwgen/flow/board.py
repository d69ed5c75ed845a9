"""A loaded board, reached through the serial port that the user names."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.arch import EngineSize
from hwgen.arch.poly.accelerator import AcceleratorSize
from hwgen.arch.poly.core import NttSize
from hwgen.errors import HwgenError
from hwgen.flow.options import StrPath
from hwgen.flow.poly.folder import PolyBuild
from hwgen.ir.poly import PolyProgram, input_rows, output_values
from hwgen.progress import SILENT, Progress
from hwgen.runtime.driver import Driver
from hwgen.runtime.link.bridges import SerialLink, open_ethernet, open_serial, parse_address
from hwgen.runtime.link.engine import BoardTransport
from hwgen.runtime.link.identity import identify, require_same
from hwgen.runtime.link.streams import BoardStreams
from hwgen.runtime.poly.evaluate import feed_rows
from hwgen.runtime.poly.frames import pack_rows, unpack_rows
from hwgen.schedule.poly.instructions import PolySchedule
from hwgen.tfhe import Params


@contextmanager
def open_board(
    params: Params, port: str, ethernet: str | None = None, progress: Progress = SILENT
) -> Generator[Driver]:
    """A driver for the board's engine, whatever its size, with the DRAM up.

    `ethernet` is an address to give the board. Without it, everything goes over the serial port.
    """
    address = None if ethernet is None else parse_address(ethernet)
    with ExitStack() as stack:
        transport = BoardTransport(stack.enter_context(open_serial(port)), progress)
        driver = engine_driver(transport, params)
        if address:
            transport.use_ethernet(stack.enter_context(open_ethernet(address)))
        yield driver


def engine_driver(transport: BoardTransport, params: Params) -> Driver:
    size = EngineSize.from_json(transport.description["size"])
    theirs = Params.from_json(transport.description["params"])
    # Sets that differ only in their noise run on the same hardware.
    if size.fingerprint(theirs) != size.fingerprint(params):
        require_same("parameters", theirs.to_json(), params.to_json())
    transport.start()
    return Driver(transport, params, size)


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
