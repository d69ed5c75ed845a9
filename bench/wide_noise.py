"""The noise of wide gates' sums and of widened taps, in a whole network, against the model."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bench.common import corpus, table
from bench.noise import KEYS, SHORT_BITS, TOLERANCE, source_taps
from hwgen import gates, tfhe
from hwgen.flow import reading
from hwgen.flow.options import CPU, Options
from hwgen.flow.targets import Target
from hwgen.ir.netlist import Netlist, Sums
from hwgen.ir.netlist_eval import drivers
from hwgen.ir.wide import NO_SUM
from hwgen.ir.words import WordGraph
from hwgen.progress import SILENT
from hwgen.runtime.cpu import run_cpu
from hwgen.runtime.inputs import encrypted, messages
from hwgen.tfhe import noise
from hwgen.tfhe.evaluator import Evaluator

SETS = ("slots16-wide", "torus16-wide")


def wire_errors(netlist: Netlist, params: tfhe.Params, entropy: tfhe.Stream) -> NDArray[np.float64]:
    """Each wire's noise, for one new key and one random vector. Trivial ciphertexts give the exact values."""
    every = dataclasses.replace(netlist, outputs=Sums.copies(np.arange(netlist.wires)))
    bits = entropy.uniform((netlist.signature.input_bits,), 2).astype(np.uint8)
    secret, key = tfhe.keygen(params, entropy)
    exact = tfhe.trivial_messages(params, messages(params, netlist.signature, netlist.ladders, bits))
    wires = run_cpu(every, Evaluator(key.expand()), [encrypted(secret, netlist, bits), exact], 2)
    errors = tfhe.phase(secret, (wires[0] - wires[1]) % params.modulus)
    return errors - np.rint(errors)


def ratios(netlist: Netlist, params: tfhe.Params, keys: int, entropy: tfhe.Stream) -> dict[str, list[float]]:
    """For each kind of gate or wire that the netlist has: each one's mean square error over the model's."""
    wide, tap = netlist.wide, noise.rotation_variance(params)
    assert wide
    errors = np.array([wire_errors(netlist, params, entropy) for _ in range(keys)])
    found: dict[str, list[float]] = {}
    for gate in np.flatnonzero(wide.sum != NO_SUM):
        wires, weights, _ = netlist.terms(np.array([gate])).row(0)
        fresh = np.bincount(wires, weights * (wires < netlist.inputs))
        model = (fresh**2).sum() * 4.0**params.fresh_log2_std
        model += tap * noise.tap_norm(params, source_taps(netlist, gate)).sum()
        inner = wide.blocks[wide.block[wide.sum[gate]]].wires.max() >= netlist.inputs
        kind = "sums of widened taps" if inner else "sums of fresh ladders"
        found.setdefault(kind, []).append(float(np.mean((errors[:, wires] @ weights) ** 2)) / model)
    rungs = np.unique(np.concatenate([block.wires.ravel() for block in wide.blocks]))
    for wire in rungs[drivers(netlist)[rungs] >= 0]:
        model = tap * noise.tap_norm(params, netlist.taps[wire - netlist.inputs])
        found.setdefault("widened taps", []).append(float(np.mean(errors[:, wire] ** 2) / model))
    return found


def _rows() -> Iterator[list[object]]:
    program = reading.read(corpus() / "layers" / "mlp4_64x16x10.mlir", Options(), SILENT)
    assert isinstance(program, WordGraph)
    arguments = [port.name for port in program.signature.inputs]
    for name, ordinary in itertools.product(SETS, ([], arguments)):
        params, survey = tfhe.named(name), gates.Survey(program, wide=True, ordinary=ordinary)
        netlist = gates.map_survey(survey, params, Target.of(CPU).pace(params))
        short = dataclasses.replace(params, n=SHORT_BITS)
        for kind, each in ratios(netlist, short, KEYS, tfhe.Stream()).items():
            mean = float(np.mean(each))
            yield [name, kind, len(each), mean, "met" if abs(mean - 1) <= TOLERANCE else "MISSED"]


def main() -> None:
    print(
        f"Measured over modelled variance in mlp4_64x16x10, under {KEYS} keys of {SHORT_BITS} short bits.\n"
    )
    table(
        ["Set", "What", "How many", "Measured over modelled", "Within 15%"],
        _rows(),
        name="wide_noise.network",
    )
