"""The places where ciphertexts are evaluated. All give the same bits."""

import functools
import os
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hwgen.errors import HwgenError, MismatchError, MissingToolError
from hwgen.flow.folder.build import Mapped
from hwgen.ir.netlist import Netlist
from hwgen.progress import SILENT, Progress
from hwgen.runtime.checkpoint import Checkpoint
from hwgen.runtime.cpu import at_ports, cores, run_cpu
from hwgen.runtime.executor import execute
from hwgen.runtime.files import expanded
from hwgen.runtime.tasks import Task, perform
from hwgen.tfhe import EvalKey, SeededEvalKey
from hwgen.tfhe.evaluator import Evaluator
from hwgen.tfhe.ntt import Words
from hwgen.tools import announce_first_simulation

Key = EvalKey | SeededEvalKey


def on_cpu(
    netlist: Netlist,
    key: Key,
    inputs: Iterable[Words],
    vectors: int,
    progress: Progress,
    threads: int | None = None,
    checkpoint: Checkpoint | None = None,
) -> Words:
    with progress.step("evaluate") as step:
        step.result = f"{vectors * netlist.rotations:,} rotations on {threads or cores()} threads"
        return run_cpu(netlist, Evaluator(expanded(key)), inputs, vectors, threads, checkpoint, progress)


def on_cluster(
    netlist: Netlist,
    key: Key,
    inputs: Iterable[Words],
    vectors: int,
    progress: Progress,
    scheduler: str,
    checkpoint: Checkpoint | None = None,
) -> Words:
    try:
        from hwgen.runtime.cluster import cluster_pool
    except ModuleNotFoundError as error:
        raise MissingToolError(f"--scheduler needs {error.name}", hint="install hwgen[cluster]") from None
    opener, run = functools.partial(_worker, key), checkpoint and checkpoint.run
    with progress.step("evaluate") as step, cluster_pool(scheduler, opener, progress, run) as pool:
        outputs = execute(netlist, key.params, inputs, vectors, pool, checkpoint, progress)
        step.result = f"{vectors * netlist.rotations:,} rotations on {pool.size} worker threads"
    return at_ports(netlist, Evaluator(expanded(key)), outputs) if netlist.short_key_ports else outputs


def on_rtl(
    mapped: Mapped, key: Key, inputs: Words, progress: Progress, waves: Path | None = None
) -> tuple[Words, int]:
    """The simulated engine's outputs, once they are known to be the reference's, and its cycles."""
    from hwgen.sim.engine.run import run_engine

    announce_first_simulation(progress)
    with ExitStack() as stack, progress.step("simulate") as step:
        workdir = waves or Path(stack.enter_context(TemporaryDirectory(prefix="hwgen-")))
        workdir.mkdir(parents=True, exist_ok=True)
        run = run_engine(
            mapped.netlist,
            mapped.params,
            mapped.size,
            key,
            inputs,
            workdir,
            waves=waves is not None,
            progress=progress,
            resources=mapped.resources,
        )
        multipliers = mapped.size.copies * mapped.size.multipliers(mapped.params)
        step.result = f"{run.counters.cycles:,} cycles on {multipliers} multipliers (simulated)"
    expected = on_cpu(mapped.netlist, key, inputs, len(inputs), progress)
    if len(wrong := np.argwhere(run.outputs != expected)):
        vector, bit, word = wrong[0]
        raise MismatchError(
            f"the engine's ciphertexts differ from the reference's in {len(wrong):,} of {expected.size:,} "
            f"words, first at vector {vector}, output bit {bit}, word {word}"
        )
    progress.note(f"all {expected.size:,} words of the engine's ciphertexts equal the reference's")
    return run.outputs, run.counters.cycles


def on_board(
    netlist: Netlist, key: Key, inputs: Words, progress: Progress, link: str, ethernet: str | None
) -> Words:
    with progress.step("board") as step, _board(key, link, ethernet, progress) as run:
        step.result = f"{len(inputs) * netlist.rotations:,} rotations"
        return run(netlist, inputs)


@contextmanager
def _board(
    key: Key, link: str, ethernet: str | None, progress: Progress
) -> Generator[Callable[[Netlist, Words], Words]]:
    """A board that holds the key, as a function of a netlist and its inputs."""
    from hwgen.flow.board import open_board
    from hwgen.schedule.graph import plan
    from hwgen.schedule.image import assemble

    with open_board(key.params, link, ethernet, progress) as driver:
        driver.load_keys(key)

        def run(netlist: Netlist, inputs: Words) -> Words:
            image = assemble(netlist, plan(netlist, len(inputs), driver.size.width), key.params, driver.size)
            return driver.run(image, inputs, progress).outputs

        yield run


@contextmanager
def _worker(key: Key) -> Generator[Callable[[Task], Words]]:
    """What a Dask worker does with tasks. It uses a board if its own environment names one."""
    if not (link := os.environ.get("HWGEN_LINK")):
        yield functools.partial(perform, Evaluator(expanded(key)))
        return
    if key.params.short_key_ports:
        raise HwgenError(
            f"a worker's board cannot take tasks at the parameters {key.params.name}",
            hint="use --backend board",
        )
    turn = threading.Lock()
    with _board(key, link, os.environ.get("HWGEN_ETHERNET"), SILENT) as run:

        def on_its_board(task: Task) -> Words:
            with turn:
                return run(task.netlist(key.params.slots), np.array([task.operands]))[0]

        yield on_its_board
