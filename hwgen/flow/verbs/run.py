"""`hwgen run`: client and server in one process, with throwaway keys."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hwgen import tfhe
from hwgen.errors import MismatchError, UsageError
from hwgen.flow.folder.build import Build, Mapped, is_polynomial
from hwgen.flow.options import CPU, Options, StrPath
from hwgen.flow.results import Result, difference, results_from, warn_if_insecure
from hwgen.flow.waves import staged_waves
from hwgen.ir import netlist_eval
from hwgen.ir.signature import Signature
from hwgen.ir.values import to_bits
from hwgen.ir.vectors import Inputs, Vector, vectors_from
from hwgen.progress import SILENT, Progress
from hwgen.runtime.inputs import encrypted

Backend = Literal["clear", "cpu", "rtl", "board"]
_STEPS = {"clear": 1, "cpu": 2, "rtl": 3, "board": 1}


def run(
    program: StrPath,
    inputs: Inputs,
    backend: Backend = "clear",
    options: Options | None = None,
    *,
    limit: int | None = None,
    waves: StrPath | None = None,
    link: str | None = None,
    progress: Progress = SILENT,
) -> list[Result]:
    """`program` is a file or a build folder. Outputs that `inputs` lists are checked.

    On `rtl`, waveforms are kept in the folder `waves`. `board` runs a polynomial program's build folder
    on the loaded board whose serial port is `link`.
    """
    program, options = Path(program), options or Options()
    if backend not in _STEPS:
        raise UsageError(f"there is no back end {backend!r}", hint=f"choose from {', '.join(_STEPS)}")
    if waves is not None and backend != "rtl":
        raise UsageError("only the rtl back end has waveforms")
    if (backend == "board") != bool(link):
        raise UsageError("--backend board and --link, its serial port, go together")
    if link and not is_polynomial(program):
        hint = "a boolean program runs on a board with `hwgen evaluate --backend board`"
        raise UsageError("--backend board takes the build folder of a polynomial program", hint=hint)
    if waves is None:
        return _run(program, options, _Job(inputs, backend, limit, None, progress, link))
    with staged_waves(Path(waves), [program, inputs], progress) as stage:
        return _run(program, options, _Job(inputs, backend, limit, stage, progress))


def _run(program: Path, options: Options, job: "_Job") -> list[Result]:
    inputs, backend, limit, progress = job.inputs, job.backend, job.limit, job.progress
    if not program.is_dir():
        return job.on_source(program, options)
    if options != Options():
        raise UsageError(f"{program} is already compiled, so compiling options do not apply to it")
    if is_polynomial(program):
        progress.expect(1)
        return job.on_polynomials(program)
    build = Build.open(program)
    progress.expect(_STEPS[backend])
    return job.on_gates(build, vectors_from(inputs, build.signature, limit, progress=progress))


@dataclasses.dataclass(frozen=True)
class _Job:
    """Each path imports what it needs: a build folder runs without MLIR, Amaranth or Yosys."""

    inputs: Inputs
    backend: Backend
    limit: int | None
    waves: Path | None
    progress: Progress
    link: str | None = None

    def on_source(self, program: Path, options: Options) -> list[Result]:
        from hwgen.flow import mapping, reading
        from hwgen.ir.poly import PolyProgram

        self.progress.expect(3 + _STEPS[self.backend])
        loaded = reading.read(program, options, self.progress)
        if isinstance(loaded, PolyProgram):
            from hwgen.flow.verbs.compile import write_polynomial

            self.progress.expect(3 if self.backend == "rtl" else 0)
            with TemporaryDirectory(prefix="hwgen-") as folder:
                write_polynomial(loaded, Path(folder), options, self.progress, self.backend == "rtl")
                return self.on_polynomials(Path(folder))
        vectors = vectors_from(self.inputs, loaded.signature, self.limit, progress=self.progress)
        if self.backend == "cpu" and options.board is None:
            options = dataclasses.replace(options, board=CPU)
        return self.on_gates(mapping.map_program(loaded, options, self.progress)[0], vectors)

    def on_polynomials(self, folder: Path) -> list[Result]:
        from hwgen.flow.poly.folder import PolyBuild
        from hwgen.flow.poly.program import run_poly

        signature = PolyBuild.open(folder).program.signature
        vectors = vectors_from(self.inputs, signature, self.limit, progress=self.progress)
        arguments = [vector.inputs for vector in vectors]
        rows = run_poly(
            folder, arguments, backend=self.backend, waves=self.waves, link=self.link, progress=self.progress
        )
        return self._checked(signature, vectors, [Result(*row, signature.outputs) for row in rows])

    def on_gates(self, mapped: Mapped, vectors: list[Vector]) -> list[Result]:
        signature = mapped.signature
        bits = np.array([to_bits(signature.inputs, vector.inputs) for vector in vectors])
        if self.backend == "clear":
            with self.progress.step("evaluate") as step:
                results = results_from(signature, netlist_eval.evaluate(mapped.netlist, bits))
                step.result = f"{len(bits) * mapped.netlist.rotations:,} gates on plain bits"
        else:
            results = results_from(signature, *self._encrypted(mapped, bits))
        warn_if_insecure(mapped.params, self.progress)
        return self._checked(signature, vectors, results)

    def _encrypted(self, mapped: Mapped, bits: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], int | None]:
        from hwgen.flow import backends

        params = mapped.params
        with self.progress.step("keys") as step:
            secret, key = tfhe.keygen(params)
            step.result = f"{params.name}, {params.security_bits} bits of security"
        inputs = (encrypted(secret, mapped.netlist, row) for row in bits)
        if self.backend == "cpu":
            outputs, cycles = backends.on_cpu(mapped.netlist, key, inputs, len(bits), self.progress), None
        else:
            outputs, cycles = backends.on_rtl(mapped, key, np.array(list(inputs)), self.progress, self.waves)
        decrypted = tfhe.decrypt(secret, outputs)
        for vector, bit in np.argwhere(decrypted != netlist_eval.evaluate(mapped.netlist, bits)):
            raise MismatchError(
                f"vector {vector}: output bit {bit} decrypts to other than its gates give in the clear"
            )
        return decrypted, cycles

    def _checked(
        self, signature: Signature, vectors: Sequence[Vector], results: list[Result]
    ) -> list[Result]:
        expected = {
            index: vector.outputs for index, vector in enumerate(vectors) if vector.outputs is not None
        }
        found = {
            i: difference(signature.outputs, results[i].outputs, outputs) for i, outputs in expected.items()
        }
        if wrong := [f"vector {index}: {text}" for index, text in found.items() if text]:
            raise MismatchError(f"{len(wrong)} of {len(expected)} vectors are wrong; {wrong[0]}")
        if expected:
            self.progress.note(f"{len(expected)} of {len(expected)} vectors give their expected outputs")
        return results
