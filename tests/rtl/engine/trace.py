"""The pytest side of bench_trace."""

import json
import tempfile
from pathlib import Path

import numpy as np

from hwgen.sim.runner import simulate


def trace(block, cycles, outputs, **inputs):
    """Each output in every cycle. An input keeps the last value of its list."""
    tables = {name: [int(value) for value in values] for name, values in inputs.items()}
    with tempfile.TemporaryDirectory() as folder:
        settings = {"cycles": cycles, "inputs": tables, "outputs": list(outputs)}
        assert simulate(block, "tests.rtl.engine.bench_trace", settings=settings, workdir=Path(folder)) == 1
        seen = json.loads(Path(folder, "seen.json").read_text())
    return {name: np.array(values) for name, values in seen.items()}


def at(cycle, values):
    """`values` from this cycle on, and zero before and after."""
    return [0] * cycle + list(values) + [0]


def frames(polynomials, lanes):
    """`[cycle, lane]` for polynomials back to back, in the order of the accumulators."""
    wide = max(lanes, 2)
    return polynomials.reshape(len(polynomials), wide, -1).swapaxes(1, 2).reshape(-1, lanes)


def residues(modulus, *shape):
    rng = np.random.default_rng(shape)
    corners = rng.choice([0, 1, modulus // 2, modulus - 1], size=shape)
    return np.where(rng.random(shape) < 0.3, corners, rng.integers(modulus, size=shape))
