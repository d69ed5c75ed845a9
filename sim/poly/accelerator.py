"""Running a scheduled polynomial program on its accelerator's Verilog, under cocotb."""

import dataclasses
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.errors import MismatchError
from hwgen.ir.poly import PolyProgram
from hwgen.runtime.poly.evaluate import evaluate, feed_rows
from hwgen.runtime.poly.frames import pack_rows, unpack_rows
from hwgen.schedule.poly.instructions import PolySchedule
from hwgen.sim.runner import simulate

TOP = "hwgen_accelerator"
_RESULTS = "rows.json"
_PATIENCE = 10


class Run(NamedTuple):
    rows: NDArray[np.uint64]
    cycles: int


def run_accelerator(
    program: PolyProgram,
    schedule: PolySchedule,
    sources: Mapping[str, str],
    vectors: Sequence[NDArray[np.uint64]],
    *,
    waves: Path | None = None,
    stall: float = 0.0,
) -> list[Run]:
    """Each vector is the program's input rows. A row that is not NumPy's raises `MismatchError`."""
    size, framing = schedule.size, schedule.size.framing
    job = {
        "framing": dataclasses.asdict(framing),
        "instructions": [size.encode(instruction) for instruction in schedule.instructions],
        "vectors": [pack_rows(framing, feed_rows(program, schedule, inputs)) for inputs in vectors],
        "outputs": program.rows_out,
        "stall": stall,
        "patience": _PATIENCE * (size.cycles(schedule.instructions) + 1),
        "results": _RESULTS,
    }
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        workdir = Path(scratch)
        try:
            simulate(
                sources,
                "hwgen.sim.poly.accelerator_bench",
                top=TOP,
                settings=job,
                workdir=workdir,
                waves=bool(waves),
            )
        finally:
            if waves and (workdir / "dump.vcd").exists():
                waves.mkdir(parents=True, exist_ok=True)
                shutil.move(workdir / "dump.vcd", waves / "dump.vcd")
        results = json.loads((workdir / _RESULTS).read_text(encoding="utf-8"))

    runs = []
    for number, (inputs, result) in enumerate(zip(vectors, results, strict=True)):
        rows = np.array(unpack_rows(framing, result["beats"]), np.uint64).reshape(-1, framing.degree)
        expected = evaluate(program, inputs)
        for row, index in np.argwhere(rows != expected):
            raise MismatchError(
                f"vector {number}: element {index} of output row {row} is {rows[row, index]} "
                f"on the accelerator, and {expected[row, index]} in NumPy"
            )
        runs.append(Run(rows, result["cycles"]))
    return runs
