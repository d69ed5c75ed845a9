"""A Dask cluster as a pool of workers. Dask runs a lost worker's tasks again elsewhere."""

import logging
import secrets
import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import cast

import dask.config
from distributed import Client, KilledWorker, LocalCluster, Worker, WorkerPlugin, get_worker

from hwgen.errors import HwgenError
from hwgen.progress import Progress
from hwgen.runtime.cpu import cores
from hwgen.runtime.executor import Pool
from hwgen.runtime.tasks import Task
from hwgen.tfhe.ntt import Words

LOCAL = "local"
Performer = Callable[[Task], Words]
Opener = Callable[[], AbstractContextManager[Performer]]

CONNECT_SECONDS = 20
# A task's operands are its arguments, and may be tens of megabytes.
_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "1GB"}


class _Keys(WorkerPlugin):
    """The scheduler hands a plugin once to each worker, also to one that joins later or restarts."""

    def __init__(self, opener: Opener) -> None:
        self._opener = opener

    def setup(self, worker: Worker) -> None:
        self._lock, self._stack, self._performer = threading.Lock(), ExitStack(), None

    def teardown(self, worker: Worker) -> None:
        self._stack.close()

    def performer(self) -> Performer:
        """Made by the first task, as `setup` runs on the thread that keeps the worker's heartbeat."""
        with self._lock:
            self._performer = self._performer or self._stack.enter_context(self._opener())
            return self._performer


def _perform(plugin: str, task: Task) -> Words:
    keys = cast(_Keys, get_worker().plugins[plugin])
    return keys.performer()(task)


def local_cluster(workers: int) -> LocalCluster:
    """Single-threaded workers that listen on loopback only."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@contextmanager
def cluster_pool(address: str, opener: Opener, progress: Progress, run: str | None = None) -> Generator[Pool]:
    """Each worker calls `opener` once, and gives all its tasks to what that opens.

    A run that is killed leaves its key on the workers. The next with the same name for `run` replaces it.
    """
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        scheduler = stack.enter_context(local_cluster(cores())) if address == LOCAL else address
        try:
            client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            hint = "name one as tcp://HOST:PORT, or say local"
            raise HwgenError(f"no Dask scheduler answers at {address}: {error}", hint=hint) from None
        if not client.nthreads():
            progress.note(f"waiting for a worker to join {address}")
            client.wait_for_workers(1)
        plugin = f"hwgen-{run or secrets.token_hex(8)}"
        client.register_plugin(_Keys(opener), plugin)
        executor = client.get_executor(pure=False)
        threads = cast(dict[str, int], client.nthreads())
        try:
            yield Pool(max(1, sum(threads.values())), lambda task: executor.submit(_perform, plugin, task))
        except (CancelledError, KilledWorker) as error:
            hint = "run the same command again to resume"
            raise HwgenError(f"the cluster lost a task: {error}", hint=hint) from None
        finally:
            executor.shutdown(wait=False)
            if client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(plugin)
