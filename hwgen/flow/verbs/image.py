"""`hwgen image` and `hwgen collect`: the two ends of a run by the C driver."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hwgen.arch import Layout
from hwgen.export.driver import exported_engine
from hwgen.flow.options import StrPath
from hwgen.flow.results import warn_if_insecure
from hwgen.flow.verbs.server import open_job, write_results
from hwgen.ir.vectors import Inputs
from hwgen.progress import SILENT, Progress
from hwgen.runtime import files, memory_image
from hwgen.runtime.driver import require_key
from hwgen.runtime.driver_keys import pack_keys
from hwgen.schedule.graph import plan
from hwgen.schedule.image import assemble, model_cycles

# The driver's default timeout allows for a memory this many times slower than the build's target.
_PATIENCE, _LEAST_CYCLES = 64, 1_000_000


def image(
    folder: StrPath,
    key: StrPath,
    ciphertexts: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    plain: Inputs | None = None,
    engine: StrPath | None = None,
    progress: Progress = SILENT,
) -> None:
    """Write all that an engine's memory needs, for the arguments of `evaluate`.

    `engine` is the folder of an export. Without it, the engine is the one that the build itself exports.
    """
    job = open_job(folder, key, ciphertexts, plain, Path(output), memory_image.FORMAT, progress)
    params, size = (job.mapped.params, job.mapped.size) if engine is None else exported_engine(Path(engine))
    require_key(job.key.params, params, size)
    progress.expect(1)
    with progress.step("assemble") as step:
        inputs = np.array(list(job.inputs()))
        batches = plan(job.netlist, len(inputs), size.width)
        program = assemble(job.netlist, batches, params, size)
        cycles = model_cycles(job.netlist, batches, params, size, job.mapped.resources)
        keys, patience = pack_keys(job.key, Layout(params, size)), _PATIENCE * cycles + _LEAST_CYCLES
        memory_image.write(Path(output), program, keys, inputs, job.pending(), patience)
        step.result = f"{program.rotations:,} rotations, in {program.end / 1e6:.1f} MB of the engine's memory"
    warn_if_insecure(params, progress)


def collect(image: StrPath, outputs: StrPath, output: StrPath) -> None:
    """Turn `outputs`, the memory that was read back after `image` ran, into what `evaluate` would write."""
    files.CIPHERTEXTS.require_writable(Path(output), [image, outputs])
    write_results(Path(output), *memory_image.read_results(Path(image), Path(outputs)))
