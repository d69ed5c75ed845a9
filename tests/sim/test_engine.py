"""Whole programs on the engine's Verilog, ciphertext for ciphertext with the scheme's definition."""

import dataclasses

import numpy as np
import pytest

from hwgen.arch import SIMULATED, EngineSize, size_engine
from hwgen.rtl.engine import Engine
from hwgen.runtime.definition import evaluate
from hwgen.runtime.files import expanded
from hwgen.schedule.graph import plan
from hwgen.schedule.image import model_cycles
from hwgen.sim.engine.run import run_engine
from hwgen.sim.runner import simulate
from hwgen.tfhe import SECURE, named
from hwgen.tfhe.params import PRIME_50
from tests.sim import bench_engine_bus
from tests.sim.engine_oracle import TOY, expected_outputs, random_inputs, random_key, random_netlist, shrunk
from tests.wide_netlists import wide_netlist

NARROW = TOY, EngineSize(lanes=1, batch=3, switch_lanes=2, sum_lanes=2)
SEEDED = named("toy-2p"), EngineSize(lanes=2, batch=6, switch_lanes=24, sum_lanes=5, cipher_units=2)
SHAPES = {
    "one lane": NARROW,
    "short ports, odd counts": (
        shrunk(named("tfhe-rs-toy"), k=2, levels=3, base_log=7, n=5),
        EngineSize(lanes=2, batch=2, switch_lanes=4, bus_bits=256, reads=2),
    ),
    "50 bits, a batch of one": (
        shrunk(named("toy", 16), modulus=PRIME_50, levels=1, base_log=23, n=3),
        EngineSize(lanes=1, batch=1, switch_lanes=8, bus_bits=512, sum_lanes=1),
    ),
    "more short words than long": (
        shrunk(named("toy", 2), n=70, levels=1, ks_levels=1),
        EngineSize(lanes=8, batch=5, switch_lanes=16, bus_bits=1024, family="xilinx"),
    ),
    "two primes, seeded": SEEDED,
    "three primes, two blocks of columns, the fast cipher": (
        shrunk(named("toy-3p"), k=2, n=25),
        EngineSize(lanes=1, batch=4, switch_lanes=24, bus_bits=512, sum_lanes=2, cipher_units=5),
    ),
    "four lanes, rows of two cipher blocks": (
        shrunk(named("toy-wide"), n=48, ks_levels=2, ks_base_log=3, degree=64),
        EngineSize(
            lanes=4, batch=13, switch_lanes=48, bus_bits=128, family="xilinx", sum_lanes=9, cipher_units=2
        ),
    ),
    "three primes, keys read whole": (
        named("toy-3p"),
        EngineSize(lanes=2, batch=1, switch_lanes=2, bus_bits=128),
    ),
}


def check(params, size, gates, vectors, resources=SIMULATED):
    netlist, key = random_netlist(params, gates), random_key(params)
    inputs = random_inputs(params, netlist, vectors)
    run = run_engine(netlist, params, size, key, inputs, resources=resources)
    assert np.array_equal(run.outputs, expected_outputs(netlist, key, inputs))
    assert run.counters.busy == gates * vectors * params.n * (params.k + 1) * params.degree // size.lanes
    return run.counters.cycles / model_cycles(
        netlist, plan(netlist, vectors, size.batch), params, size, resources
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_of_engine_gives_the_definitions_bits(shape):
    print("MODEL", 1 / check(*SHAPES[shape], gates=5, vectors=3))


@pytest.mark.parametrize("shape", [shape for shape, (_, size) in SHAPES.items() if size.sum_lanes])
def test_wide_sums_and_test_polynomials_give_the_definitions_bits(shape):
    params, size = SHAPES[shape]
    netlist, key, vectors = wide_netlist(params.slots), random_key(params), min(size.batch, 4)
    inputs = random_inputs(params, netlist, vectors)
    run = run_engine(netlist, params, size, key, inputs)
    assert np.array_equal(run.outputs, [evaluate(netlist, expanded(key), vector) for vector in inputs])
    predicted = model_cycles(netlist, plan(netlist, vectors, size.batch), params, size, SIMULATED)
    print("MODEL", predicted / run.counters.cycles)


def test_a_program_of_no_gates():
    check(*NARROW, gates=0, vectors=2)


def test_a_slow_memory_changes_only_the_time():
    slow = dataclasses.replace(SIMULATED, bandwidth=2e8, latency=70, bus_bits=64)
    assert check(*NARROW, gates=8, vectors=2, resources=slow) == pytest.approx(1, abs=0.1)


def test_waves_and_verilog_are_left_but_no_key(tmp_path):
    params, size = NARROW
    netlist = random_netlist(params, 0)
    run_engine(netlist, params, size, random_key(params), random_inputs(params, netlist, 1), tmp_path, True)
    assert {path.name for path in tmp_path.iterdir()} == {
        "dump.vcd",
        "hwgen_engine.v",
        "results.xml",
        "settings.json",
    }


def test_stalls_resets_errors_and_bad_instructions():
    engine = Engine(bench_engine_bus.PARAMS, bench_engine_bus.SIZE)
    assert simulate(engine, bench_engine_bus.__name__) == 5


@pytest.mark.slow
@pytest.mark.parametrize("params", [*SECURE, named("tfhe-rs")], ids=lambda params: params.name)
def test_the_words_digits_and_degree_of_every_named_set(params):
    few = shrunk(params, n=2)
    check(few, dataclasses.replace(size_engine(few), batch=2), gates=2, vectors=1)
