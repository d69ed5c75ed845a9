"""Whole programs on the engine's Verilog, ciphertext for ciphertext with the scheme's definition."""

import dataclasses

import numpy as np
import pytest

from hwgen.arch import SIMULATED, EngineSize
from hwgen.arch.sizing import with_lanes
from hwgen.ir.netlist import Sums
from hwgen.rtl.engine import Engine
from hwgen.runtime.definition import evaluate
from hwgen.runtime.files import expanded
from hwgen.schedule.graph import plan
from hwgen.schedule.image import model_cycles
from hwgen.sim.engine.run import run_engine
from hwgen.sim.runner import simulate
from hwgen.tfhe import SECURE, TORUS, named
from hwgen.tfhe.params import PRIME_50
from tests.sim.engine_oracle import (
    BUS_ENGINES,
    TOY,
    expected_outputs,
    random_inputs,
    random_key,
    random_netlist,
    shrunk,
    with_large_weights,
)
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


QUICK = (
    "one lane",
    "short ports, odd counts",
    "50 bits, a batch of one",
    "more short words than long",
    "two primes, seeded",
)
SLOW_MEMORY = dataclasses.replace(SIMULATED, bandwidth=2e8, latency=70, bus_bits=64)


def shapes(names):
    return [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in names]


def run_against(expected, netlist, params, size, vectors, resources=SIMULATED, stall=0):
    """The run's cycles, over the model's."""
    key, inputs = random_key(params), random_inputs(params, netlist, vectors)
    run = run_engine(netlist, params, size, key, inputs, resources=resources, stall=stall)
    assert np.array_equal(run.outputs, expected(netlist, expanded(key), inputs))
    assert (
        run.counters.busy
        == netlist.rotations * vectors * params.n * (params.k + 1) * params.degree // size.lanes
    )
    return run.counters.cycles / model_cycles(
        netlist, plan(netlist, vectors, size.batch), params, size, resources
    )


def check(params, size, gates, vectors, **memory):
    return run_against(expected_outputs, random_netlist(params, gates), params, size, vectors, **memory)


def check_wide(params, size, vectors, **memory):
    def expected(netlist, key, inputs):
        return [evaluate(netlist, key, vector) for vector in inputs]

    return run_against(expected, wide_netlist(params.slots), params, size, vectors, **memory)


@pytest.mark.parametrize("shape", shapes(SHAPES))
def test_any_shape_of_engine_gives_the_definitions_bits(shape):
    check(*SHAPES[shape], gates=5, vectors=3, stall=0.4)


@pytest.mark.parametrize("shape", shapes(name for name, (_, size) in SHAPES.items() if size.sum_lanes))
def test_wide_sums_and_test_polynomials_give_the_definitions_bits(shape):
    params, size = SHAPES[shape]
    check_wide(params, size, min(size.batch, 4), stall=0.4)


@pytest.mark.parametrize("engine", [NARROW, SEEDED], ids=["prime", "torus"])
@pytest.mark.parametrize("terms", [15, 16, 17])
def test_the_largest_weights_in_lists_that_end_about_a_chunks_end(engine, terms):
    netlist = random_netlist(engine[0], gates=1, inputs=terms)
    signs = np.where(np.arange(terms) % 5, -1, 1).astype(np.int8)
    gates = Sums(np.array([0, terms]), np.arange(terms, dtype=np.int32), signs, netlist.gates.offset)
    run_against(
        expected_outputs, with_large_weights(dataclasses.replace(netlist, gates=gates)), *engine, vectors=1
    )


def test_the_model_knows_the_cipher_and_the_batch_summer():
    assert check_wide(*SEEDED, vectors=3, resources=SLOW_MEMORY) == pytest.approx(1, abs=0.05)


def test_a_program_of_no_gates():
    check(*NARROW, gates=0, vectors=2)


def test_a_slow_memory_changes_only_the_time():
    assert check(*NARROW, gates=8, vectors=2, resources=SLOW_MEMORY) == pytest.approx(1, abs=0.1)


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
    assert simulate(Engine(*BUS_ENGINES["prime"]), "tests.sim.bench_engine_bus", settings="prime") == 5


@pytest.mark.slow
def test_resets_and_aborts_with_the_cipher_and_the_batch_summer_at_work():
    engine = Engine(*BUS_ENGINES["torus"])
    assert simulate(engine, "tests.sim.bench_engine_bus", settings="torus", only="reset|aborts|bad") == 3


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({params.name for params in (*SECURE, *TORUS)} | {"tfhe-rs"}))
def test_the_words_digits_and_degree_of_every_named_set(name):
    few = shrunk(named(name), n=2)
    size = with_lanes(few, SIMULATED, 1 + few.torus, 2, cipher_units=2 * few.torus)
    check(few, size, gates=2, vectors=1, stall=0.4)
