"""A program with a wide sum, on every kind of ciphertext that may reach it."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

from hwgen import api, tfhe
from hwgen.flow.folder.build import Interface
from hwgen.ir.values import to_bits
from hwgen.runtime import files

COUNT = 24
TENSOR = f"tensor<{COUNT}xi4>"
OPTIONS = api.Options(params="toy-wide", slots=16, board="cpu")
RNG = np.random.default_rng(0)
WEIGHTS, OTHER_WEIGHTS = RNG.integers(-127, 128, (2, 2, COUNT))
# The first two drive the sum to its ends.
SECRETS = np.vstack(
    [np.where(WEIGHTS[0] > 0, 7, -8), np.where(WEIGHTS[0] > 0, -8, 7), RNG.integers(-8, 8, COUNT)]
)
PLAIN = RNG.integers(-8, 8, COUNT)


def compile_sum(weights, folder):
    lines = ["%s0 = arith.constant 5 : i32"]
    for term, ((argument, place), weight) in enumerate(np.ndenumerate(weights)):
        lines += [
            f"%i{term} = arith.constant {place} : index",
            f"%x{term} = tensor.extract %{'ab'[argument]}[%i{term}] : {TENSOR}",
            f"%e{term} = arith.extsi %x{term} : i4 to i32",
            f"%w{term} = arith.constant {weight} : i32",
            f"%p{term} = arith.muli %e{term}, %w{term} : i32",
            f"%s{term + 1} = arith.addi %s{term}, %p{term} : i32",
        ]
    head = f"func.func @main(%a: {TENSOR} {{secret.secret}}, %b: {TENSOR}) -> i32 {{"
    Path("sum.mlir").write_text("\n".join([head, *lines, f"return %s{weights.size} : i32", "}"]))
    api.compile("sum.mlir", folder, OPTIONS)


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    root = tmp_path_factory.mktemp("wide")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        compile_sum(WEIGHTS, "sum")
        api.keygen("sum", "keys")
        api.encrypt("sum", "keys/secret.key", [[row] for row in SECRETS], "in")
    return root


@pytest.fixture(autouse=True)
def here(deployed, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(deployed, tmp_path / "copy"))


def assert_sums(folder, ciphertexts, weights=WEIGHTS, secrets=SECRETS):
    api.evaluate(folder, "keys/eval.key", ciphertexts, "out", plain=[[PLAIN]])
    found = [result.outputs[0] for result in api.decrypt(folder, "keys/secret.key", "out")]
    assert found == (5 + secrets @ weights[0] + PLAIN @ weights[1]).tolist()


def test_fresh_ladders_and_plain_ones_need_no_compiler():
    assert set(Interface.open(Path("sum")).ladders) == {"arg0", "arg1"}
    Path("sum/words.bin").unlink()
    assert_sums("sum", "in")


def test_other_weights_take_the_same_ciphertexts():
    compile_sum(OTHER_WEIGHTS // 16, "other")
    assert_sums("other", "in", OTHER_WEIGHTS // 16)


def test_ordinary_bits_are_widened():
    interface = Interface.open(Path("sum"))
    secret = files.read_secret_key(Path("keys/secret.key"), interface.params)
    sealed = files.read_ciphertexts(Path("in"), secret.params, secret.identity)
    bits = tfhe.encrypt(secret, [to_bits(sealed.layout.outputs, [row]) for row in SECRETS])
    files.write_ciphertexts(Path("bits"), dataclasses.replace(sealed, words=bits, ladders={}, binding=False))
    assert_sums("sum", "bits")


def test_another_programs_results_are_widened():
    body = f"%y = arith.addi %x, %x : {TENSOR}\nreturn %y : {TENSOR}"
    Path("double.mlir").write_text(f"func.func @main(%x: {TENSOR}) -> {TENSOR} {{\n{body}\n}}")
    api.compile("double.mlir", "double", OPTIONS)
    api.encrypt("double", "keys/secret.key", [[row // 2] for row in SECRETS], "halves")
    api.evaluate("double", "keys/eval.key", "halves", "doubled")
    assert_sums("sum", "doubled", secrets=SECRETS // 2 * 2)
