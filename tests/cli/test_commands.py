import json
import subprocess
import sys

import numpy as np
import pytest

ADD = "func.func @main(%a: i8, %b: i8) -> i8 {\n  %0 = arith.addi %a, %b : i8\n  return %0 : i8\n}\n"


@pytest.fixture
def here(tmp_path, monkeypatch):
    folder = tmp_path / "mes données"
    folder.mkdir()
    monkeypatch.chdir(folder)
    (folder / "add.mlir").write_text(ADD)
    (folder / "in.json").write_text('{"vectors": [{"inputs": [100, 100], "outputs": [-56]}]}')
    return folder


@pytest.mark.parametrize(
    ("program", "backend"),
    [(name, "clear") for name in ("threshold.mlir", "distance.mlir", "auction.v", "polymul.mlir")]
    + [("distance.mlir", "cpu")],
)
def test_the_examples_give_their_vectors(hwgen, examples, program, backend):
    inputs = (examples / program).with_suffix(".json")
    toy = ["--params", "toy"] if backend == "cpu" else []
    status, out, err = hwgen(
        "run", examples / program, "--inputs", inputs, "--backend", backend, "--json", *toy
    )
    assert status == 0, err
    expected = [{"outputs": vector["outputs"]} for vector in json.loads(inputs.read_text())["vectors"]]
    assert json.loads(out) == {"vectors": expected}
    assert ("INSECURE" in err) == bool(toy)


def test_a_build_is_secure_by_default_and_runs(hwgen, here):
    assert hwgen("compile", "add.mlir", "-o", "my build", "--draw").status == 0
    report = json.loads((here / "my build/report.json").read_text())
    assert report["security_bits"] >= 128
    assert report["log2_failure"] <= -128
    assert 0 < report["depth"] <= report["blind_rotations"] <= 16
    assert report["cycles"] > 0
    assert "-> outputs" in (here / "my build/tasks.dot").read_text()
    assert hwgen("run", "my build", "--inputs", "in.json")[:2] == (0, "vector 0: -56\n")

    (here / "my build/client/notes").write_text("mine")
    assert hwgen("compile", "add.mlir", "-o", "my build", "--params", "toy").status == 0
    assert (here / "my build/client/notes").read_text() == "mine"
    assert not (here / "my build/tasks.dot").exists()
    assert "INSECURE" in (here / "my build/report.html").read_text()


def test_a_program_too_large_for_an_engine_still_runs_on_the_cpu(hwgen, examples, here, monkeypatch):
    monkeypatch.setattr("hwgen.arch.size.ADDRESS_BITS", 10)
    status, _, errors = hwgen("compile", examples / "threshold.mlir", "-o", "large", "--params", "toy")
    assert status == 0 and "Only the CPU or a cluster can run this" in errors
    assert hwgen("run", "large", "--inputs", examples / "threshold.json", "--backend", "cpu")[0] == 0


def test_a_wrong_expectation_is_named(hwgen, here):
    (here / "in.json").write_text('{"vectors": [{"inputs": [1, 2], "outputs": [4]}]}')
    status, _, err = hwgen("run", "add.mlir", "--inputs", "in.json")
    assert status == 1
    assert "vector 0: result0 is 3, and 4 was expected" in err


def test_a_bad_program_is_quoted_and_leaves_nothing(hwgen, here):
    (here / "add.mlir").write_text(ADD.replace("%a, %b :", "%a, %c :"))
    status, _, err = hwgen("compile", "add.mlir", "-o", "out")
    assert status == 1
    assert "add.mlir:2:23: error:" in err
    assert "   2 |   %0 = arith.addi %a, %c : i8\n     |" + " " * 23 + "^" in err
    assert sorted(path.name for path in here.iterdir()) == ["add.mlir", "in.json"]


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("compile absent.mlir -o out", 1, "absent.mlir"),
        ("compile add.mlir -o in.json", 1, "not a folder"),
        ("compile add.mlir -o out --max-gates 2", 1, "--max-gates"),
        ("compile add.mlir -o out --multipliers 1", 1, "the smallest has"),
        ("compile add.mlir -o out --board ulx3s", 1, "no DRAM"),
        ("compile add.mlir -o out --board nosuch", 2, "no board"),
        ("compile add.mlir -o out --params nosuch", 2, "choose from"),
        ("compile add.mlir -o out --slots 3", 2, "invalid choice"),
        ("compile add.mlir -o out --shape 0=1x2 --shape 0=3", 2, "twice"),
        ("run add.mlir --inputs absent.json", 1, "absent.json"),
        ("run add.mlir --inputs in.json --waves", 2, "rtl"),
        ("run . --inputs in.json", 1, "not a build folder"),
        ("run . --inputs in.json --slots 4", 2, "already compiled"),
        ("keygen absent -o keys", 1, "no such folder"),
        ("evaluate . --key k in -o out --backend board", 2, "--link"),
    ],
)
def test_mistakes_get_a_message_and_their_status(hwgen, here, command, status, words):
    outcome = hwgen(*command.split())
    assert (outcome.status, outcome.out) == (status, "")
    assert words in outcome.err
    assert "internal error" not in outcome.err
    assert sorted(path.name for path in here.iterdir()) == ["add.mlir", "in.json"]


def test_a_bound_argument_leaves_the_signature(hwgen, examples, here):
    np.save("site.npy", np.array([4, 3, 2, 1], np.int8))
    np.save("points.npy", np.array([[1, 2, 3, 4], [4, 3, 2, 0]]))
    outcome = hwgen("run", examples / "distance.mlir", "--bind", "1=site.npy", "--inputs", "points.npy")
    assert outcome[:2] == (0, "vector 0: 8\nvector 1: 1\n")


def test_source_text_in_the_page_stays_text(hwgen, here):
    (here / "<b>.mlir").write_text(ADD.replace("%b : i8\n", "%b : i8 // <script>alert(1)</script>\n"))
    assert hwgen("compile", "<b>.mlir", "-o", "out").status == 0
    page = (here / "out/report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "&lt;b&gt;.mlir" in page
    assert "<script" not in page


def test_help_imports_nothing_heavy():
    code = "import sys; from hwgen.cli.arguments import parser; parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "amaranth", "torch_mlir"} & set(loaded.split())


def test_doctor_says_how_to_get_what_is_missing(hwgen, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, out, _ = hwgen("doctor")
    assert status == 0
    assert [
        line for line in out.splitlines() if line.startswith("missing") and "apt install iverilog" in line
    ]
    assert [line for line in out.splitlines() if line.startswith("found") and "torch-mlir" in line]
