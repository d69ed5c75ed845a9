"""Whole programs on three engines, whose ports stall independently."""

import dataclasses

import numpy as np
import pytest

from hwgen.arch import SIMULATED, EngineSize
from hwgen.runtime.definition import evaluate
from hwgen.runtime.files import expanded
from hwgen.schedule.graph import plan
from hwgen.schedule.image import model_cycles
from hwgen.sim.engine.run import run_engine
from hwgen.tfhe import named
from tests.sim.engine_oracle import random_inputs, random_key, random_netlist, shrunk
from tests.wide_netlists import wide_netlist

PARAMS = named("toy-2p")
SIZE = EngineSize(lanes=2, batch=3, switch_lanes=4, bus_bits=128, sum_lanes=2, engines=3)
MEMORY = dataclasses.replace(SIMULATED, bandwidth=8e8, latency=30, bus_bits=128)


def model_over_simulation(netlist, vectors, params=PARAMS, size=SIZE):
    key, inputs = random_key(params), random_inputs(params, netlist, vectors)
    run = run_engine(netlist, params, size, key, inputs, resources=MEMORY, stall=0.25)
    assert np.array_equal(run.outputs, [evaluate(netlist, expanded(key), vector) for vector in inputs])
    return (
        model_cycles(netlist, plan(netlist, vectors, size.width), params, size, MEMORY) / run.counters.cycles
    )


@pytest.mark.parametrize("vectors", [1, 7], ids=["some engines idle", "full batches"])
def test_the_definitions_bits_in_the_modelled_time(vectors):
    assert model_over_simulation(random_netlist(PARAMS, 8), vectors) == pytest.approx(1, abs=0.05)


def test_wide_sums_and_test_polynomials():
    assert model_over_simulation(wide_netlist(PARAMS.slots), 2) == pytest.approx(1, abs=0.05)


def test_a_program_of_no_gates():
    model_over_simulation(random_netlist(PARAMS, 0, outputs=1), 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("params", "size"),
    [
        (shrunk(named("tfhe-rs-toy"), n=5), EngineSize(lanes=1, batch=2, switch_lanes=2, engines=2)),
        (PARAMS, EngineSize(lanes=2, batch=4, switch_lanes=24, bus_bits=128, cipher_units=2, engines=1)),
    ],
    ids=["short ports", "one engine, seeded"],
)
def test_other_shapes(params, size):
    model_over_simulation(random_netlist(params, 5), 3, params, size)
