"""Runs that are killed outright, at moments that the test does not control, and started again."""

import os
import random
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from hwgen import tfhe
from hwgen.flow import backends
from hwgen.progress import SILENT, Progress
from hwgen.runtime import checkpoint
from hwgen.runtime.inputs import messages
from tests.wide_netlists import wide_netlist

KILLS, VECTORS = 10, 120


def run(folder, scheduler, progress):
    netlist, entropy = wide_netlist(4), tfhe.Stream(bytes(32))
    secret, key = tfhe.keygen(tfhe.named("toy", 4), entropy)
    bits = entropy.uniform((VECTORS, netlist.signature.input_bits), 2).astype(np.uint8)
    bodies = messages(secret.params, netlist.signature, netlist.ladders, bits)
    inputs = tfhe.encrypt_messages(secret, bodies, entropy).expand()
    saved = folder and checkpoint.Checkpoint(Path(folder, "out.resume"), "job")
    if scheduler:
        return backends.on_cluster(netlist, key, inputs, VECTORS, progress, scheduler, saved)
    return backends.on_cpu(netlist, key, inputs, VECTORS, progress, 2, saved)


class Doomed(Progress):
    """Its process dies a few milliseconds after this share of the work: in a task, a save, or between."""

    def __init__(self, share):
        self.share = share
        self.timer = threading.Timer(
            random.Random(share).uniform(0, 0.01), os.kill, [os.getpid(), signal.SIGKILL]
        )

    def advance(self, done, total, unit):
        if done > self.share * total and not self.timer.is_alive():
            self.timer.start()
        if done > (self.share + 0.1) * total:
            self.timer.join()


class Start(Progress):
    share = None

    def advance(self, done, total, unit):
        self.share = done / total if self.share is None else self.share


@pytest.mark.slow
@pytest.mark.parametrize("where", ["cpu", "dask"])
def test_a_run_killed_ten_times_gives_the_same_bits(where, tmp_path):
    chance, start = random.Random(where), Start()
    shares = sorted(chance.uniform(0.02, 0.85) for _ in range(KILLS))
    with ExitStack() as stack:
        scheduler = ""
        if where == "dask":
            cluster = stack.enter_context(pytest.importorskip("hwgen.runtime.cluster").local_cluster(2))
            scheduler = cluster.scheduler_address
        for share in shares:
            child = [sys.executable, "-m", "tests.runtime.test_resuming", tmp_path, scheduler, str(share)]
            assert subprocess.run(child, cwd=Path(__file__).parents[2]).returncode == -signal.SIGKILL
        resumed = run(tmp_path, scheduler, start)
        if where == "dask":
            assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("hwgen")]
    assert shares[-1] - 0.1 < start.share < 1
    assert np.array_equal(resumed, run(None, "", SILENT))


if __name__ == "__main__":
    checkpoint.SAVE_SECONDS = checkpoint._RUN_PER_SAVE = 0
    run(sys.argv[1], sys.argv[2], Doomed(float(sys.argv[3])))
