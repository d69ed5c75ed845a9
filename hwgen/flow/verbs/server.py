"""`hwgen evaluate`: the step that needs no secret key."""

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hwgen import tfhe
from hwgen.errors import HwgenError, Location, UsageError
from hwgen.flow import backends, chaining, matching
from hwgen.flow.folder.build import Build, Mapped
from hwgen.flow.options import StrPath
from hwgen.flow.results import warn_if_insecure
from hwgen.ir.container import Format
from hwgen.ir.netlist import Netlist
from hwgen.ir.stored import store_netlist
from hwgen.ir.values import to_bits
from hwgen.ir.vectors import Inputs, vectors_from
from hwgen.progress import SILENT, Progress
from hwgen.runtime import files
from hwgen.runtime.checkpoint import Checkpoint
from hwgen.runtime.files import Ciphertexts
from hwgen.runtime.inputs import messages, places
from hwgen.tfhe.ntt import Words


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    """A program with its key and inputs. `netlist` is `mapped`'s, with any refreshing of the inputs."""

    build: Build
    mapped: Mapped
    netlist: Netlist
    norm: float
    key: backends.Key
    paths: list[Path]
    sealed: list[Ciphertexts]
    plain_bits: NDArray[np.uint8]

    def inputs(self) -> Iterator[Words]:
        return _merged(self.netlist, self.sealed, self.plain_bits)

    def pending(self) -> Ciphertexts:
        """The result without the program's outputs.

        The assertions of earlier programs travel on, so that the last decryption reports them.
        """
        signature, params = self.build.signature, self.key.params
        earlier = [part for part in self.sealed if part.layout.assertions]
        assertions = signature.assertions + tuple(each for part in earlier for each in part.layout.assertions)
        none = np.empty((len(self.plain_bits), 0, params.port_dimension + 1), np.int64)
        carried = [np.array([row[-len(part.layout.assertions) :] for row in part]) for part in earlier]
        layout = dataclasses.replace(signature, inputs=(), assertions=assertions)
        return Ciphertexts(
            params, self.key.identity, layout, np.concatenate([none, *carried], axis=1), self.norm
        )


def evaluate(
    folder: StrPath,
    key: StrPath,
    ciphertexts: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    plain: Inputs | None = None,
    backend: Literal["cpu", "rtl", "board"] = "cpu",
    threads: int | None = None,
    scheduler: str | None = None,
    link: str | None = None,
    ethernet: str | None = None,
    progress: Progress = SILENT,
) -> None:
    """The files `ciphertexts` hold the secret arguments, in order: fresh ones, or other programs' results.

    `plain` has the other arguments, for each vector or once for all. On `cpu`, an interrupted run resumes.
    """
    _require_agreement(backend, threads, scheduler, link, ethernet)
    output = Path(output)
    job = open_job(folder, key, ciphertexts, plain, output, files.CIPHERTEXTS, progress)
    public, netlist, inputs, vectors = job.key, job.netlist, job.inputs(), len(job.plain_bits)

    checkpoint = Checkpoint(output.with_name(f"{output.name}.resume"), _digest(job))
    progress.expect(2 if backend == "rtl" else 1)
    if backend == "rtl":
        mapped = dataclasses.replace(job.mapped, netlist=netlist)
        words = backends.on_rtl(mapped, public, np.array(list(inputs)), progress)[0]
    elif link:
        words = backends.on_board(netlist, public, np.array(list(inputs)), progress, link, ethernet)
    elif scheduler:
        words = backends.on_cluster(netlist, public, inputs, vectors, progress, scheduler, checkpoint)
    else:
        words = backends.on_cpu(netlist, public, inputs, vectors, progress, threads, checkpoint)
    write_results(output, job.pending(), words)
    checkpoint.discard()
    warn_if_insecure(job.build.params, progress)


def open_job(
    folder: StrPath,
    key: StrPath,
    ciphertexts: StrPath | Sequence[StrPath],
    plain: Inputs | None,
    output: Path,
    form: Format,
    progress: Progress,
) -> Job:
    """Refuses files that do not belong together, and an `output` that cannot become a file of this form."""
    build = Build.open(Path(folder))
    paths = [Path(ciphertexts)] if isinstance(ciphertexts, str | PathLike) else list(map(Path, ciphertexts))
    form.require_writable(output, [key, plain, *paths])
    public = files.read_eval_key(Path(key), build.params)
    sealed = [files.read_ciphertexts(path, public.params, public.identity) for path in paths]
    where = Location(", ".join(map(str, paths)))
    matching.require_inputs(sealed, build.interface.arguments(secret=True), where, progress)
    plain_bits = _plain_bits(build, plain, _count_vectors(sealed, where))
    mapped = chaining.for_ciphertexts(build, sealed, progress)
    netlist, norm = chaining.for_inputs(
        mapped, [part.norm for part in sealed if part.norm is not None], progress
    )
    return Job(build, mapped, netlist, norm, public, paths, sealed, plain_bits)


def write_results(output: Path, pending: Ciphertexts, words: Words) -> None:
    """`words` are the program's outputs, which `pending` lacks."""
    carried = np.asarray(pending.words)
    words = np.concatenate([words, carried], axis=1) if carried.size else words
    files.write_ciphertexts(output, dataclasses.replace(pending, words=words))


def _require_agreement(
    backend: str, threads: int | None, scheduler: str | None, link: str | None, ethernet: str | None
) -> None:
    rules = {
        "--backend is cpu, rtl or board": backend in ("cpu", "rtl", "board"),
        "--backend board and --link go together": (backend == "board") == bool(link),
        "--ethernet goes with --link": bool(link) or not ethernet,
        "--threads and --scheduler go with --backend cpu": backend == "cpu" or not (threads or scheduler),
        "--threads is for this process, and a scheduler's workers have their own": not (
            threads and scheduler
        ),
    }
    for rule, holds in rules.items():
        if not holds:
            raise UsageError(rule)


def _count_vectors(sealed: list[Ciphertexts], where: Location) -> int:
    if len(counts := {len(part) for part in sealed}) != 1:
        raise HwgenError(
            f"the files hold different numbers of vectors: {[len(part) for part in sealed]}", where
        )
    return counts.pop()


def _plain_bits(build: Build, plain: Inputs | None, vectors: int) -> NDArray[np.uint8]:
    wanted = build.interface.arguments(secret=False)
    if plain is None and wanted.inputs:
        listed = ", ".join(f"{port.name}: {port.type}" for port in wanted.inputs)
        raise HwgenError(f"the program has plain arguments ({listed})", hint="give them with --inputs")
    if plain is not None and not wanted.inputs:
        raise UsageError("the program has no plain arguments for --inputs to give")
    rows = vectors_from([[]] if plain is None else plain, wanted, whole=build.signature)
    if len(rows) not in (1, vectors):
        raise HwgenError(
            f"there are {vectors} encrypted vectors and {len(rows)} plain ones; give 1 or {vectors}"
        )
    bits = np.array([to_bits(wanted.inputs, row.inputs) for row in rows])
    return np.broadcast_to(bits, (vectors, wanted.input_bits))


def _merged(
    netlist: Netlist, sealed: list[Ciphertexts], plain_bits: Iterable[NDArray[np.uint8]]
) -> Iterator[Words]:
    """Each vector's input wires. A secret argument's rungs come with its bits, where the netlist has any."""
    params, signature = sealed[0].params, netlist.signature
    spans = list(zip(signature.inputs, places(signature.inputs, netlist.ladders), strict=True))
    plain = dataclasses.replace(signature, inputs=tuple(port for port, _ in spans if not port.secret))
    # Plain arguments are one more file, of trivial ciphertexts, which comes last.
    wanted = [there for secret in (True, False) for port, there in spans if port.secret == secret]
    layouts = [*((part.layout.outputs, part.ladders) for part in sealed), (plain.inputs, netlist.ladders)]
    held = [(file, there) for file, layout in enumerate(layouts) for there in places(*layout)]
    for bits, *rows in zip(plain_bits, *sealed, strict=True):
        rows.append(tfhe.trivial_messages(params, messages(params, plain, netlist.ladders, bits)))
        merged = np.empty((netlist.inputs, params.port_dimension + 1), np.int64)
        for ours, (file, theirs) in zip(wanted, held, strict=True):
            for to, source in zip(ours, theirs, strict=True):
                merged[to] = rows[file][source][: to.stop - to.start]
        yield merged


def _digest(job: Job) -> str:
    digest = hashlib.sha256(job.build.digest.encode() + job.plain_bits.tobytes())
    if job.mapped is not job.build:
        # Another release may map the program to other gates.
        for array in store_netlist(job.mapped.netlist)[1].values():
            digest.update(array.tobytes())
    for path in job.paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
