"""The CPU back end beside tfhe-rs. Throughput is in CPU time on one thread; latency is in wall time."""

import csv
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench import peer
from bench.common import corpus, table
from hwgen import dataflow, tfhe
from hwgen.flow.mapping import map_program
from hwgen.flow.options import CPU, Options
from hwgen.ir import netlist_eval
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.signature import Element, Port, Signature
from hwgen.progress import SILENT
from hwgen.runtime.cpu import run_cpu
from hwgen.runtime.inputs import encrypted
from hwgen.tfhe.cpu_model import cpu_seconds
from hwgen.tfhe.evaluator import Evaluator

VECTORS = 32
PROGRAMS = ("add32", "mul16", "dense_16x4")
CHAIN, ROUNDS = 4, 3


class Seconds(NamedTuple):
    cpu: float
    wall: float


class Keys:
    def __init__(self, params: tfhe.Params) -> None:
        self.secret, seeded = tfhe.keygen(params)
        self.evaluator = Evaluator(seeded.expand())
        # Loads the kernels, outside any timing.
        self.time(_xor_chain(1, params.slots), 1, 1)

    def time(self, netlist: Netlist, vectors: int, threads: int | None) -> Seconds:
        """Runs random vectors, and checks them against the netlist in the clear."""
        bits = np.random.default_rng(0).integers(0, 2, (vectors, netlist.signature.input_bits), np.uint8)
        inputs = [encrypted(self.secret, netlist, row) for row in bits]
        cpu, wall = time.process_time(), time.perf_counter()
        outputs = run_cpu(netlist, self.evaluator, inputs, vectors, threads)
        taken = Seconds(time.process_time() - cpu, time.perf_counter() - wall)
        np.testing.assert_array_equal(
            tfhe.decrypt(self.secret, outputs), netlist_eval.evaluate(netlist, bits)
        )
        return taken


def _xor_chain(length: int, slots: int) -> Netlist:
    """Each gate adds wire 0 to the latest wire, and takes the difference of the last two taps."""
    bit = Element("unsigned", 1)
    signature = Signature("xor", (Port("in", bit, (2,)),), (Port("out", bit),))
    steps: NDArray[np.int32] = np.arange(length + 1, dtype=np.int32)
    wires = np.column_stack([0 * steps[1:], steps[1:]]).ravel()
    zeros, taps = np.zeros(length, np.int8), np.zeros((length, slots), np.int8)
    taps[:, -2:] = 1, -1
    sums = Sums(2 * steps.astype(np.int64), wires, np.ones(2 * length, np.int8), zeros)
    return Netlist(
        signature, slots, sums, steps + 2, taps, zeros, Sums.copies(steps[-1:] + 1), 0 * steps[1:], ()
    )


def _fastest(runs: list[Callable[[], Seconds]]) -> list[Seconds]:
    """They take turns, so that all see the same machine."""
    times = np.array([[run() for run in runs] for _ in range(ROUNDS)])
    return [Seconds(*best) for best in times.min(axis=0).tolist()]


def _gates(program: Path) -> float:
    """Prints the table of single gates, and returns tfhe-rs's seconds for one."""
    # With ports of our own every gate has its key switch, as each of tfhe-rs's does.
    keys, chain = Keys(replace(tfhe.named("tfhe-rs", 2), ports="hwgen")), _xor_chain(CHAIN, 2)
    count = CHAIN * VECTORS
    with subprocess.Popen(
        [program, "gates"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def theirs() -> Seconds:
            assert child.stdin and child.stdout
            print(count, file=child.stdin, flush=True)
            return Seconds(*map(float, child.stdout.readline().split()[1:]))

        rust, one, two, alone = _fastest(
            [
                theirs,
                lambda: keys.time(chain, VECTORS, 1),
                lambda: keys.time(chain, VECTORS, 2),
                lambda: keys.time(chain, 1, 1),
            ]
        )
    gate = rust.cpu / count
    rows = [
        [name, 1e3 * ours, 1e3 * gate, ours / gate]
        for name, ours in ((f"over {VECTORS} vectors", one.cpu / count), ("alone", alone.cpu / CHAIN))
    ]
    head = ["A gate at tfhe-rs's default boolean parameters", "hwgen, ms", "tfhe-rs, ms", "Ratio"]
    table(head, rows, name="cpu.gate")
    table(
        ["gates a second, 1 thread", "2 threads", "ratio", "target", "cores obtained, of 1", "of 2"],
        [
            [
                count / one.wall,
                count / two.wall,
                one.wall / two.wall,
                "at least 1.8",
                one.cpu / one.wall,
                two.cpu / two.wall,
            ]
        ],
    )
    return gate


def _integer_api(program: Path) -> dict[str, Seconds]:
    source = (corpus() / "benchmarks" / "dense_16x4.mlir").read_text(encoding="utf-8")
    constants = re.findall(r"-?\d+", " ".join(re.findall(r"dense<(\[.*?\])>", source)))
    lines = map(str.split, peer.ask(program, "integers", *constants).splitlines())
    return {name: Seconds(float(cpu), float(wall)) for name, cpu, wall in lines}


def _programs(program: Path, gate: float) -> None:
    folder = corpus() / "benchmarks"
    with (folder / "peers.csv").open(encoding="utf-8") as file:
        two_input = {row["program"]: int(row["heir_boolean"]) for row in csv.DictReader(file)}
    integers, throughputs, latencies = _integer_api(program), [], []
    for name in PROGRAMS:
        mapped, _ = map_program(dataflow.load(folder / f"{name}.mlir"), Options(board=CPU), SILENT)
        netlist, params, keys = mapped.netlist, mapped.params, Keys(mapped.params)
        ours, theirs = keys.time(netlist, VECTORS, 1).cpu / VECTORS, two_input[name] * gate
        integer = integers[name]
        throughputs.append(
            [name, f"`{params.name}`", netlist.rotations, ours, theirs, theirs / ours, integer.cpu]
        )
        latencies.append([name, keys.time(netlist, 1, None).wall, integer.wall])
    print(f"CPU s a vector, of {VECTORS}. tfhe-rs's is its gate times HEIR's count of two-input gates.\n")
    head = ["Program", "Set", "Rotations", "hwgen", "tfhe-rs's gates", "Ratio", "tfhe-rs's integers"]
    table(head, throughputs, name="cpu.programs")
    table(["Program", "hwgen", "tfhe-rs's integers"], latencies, name="cpu.latency")


def _set_row(params: tfhe.Params) -> list[object]:
    keys, chain = Keys(params), _xor_chain(1, params.slots)
    batches = (1, 4, 16)
    times = _fastest([lambda size=size: keys.time(chain, size, 1) for size in batches])
    return [
        f"`{params.name}`",
        *(1e3 * t.cpu / size for t, size in zip(times, batches, strict=True)),
        1e3 * cpu_seconds(params),
    ]


def main() -> None:
    rows = map(_set_row, tfhe.SECURE)
    table(["Set", "Alone", "Batch of 4", "Batch of 16", "Modelled"], rows, name="cpu.sets")
    program = peer.build()
    _programs(program, _gates(program))
