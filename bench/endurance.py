"""Memory over as many rotations as one core does in half an hour, on threads and on Dask.

The short key has 8 bits, which makes a rotation 90 times quicker and leaves wires and tasks their size.
"""

import dataclasses
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from bench.cluster import loop_netlist
from bench.common import table
from hwgen import tfhe
from hwgen.flow import backends
from hwgen.progress import Progress
from hwgen.runtime.checkpoint import Checkpoint
from hwgen.runtime.cluster import local_cluster
from hwgen.tfhe.cpu_model import cpu_seconds

SECONDS, VECTORS = 1800, 16
MARKS = (0.2, 0.4, 0.6, 0.8, 1.0)


class Resident(Progress):
    """The megabytes of this process and its children, at each of `MARKS` of the work."""

    def __init__(self) -> None:
        self.megabytes: list[float] = []

    def advance(self, done: int, total: int, unit: str) -> None:
        if len(self.megabytes) < len(MARKS) and done >= MARKS[len(self.megabytes)] * total:
            processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
            self.megabytes.append(sum(each.memory_info().rss for each in processes) / 1e6)


def row(where: str, resident: Resident) -> list[object]:
    params = tfhe.named("slots4")
    per_step = loop_netlist(10).rotations / 10
    netlist = loop_netlist(round(SECONDS / cpu_seconds(params) / VECTORS / per_step))
    secret, key = tfhe.keygen(dataclasses.replace(params, n=8))
    inputs = tfhe.encrypt(secret, np.random.default_rng(0).integers(0, 2, (VECTORS, 16))).expand()
    with ExitStack() as stack:
        saved = Checkpoint(Path(stack.enter_context(tempfile.TemporaryDirectory()), "resume"), "job")
        if where == "threads":
            backends.on_cpu(netlist, key, inputs, VECTORS, resident, 1, saved)
        else:
            address = stack.enter_context(local_cluster(1)).scheduler_address
            backends.on_cluster(netlist, key, inputs, VECTORS, resident, address, saved)
    return [where, VECTORS * netlist.rotations, *map(round, resident.megabytes)]


def main() -> None:
    head = ["Where", "Rotations", *(f"MB at {mark:.0%}" for mark in MARKS)]
    table(head, (row(where, Resident()) for where in ("threads", "Dask")), name="endurance.memory")
