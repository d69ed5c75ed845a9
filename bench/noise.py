"""The noise model against measured noise, on the noisiest gates that the mapper emits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench.common import corpus, table
from hwgen.ir.netlist import Netlist
from hwgen.tfhe import (
    SLOTS,
    TORUS,
    Params,
    SecretKey,
    Stream,
    decrypt,
    encrypt,
    keygen,
    named,
    noise,
    phase,
    reference,
)
from hwgen.tfhe.evaluator import MAX_BATCH, Evaluator
from hwgen.tfhe.ntt import Words

PROGRAMS = ("add32", "cmp32", "dot8", "lut8", "max8", "mul16", "popcount32", "sort4")
TOLERANCE = 0.15
# The variances of a rotation and of a modulus switch are sums over the short key's bits, and that of a key
# switch does not depend on their number. So many keys with few bits show all three, and a whole key confirms.
KEYS, RUNS, SHORT_BITS, WHOLE_RUNS = 32, 32, 64, 1024


@dataclass(frozen=True)
class Measured:
    """`ratios` are mean squares over the model's: a tap, the gate's sum, key switch, modulus switch."""

    ratios: list[float]
    wrong: int


def measure(params: Params, gate: Words, keys: int, runs: int, entropy: Stream) -> Measured:
    """Runs a gate `runs` times under each key. Each row of `gate` weighs the taps of one source rotation."""
    errors = np.hstack([_errors(params, gate, runs, entropy) for _ in range(keys)])
    tap = noise.rotation_variance(params)
    switches = noise.key_switch_variance(params), noise.modulus_switch_variance(params)
    model = [tap, tap * noise.tap_norm(params, gate).sum(), *switches]
    return Measured((np.mean(errors[:-1] ** 2, axis=1) / model).tolist(), int(errors[-1].sum()))


def _errors(params: Params, gate: Words, runs: int, entropy: Stream) -> NDArray[np.float64]:
    """A column for each run: its four errors, and whether a tap was wrong.

    Each run draws distinct sources from the latest rotations, so it costs one rotation and not all of theirs.
    """
    secret, seeded = keygen(params, entropy)
    evaluator, slots = Evaluator(seeded.expand()), params.slots
    choose = np.random.default_rng(list(entropy.take(8)))
    values = entropy.uniform((max(MAX_BATCH, len(gate)),), 2)
    pool = evaluator.rotate(evaluator.switch(encrypt(secret, values, entropy).expand()))
    columns = []
    for _ in range(runs // MAX_BATCH):
        order = choose.permutation(len(pool))
        sources = order[(np.arange(MAX_BATCH)[:, None] + np.arange(len(gate))) % len(pool)]
        sums = (_thermometer(values[sources], slots) * gate).sum(axis=(1, 2)) % (2 * slots)
        terms = [
            [evaluator.wires(pool[s], row, 0)[0] for s, row in zip(run, gate, strict=True)] for run in sources
        ]
        long = np.sum(terms, axis=1) % params.modulus
        short = evaluator.switch(long)
        accumulators = evaluator.rotate(short)
        taps = np.stack([evaluator.wires(one, np.eye(slots), 0) for one in accumulators])
        expected = _thermometer(sums, slots)
        stages = [
            sums / (2 * slots),
            phase(secret, long),
            phase(secret, short),
            _rotated_phase(secret, short),
        ]
        tap_errors = phase(secret, taps) - expected / (2 * slots)
        tap_errors = np.sqrt(np.mean((tap_errors - np.rint(tap_errors)) ** 2, axis=1))
        errors = np.vstack([tap_errors, np.diff(stages, axis=0)])
        columns.append(np.vstack([errors - np.rint(errors), (decrypt(secret, taps) != expected).any(axis=1)]))
        pool = np.concatenate([accumulators, pool[:-MAX_BATCH]])
        values = np.concatenate([sums, values[:-MAX_BATCH]])
    return np.hstack(columns)


def _thermometer(sums: Words, slots: int) -> NDArray[np.bool_]:
    return (sums[..., None] + np.arange(slots)) % (2 * slots) < slots


def _rotated_phase(secret: SecretKey, short: Words) -> NDArray[np.float64]:
    """The middle of the coefficient that the rotation will read, less the half slot that centres it."""
    params = secret.params
    powers = reference.modulus_switch(params, short)
    return (powers[:, -1] - powers[:, :-1] @ secret.short + 0.5) / (2 * params.degree) - 1 / (
        4 * params.slots
    )


def source_taps(netlist: Netlist, gate: int) -> Words:
    """A gate's weights on the taps of each rotation that it reads."""
    wires, weights, _ = netlist.terms(np.array([gate])).row(0)
    wires, weights = wires[wires >= netlist.inputs], weights[wires >= netlist.inputs].astype(np.int64)
    sources, row = np.unique(np.searchsorted(netlist.first_wire, wires, side="right"), return_inverse=True)
    taps = np.zeros((len(sources), netlist.slots), dtype=np.int64)
    np.add.at(taps, row, weights[:, None] * netlist.taps[wires - netlist.inputs])
    return taps


def _rows(sets: list[Params]) -> Iterator[list[object]]:
    # Tests use `measure` without the compiler.
    from hwgen import dataflow, gates

    graphs = {name: dataflow.load(corpus() / "benchmarks" / f"{name}.mlir") for name in PROGRAMS}
    for params in sets:
        netlists = {name: gates.map_graph(graph, params) for name, graph in graphs.items()}
        emitted = (
            (name, source_taps(netlist, gate))
            for name, netlist in netlists.items()
            for gate in range(netlist.rotations)
        )
        name, gate = max(emitted, key=lambda found: noise.tap_norm(params, found[1]).sum())
        norm = noise.tap_norm(params, gate).sum()
        many = measure(replace(params, n=SHORT_BITS), gate, KEYS, RUNS, Stream())
        whole = measure(params, gate, 1, WHOLE_RUNS, Stream())
        ratios, wrong = [*many.ratios, whole.ratios[0]], many.wrong + whole.wrong
        met = wrong == 0 and all(abs(ratio - 1) <= TOLERANCE for ratio in ratios)
        described = [f"`{params.name}`", f"{name}, {len(gate)} rotations", f"{norm:.0f}"]
        yield [*described, *ratios, wrong, "met" if met else "MISSED"]


def main() -> None:
    print(f"Measured over modelled variance, in {KEYS * RUNS:,} gates under {KEYS} keys for each set.\n")
    stages = ["One tap", "Its sum", "Key switch", "Modulus switch", "One tap, whole key"]
    head = ["Set", "Noisiest gate", "Norm", *stages, "Wrong bits", "Within 15%"]
    table(head, _rows([*TORUS, *(named(None, slots) for slots in SLOTS)]), name="noise.gates")
    theirs = replace(named("tfhe-rs-ks-pbs"), long_log2_std=math.log2(9.315272083503367e-10))
    table(
        ["log2 failure", "model", "published"],
        [
            [
                "DEFAULT_PARAMETERS_KS_PBS of tfhe-rs",
                f"{noise.log2_failure(theirs, 8, centred=False):.3f}",
                "-64.017",
            ]
        ],
    )
