from concurrent.futures import Future

import numpy as np
import pytest

from hwgen import tfhe
from hwgen.ir.values import from_bits, to_bits
from hwgen.runtime import checkpoint, definition
from hwgen.runtime.blocks import matrix_product
from hwgen.runtime.cpu import run_cpu
from hwgen.runtime.executor import Pool, execute
from hwgen.runtime.inputs import encrypted as encrypted_wires
from hwgen.runtime.tasks import perform
from hwgen.tfhe.evaluator import Evaluator
from tests.netlists import adder_chain
from tests.wide_netlists import expected, wide_netlist

PARAMS = tfhe.named("toy", 4)
PAIRS = [(a * 37 % 64, a * 11 % 64) for a in range(40)]


@pytest.fixture(scope="module")
def keys():
    secret, public = tfhe.keygen(PARAMS, tfhe.Stream(bytes(32)))
    return secret, Evaluator(public.expand())


def encrypted(secret, netlist, pairs):
    return tfhe.encrypt(secret, [to_bits(netlist.signature.inputs, pair) for pair in pairs]).expand()


def counting_pool(evaluator, performed, fail_after=None):
    def submit(task):
        if len(performed) == fail_after:
            raise KeyboardInterrupt
        performed.append(len(task.sums))
        future = Future()
        future.set_result(perform(evaluator, task))
        return future

    return Pool(2, submit)


@pytest.mark.parametrize("repeats", [0, 3])
def test_any_number_of_threads_gives_the_same_right_bits(keys, repeats):
    secret, evaluator = keys
    netlist = adder_chain(6, repeats)
    inputs = encrypted(secret, netlist, PAIRS)
    outputs = run_cpu(netlist, evaluator, inputs, len(inputs), threads=3)
    sums = [from_bits(netlist.signature.outputs, bits)[0] for bits in tfhe.decrypt(secret, outputs)]
    assert sums == [(a + repeats * b) % 64 for a, b in PAIRS]
    assert np.array_equal(outputs, run_cpu(netlist, evaluator, inputs, len(inputs), threads=1))


@pytest.mark.parametrize(("toy", "slots"), [("toy", 4), ("toy-wide", 8), ("toy-wide", 16)])
def test_wide_sums_give_the_reference_bits_and_the_right_ones(toy, slots):
    secret, seeded = tfhe.keygen(tfhe.named(toy, slots), tfhe.Stream(bytes(32)))
    key, netlist = seeded.expand(), wide_netlist(slots)
    bits = np.random.default_rng(0).integers(0, 2, (40, 13), np.uint8)
    inputs = [encrypted_wires(secret, netlist, row) for row in bits]
    outputs = run_cpu(netlist, Evaluator(key), inputs, len(inputs), threads=2)
    assert tfhe.decrypt(secret, outputs).tolist() == [expected(slots, row) for row in bits]
    assert np.array_equal(outputs[-1], definition.evaluate(netlist, key, inputs[-1]))


@pytest.mark.parametrize("name", ["slots16-wide", "torus16-wide", "torus4"])
def test_the_matrix_product_is_exact_at_its_extremes(name):
    modulus, rng = tfhe.named(name).modulus, np.random.default_rng(0)
    weights, rows = rng.integers(-64, 65, (3, 40_000), np.int8), rng.integers(0, modulus, (40_000, 3))
    weights[:2], rows[:, 0] = [[63], [-64]], modulus - 2
    exact = weights.astype(object) @ rows.astype(object) % modulus
    assert matrix_product(weights, list(rows), modulus).tolist() == exact.tolist()


def test_an_interrupted_run_resumes_where_it_was(keys, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_RUN_PER_SAVE", 0)
    secret, evaluator = keys
    netlist = adder_chain(6, 3)
    inputs = encrypted(secret, netlist, PAIRS)

    def run(job, fail_after=None):
        performed = []
        pool = counting_pool(evaluator, performed, fail_after)
        saved = checkpoint.Checkpoint(tmp_path / "resume", job)
        return execute(netlist, PARAMS, inputs, len(inputs), pool, saved), sum(performed)

    with pytest.raises(KeyboardInterrupt):
        run("one job", fail_after=30)
    resumed, rest = run("one job")
    whole, everything = run("another job")
    assert everything == 6 * 3 * len(PAIRS)
    assert 0 < rest < everything / 2
    assert np.array_equal(resumed, whole)


def test_live_ciphertexts_do_not_grow_with_the_program(keys):
    class Watcher:
        most = 0

        def load(self):
            return None

        def save_if_due(self, state):
            self.most = max(self.most, len(state.live))

    secret, evaluator = keys
    peaks = []
    for repeats in (10, 100):
        netlist, watcher = adder_chain(6, repeats), Watcher()
        execute(
            netlist, PARAMS, encrypted(secret, netlist, PAIRS[:1]), 1, counting_pool(evaluator, []), watcher
        )
        peaks.append(watcher.most)
    assert 12 <= peaks[1] <= peaks[0] + 4
