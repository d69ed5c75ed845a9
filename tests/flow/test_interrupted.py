"""Every command that writes is stopped at each write, rename and sync in turn."""

import importlib
import itertools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

from hwgen import api, tfhe
from hwgen.ir import container
from hwgen.runtime import memory_image
from tests.export.test_asic import CELLS
from tests.flow.faults import FAULTS, UNREACHED, stopped
from tests.tfhe_rs import fixture

PROGRAM = "func.func @main(%a: i4, %b: i4) -> i4 {{\n %r = arith.{} %a, %b : i4\n return %r : i4\n}}\n"
TOY = "--params toy --slots 4"
KEYGEN = "keygen ../add -o out --force"
ENCRYPT = "encrypt ../add --key ../keys/secret.key --inputs ../{}.json -o out/file"
EVALUATE = "evaluate ../{} --key ../keys/eval.key ../in -o out/file --threads 1"
IMPORT = "import ../foreign --key ../foreign.key ../{} -o out/file --what {}"
IMAGE = "image ../{} --key ../keys/eval.key ../in -o out/file"
QUANTIZE = "quantize ../float.onnx --calibrate ../rows.npy --bits {} -o out/file.onnx"
QUANTISER = [
    f"hwgen.tosa_to_arith.onnx.quantiser.{name}" for name in ("rewrite.quantise", "runtime.likeness")
]
NTT = "ntt --degree 16 --modulus {} --butterflies 1 --no-products -o out"
TOOLS = ["prepare", "synthesise", "place_and_route", "pack"]

# For each: the command that made the old output, the one that is stopped, and slow steps to do only once.
COMMANDS = {
    "keygen": (KEYGEN, KEYGEN, []),
    "encrypt": (ENCRYPT.format("one"), ENCRYPT.format("two"), []),
    "evaluate": (EVALUATE.format("sub"), EVALUATE.format("add"), []),
    "compile": (
        f"compile ../sub.mlir -o out --draw {TOY}",
        f"compile ../add.mlir -o out {TOY}",
        ["hwgen.flow.reading.read", "hwgen.flow.mapping.map_program", "hwgen.flow.verbs.compile.describe"],
    ),
    "export": (
        "export ../sub --what gates -o out",
        "export ../add --what circuit -o out",
        ["hwgen.flow.verbs.export._package"],
    ),
    "image": (IMAGE.format("sub"), IMAGE.format("add"), []),
    "collect": (None, "collect ../image ../read.back -o out/file", []),
    "quantize": (
        QUANTIZE.format(3),
        QUANTIZE.format(4),
        [*QUANTISER, "hwgen.flow.reading.read", "hwgen.flow.mapping.map_program"],
    ),
    "import key": (None, "import ../foreign ../server.bin -o out/file --what key", []),
    "import inputs": (None, IMPORT.format("inputs.bin", "inputs"), []),
    "import results": (None, IMPORT.format("foreign.out", "results"), []),
    "ntt": (NTT.format(193), NTT.format(97), ["hwgen.flow.poly.core.ntt_package"]),
    "synth": (
        NTT.format(97),
        "synth out --board icebreaker",
        [f"hwgen.flow.verbs.synth.{name}" for name in TOOLS],
    ),
    "asic": (
        "export ../add --what circuit -o out",
        f"asic out --liberty {CELLS}",
        ["hwgen.flow.verbs.asic._synthesise", "hwgen.flow.verbs.asic._time"],
    ),
}
QUICK = ("encrypt", "evaluate")


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    root, foreign = tmp_path_factory.mktemp("given"), "tfhe-rs-toy"
    for name in ("add", "sub"):
        (root / f"{name}.mlir").write_text(PROGRAM.format(f"{name}i"))
        api.compile(root / f"{name}.mlir", root / name, api.Options(params="toy", slots=4))
    (root / "one.json").write_text('{"vectors": [{"inputs": [1, 2]}]}')
    (root / "two.json").write_text('{"vectors": [{"inputs": [3, 4]}]}')
    api.keygen(root / "add", root / "keys")
    api.encrypt(root / "add", root / "keys/secret.key", [[2, 3]], root / "in")
    api.image(root / "add", root / "keys/eval.key", root / "in", root / "image")
    with container.reading(root / "image", memory_image.FORMAT) as contents:
        (root / "read.back").write_bytes(bytes(int(contents.arrays["fields"][-1])))
    np.save(root / "rows.npy", rows := np.random.default_rng(0).normal(size=(30, 1, 3)).astype(np.float32))
    model = LogisticRegression().fit(rows[:, 0], (rows[:, 0, 0] > 0).astype(int))
    (root / "float.onnx").write_bytes(to_onnx(model, rows[0]).SerializeToString())
    shutil.copytree(fixture(foreign), root, dirs_exist_ok=True)
    build, key = root / "foreign", root / "foreign.key"
    api.compile(root / "add.mlir", build, api.Options(params=foreign))
    api.import_tfhe_rs(build, root / "server.bin", key, what="key")
    api.import_tfhe_rs(build, root / "inputs.bin", root / "foreign.in", what="inputs", key=key)
    api.evaluate(build, key, root / "foreign.in", root / "foreign.out")
    return root


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def remember(monkeypatch, dotted):
    module, _, name = dotted.rpartition(".")
    function, answers = getattr(importlib.import_module(module), name), []

    def once(*arguments, **options):
        scratch = [each for each in arguments if isinstance(each, Path) and each.name.startswith("hwgen-")]
        answers[:] = answers or [function(*arguments, **options), *map(tree, scratch)]
        for folder, files in zip(scratch, answers[1:], strict=True):
            for path, data in files.items():
                (folder / path).write_bytes(data)
        return answers[0]

    monkeypatch.setattr(dotted, once)


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in COMMANDS]
)
def test_a_stop_leaves_the_old_output_or_the_new(given, hwgen, monkeypatch, name):
    earlier, command, slow_steps = COMMANDS[name]
    if name == "asic" and not CELLS.exists():
        pytest.skip("qflow-tech-osu018 is not installed")
    work, saved, out = given / f"{name} work", given / f"{name} saved", Path("out")
    work.mkdir()
    monkeypatch.chdir(work)
    # Keys and fresh ciphertexts are then the same in every run, so that a new output can be told.
    entropy = tfhe.Stream.__init__
    monkeypatch.setattr(tfhe.Stream, "__init__", lambda self, *a: entropy(self, *(a or [bytes([turn]) * 32])))
    monkeypatch.setattr(os, "fsync", lambda _: None)
    turn = 0
    assert not earlier or hwgen(*earlier.split()).status == 0
    for mine in ("notes.txt", "tb/mine.v", "netlists/mine.v", "client/mine.txt"):
        (out / mine).parent.mkdir(parents=True, exist_ok=True)
        (out / mine).write_text("mine")
    shutil.copytree(out, saved)
    for step in slow_steps:
        remember(monkeypatch, step)
    turn = 1
    assert hwgen(*command.split()).status == 0
    old, new = tree(saved), tree(out)
    assert old != new and list(new.values()).count(b"mine") == 4

    for fault in FAULTS:
        outcomes = set()
        for point in itertools.count():
            shutil.rmtree(out)
            shutil.copytree(saved, out)
            if (status := stopped(command.split(), work, fault, point)) == UNREACHED:
                break
            left = {path: data for path, data in tree(out).items() if ".part/" not in path}
            assert left == new if status == 0 else left in (old, new), (fault, point)
            outcomes.add(left == new)
            assert hwgen(*command.split()).status == 0, (fault, point)
            assert tree(out) == new and not list(work.rglob("*.part")), (fault, point)
        assert outcomes == {False, True}, fault
