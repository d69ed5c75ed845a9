"""This machine's cores as a pool of workers."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from numba import config
from threadpoolctl import threadpool_limits

from hwgen.ir.netlist import Netlist
from hwgen.progress import SILENT, Progress
from hwgen.runtime.checkpoint import Checkpoint
from hwgen.runtime.executor import Pool, execute
from hwgen.runtime.tasks import perform
from hwgen.tfhe.evaluator import Evaluator
from hwgen.tfhe.ntt import Words


def cores() -> int:
    """Those that this process may use."""
    return vars(config)["NUMBA_DEFAULT_NUM_THREADS"]


@contextmanager
def thread_pool(evaluator: Evaluator, threads: int | None = None) -> Generator[Pool]:
    size = threads or cores()
    executor = ThreadPoolExecutor(size)
    try:
        # BLAS does the wide sums' matrix products, and would take every core.
        with threadpool_limits(size, user_api="blas"):
            yield Pool(size, lambda task: executor.submit(perform, evaluator, task))
    finally:
        executor.shutdown(cancel_futures=True)


def run_cpu(
    netlist: Netlist,
    evaluator: Evaluator,
    inputs: Iterable[Words],
    vectors: int,
    threads: int | None = None,
    checkpoint: Checkpoint | None = None,
    progress: Progress = SILENT,
) -> Words:
    """From each vector's [input bits, words] to [vectors, output bits, words]."""
    with thread_pool(evaluator, threads) as pool:
        outputs = execute(netlist, evaluator.params, inputs, vectors, pool, checkpoint, progress)
    return at_ports(netlist, evaluator, outputs)


def at_ports(netlist: Netlist, evaluator: Evaluator, outputs: Words) -> Words:
    """Long output ciphertexts, under the key that the netlist's ports have."""
    if not netlist.short_key_ports:
        return outputs
    short = evaluator.switch(outputs.reshape(-1, outputs.shape[-1]))
    return short.reshape(*outputs.shape[:2], short.shape[-1])
