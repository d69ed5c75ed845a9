"""`hwgen run --backend rtl`: planted faults must fail it, and the secure engine must pass it."""

import dataclasses
import json

import numpy as np
import pytest

from bench.engine import full_adders, simulated
from hwgen.arch import SIMULATED, CycleModel, size_engine, transform
from hwgen.rtl.engine import digits
from hwgen.runtime.files import expanded
from hwgen.sim.engine import run as engine
from hwgen.tfhe import named


@pytest.fixture
def run_toy(hwgen, examples):
    # The Verilog is remembered by parameters and size, which a planted fault leaves as they were.
    engine.engine_verilog.cache_clear()
    program, inputs = examples / "threshold.mlir", examples / "threshold.json"
    yield lambda: hwgen(
        "run", program, "--inputs", inputs, "--backend", "rtl", "--params", "toy", "--limit", 1
    )
    engine.engine_verilog.cache_clear()


def wrong_twiddle(monkeypatch):
    def steps(*arguments, inverse):
        found = transform.steps(*arguments, inverse=inverse)
        if not inverse:
            found[-1].twiddles[0, 7] ^= 1
        return found

    monkeypatch.setattr("hwgen.rtl.engine.transform.steps", steps)


def truncated_digits(monkeypatch):
    """The half of the last place, which rounds, is left out of the bias."""
    bias = digits.digit_bias
    monkeypatch.setattr(digits, "digit_bias", lambda *shape: bias(*shape) & bias(*shape) - 1)


def wrong_key_word(part):
    def plant(monkeypatch):
        run_engine = engine.run_engine

        def with_a_bit_turned(netlist, params, size, key, *rest, **options):
            words = getattr(key := expanded(key), part).copy()
            # The key switch's low bits are rounded away, so there the fault is in a high one.
            words[(1,) * words.ndim] ^= 1 if part == "rotation" else 1 << (params.ks_bits - 5)
            return run_engine(
                netlist, params, size, dataclasses.replace(key, **{part: words}), *rest, **options
            )

        monkeypatch.setattr(engine, "run_engine", with_a_bit_turned)

    return plant


FAULTS = {
    "twiddle": wrong_twiddle,
    "rounding": truncated_digits,
    "rotation key": wrong_key_word("rotation"),
    "switch key": wrong_key_word("switch"),
}


def test_the_run_passes_with_no_fault(run_toy):
    outcome = run_toy()
    assert outcome.status == 0 and "equal the reference's" in outcome.err


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_fails_the_run(run_toy, monkeypatch, fault):
    FAULTS[fault](monkeypatch)
    outcome = run_toy()
    assert outcome.status == 1 and "differ from the reference's" in outcome.err


@pytest.mark.slow
def test_add8_at_the_secure_parameters(hwgen, corpus):
    program, vectors = (corpus / "benchmarks" / f"add8.{suffix}" for suffix in ("mlir", "json"))
    flags = ["--backend", "rtl", "--slots", 4, "--limit", 1, "--json"]
    outcome = hwgen("run", program, "--inputs", vectors, *flags)
    assert "on 22 multipliers" in outcome.err
    assert outcome.status == 0 and "insecure" not in outcome.err.lower()
    wanted = json.loads(vectors.read_text())["vectors"][0]["outputs"]
    assert np.array_equal(json.loads(outcome.out)["vectors"][0]["outputs"], wanted)


@pytest.mark.slow
def test_one_full_batch_keeps_the_multipliers_busy():
    params = named("slots4")
    size = size_engine(params)
    counters, predicted = simulated(full_adders(4, 1), size.batch, params, size, SIMULATED)
    assert size.multipliers(params) >= 16
    assert counters.utilisation(params, size) > 0.5
    assert predicted == pytest.approx(counters.cycles, rel=0.05)


@pytest.mark.slow
def test_a_wide_engine_is_busy_and_as_modelled():
    params = named("slots4")
    size = size_engine(params, multipliers=172)
    counters, _ = simulated(full_adders(4, 1), 3 * size.batch, params, size, SIMULATED)
    cycles = counters.period / size.batch
    assert size.multipliers(params) >= 120
    assert params.products / size.multipliers(params) / cycles >= 0.85
    assert CycleModel(params, size, SIMULATED).gate_cycles() == pytest.approx(cycles, rel=0.05)
