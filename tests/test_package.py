"""hwgen as a stranger gets it: installed outside the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.tree import DecisionTreeClassifier

from hwgen import tools

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def call(*words, cwd):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sources():
    return [
        path.relative_to(ROOT)
        for package in ("hwgen", "sim", "boards")
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    ]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, as setuptools reuses what an earlier build left in the tree."""
    copy = tmp_path_factory.mktemp("wheel")
    for package in ("hwgen", "sim", "boards"):
        shutil.copytree(
            ROOT / package, copy / package, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    call(UV, "build", "--wheel", "--python", sys.executable, cwd=copy)
    return next(copy.glob("dist/*.whl"))


def install(requirement, folder):
    folder.mkdir()
    call(UV, "venv", "--python", sys.executable, "env", cwd=folder)
    pins = ROOT / "constraints.txt"
    shutil.copy(pins, folder)
    call(UV, "pip", "install", "--python", "env/bin/python", "-c", pins.name, requirement, cwd=folder)
    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
    return lambda command: call(folder / "env/bin/hwgen", *command.split(), cwd=folder)


def does_its_main_job(hwgen, folder):
    rows = np.random.default_rng(0).normal(size=(40, 2)).astype(np.float32)
    tree = DecisionTreeClassifier(max_depth=1).fit(rows, (rows[:, 1] > 0.3).astype(int))
    (folder / "tree.onnx").write_bytes(to_onnx(tree, rows[:1]).SerializeToString())
    (folder / "rows.csv").write_text("a,b\n0.5,1.5\n0.5,-1.5\n")
    printed = json.loads(hwgen("run tree.onnx --inputs rows.csv --backend cpu --params toy --json"))
    assert [vector["outputs"][0] for vector in printed["vectors"]] == [[1], [0]]

    hwgen("compile threshold.mlir -o out --params toy")
    printed = json.loads(hwgen("run out --inputs threshold.json --backend rtl --json"))
    assert [vector["outputs"] for vector in printed["vectors"]] == [[[1]], [[0]]]
    hwgen("export out --what engine -o verilog")
    assert "module hwgen_engine" in (folder / "verilog/hwgen_engine.v").read_text()
    call(tools.CXX.require(), "-x", "c", "-fsyntax-only", "verilog/driver/hwgen_driver.c", cwd=folder)


def test_the_wheel_holds_every_source_and_nothing_else(wheel):
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert held == {str(path if path.parts[0] == "hwgen" else "hwgen" / path) for path in sources()}


def test_the_wheel_does_its_main_job(wheel, tmp_path):
    folder = tmp_path / "a new user"
    does_its_main_job(install(wheel, folder), folder)


@pytest.mark.slow
def test_an_install_from_git_reaches_a_bitstream(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path / "a new user"
    hwgen = install(f"git+{ROOT.as_uri()}", folder)
    does_its_main_job(hwgen, folder)
    hwgen("ntt --degree 16 --modulus 97 --butterflies 1 -o ntt")
    hwgen("synth ntt --board icebreaker")
    # Every iCE40 bitstream opens with this synchronisation word.
    assert bytes.fromhex("7eaa997e") in (folder / "ntt/icebreaker/hwgen.bin").read_bytes()[:256]
