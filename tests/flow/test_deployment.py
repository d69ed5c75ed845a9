import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from hwgen.errors import HwgenError
from hwgen.flow import chaining
from hwgen.flow.folder.build import Build
from hwgen.flow.options import Options
from hwgen.flow.verbs.client import decrypt, encrypt, keygen
from hwgen.flow.verbs.compile import compile_program
from hwgen.flow.verbs.server import evaluate
from hwgen.ir import netlist_eval

PROGRAMS = {
    "divide": """func.func @main(%a: i4 {secret.secret}, %b: i4 {secret.secret}) -> (i4, i4) {
      %q = arith.divui %a, %b : i4
      return %q, %q : i4, i4
    }""",
    "add": """func.func @main(%a: i4, %b: i4) -> i4 {
      %s = arith.addi %a, %b : i4
      return %s : i4
    }""",
}


def toy(slots=8):
    return Options(params="toy", slots=slots, debug_assertions=True)


@pytest.fixture(scope="module")
def deployed(tmp_path_factory, examples):
    root = tmp_path_factory.mktemp("deployed")
    for name, text in PROGRAMS.items():
        (root / f"{name}.mlir").write_text(text)
        compile_program(root / f"{name}.mlir", root / name, toy())
    compile_program(examples / "distance.mlir", root / "distance", toy())
    compile_program(root / "add.mlir", root / "add4", toy(4))
    keygen(root / "add", root / "keys")
    keygen(root / "add", root / "other")
    encrypt(root / "add", root / "keys/secret.key", [[2, 3]], root / "in")
    evaluate(root / "add", root / "keys/eval.key", root / "in", root / "out")
    return root


@pytest.fixture
def here(deployed, tmp_path, monkeypatch):
    shutil.copytree(deployed, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    return tmp_path / "copy"


def test_client_and_server_in_their_own_folders_and_processes(deployed, tmp_path):
    client, server = tmp_path / "client side", tmp_path / "server side"
    shutil.copytree(deployed / "distance", server / "model")
    shutil.copytree(server / "model/client", client / "model")

    def hwgen(folder, command):
        words = [sys.executable, "-m", "hwgen", *command.split()]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "INSECURE" in done.stderr
        return done.stdout

    np.save(client / "points.npy", [[1, 2, 3, 4], [-128, 127, 0, 0]])
    np.save(server / "site.npy", [4, 3, 2, 1])
    hwgen(client, "keygen model -o keys")
    hwgen(client, "encrypt model --key keys/secret.key --inputs points.npy -o in")
    shutil.copy(client / "keys/eval.key", server)
    shutil.copy(client / "in", server)
    hwgen(server, "evaluate model --key eval.key in -o out --inputs site.npy")
    shutil.copy(server / "out", client)
    printed = hwgen(client, "decrypt model --key keys/secret.key out --json")

    assert json.loads(printed) == {"vectors": [{"outputs": [8]}, {"outputs": [259]}]}
    assert (client / "keys/secret.key").stat().st_mode & 0o777 == 0o600
    assert [path.name for path in (client / "model").iterdir()] == ["interface.bin"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("keygen add -o keys", "already a secret key"),
        ("keygen add -o add/client", "inside a build folder"),
        ("encrypt add --key keys/secret.key --inputs in.json -o keys/secret.key", "would be overwritten"),
        ("encrypt add --key keys/eval.key --inputs in.json -o x", "expected an hwgen secret-key"),
        ("evaluate add --key keys/eval.key in -o keys/eval.key", "would be overwritten"),
        ("evaluate add --key keys/secret.key in -o x", "expected an hwgen evaluation-key"),
        ("evaluate add --key other/eval.key in -o x", "encrypted under key"),
        ("evaluate add4 --key keys/eval.key in -o x", "compiled for toy (4 slots"),
        ("evaluate add --key keys/eval.key out -o x", "hold (i4), and the program takes (i4, i4)"),
        ("evaluate add/client --key keys/eval.key in -o x", "only the client's part"),
        ("decrypt add --key other/secret.key out", "encrypted under key"),
        ("decrypt add --key keys/secret.key in", "inputs, not results"),
        ("decrypt distance --key keys/secret.key out", "the program gives (i16)"),
        ("decrypt add --key keys/secret.key in.json", "not an hwgen ciphertexts file"),
    ],
)
def test_mix_ups_are_refused_and_change_nothing(hwgen, here, command, words):
    (here / "in.json").write_text('{"vectors": [{"inputs": [1, 2]}]}')
    before = {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}
    status, _, err = hwgen(*command.split())
    assert status == 1
    assert words in err
    assert {path: path.read_bytes() for path in here.rglob("*") if path.is_file()} == before


def test_force_replaces_a_key(here):
    before = (here / "keys/secret.key").read_bytes()
    keygen("add", "keys", force=True)
    assert (here / "keys/secret.key").read_bytes() != before


def test_plain_arguments_must_be_given_once_or_for_each_vector(here):
    encrypt("distance", "keys/secret.key", [[[1, 2, 3, 4]]] * 3, "points")
    with pytest.raises(HwgenError, match=r"plain arguments \(arg1: 4xi8\)"):
        evaluate("distance", "keys/eval.key", "points", "x")
    with pytest.raises(HwgenError, match="3 encrypted vectors and 2 plain"):
        evaluate("distance", "keys/eval.key", "points", "x", plain=[[[0] * 4]] * 2)


def test_results_feed_another_program_with_their_assertions(here):
    def chain(a, b):
        encrypt("divide", "keys/secret.key", [[a, b]], "operands")
        evaluate("divide", "keys/eval.key", "operands", "quotients")
        evaluate("add", "keys/eval.key", "quotients", "sum")
        return decrypt("add", "keys/secret.key", "sum")[0].outputs

    assert chain(7, 2) == [6]
    with pytest.raises(HwgenError, match=r"divide\.mlir:2:\d+: assertion failed in vector 0"):
        chain(7, 0)


def test_several_files_give_the_arguments_in_order(here):
    evaluate("add", "keys/eval.key", ["out", "out"], "twice")
    assert decrypt("add", "keys/secret.key", "twice")[0].outputs == [10 - 16]


def test_inputs_that_are_too_noisy_are_refreshed(here):
    from hwgen.progress import SILENT

    build = Build.open(here / "distance")
    netlist, _ = chaining.for_inputs(build, [build.params.max_norm], SILENT)
    assert netlist.rotations == build.netlist.rotations + 32
    bits = np.random.default_rng(0).integers(0, 2, (50, 64), np.uint8)
    assert np.array_equal(netlist_eval.evaluate(netlist, bits), netlist_eval.evaluate(build.netlist, bits))
