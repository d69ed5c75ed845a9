import json

import pytest

from hwgen import tools
from hwgen.dataflow import load
from hwgen.export.designs import circuit_package
from hwgen.export.gates import gates_verilog
from hwgen.export.package import write_package
from hwgen.export.verilog import to_verilog
from hwgen.flow.verbs.export import export
from hwgen.gates import map_graph
from hwgen.ir.limits import Limits
from hwgen.ir.values import to_bits, to_words
from hwgen.ir.vectors import vectors_from
from hwgen.progress import SILENT
from hwgen.rtl.datapath import Circuit
from hwgen.tfhe import named
from tests.export.checks import in_icarus, lint, plant, write

PROVABLE = ["add8", "add32", "cmp32", "lut8", "max8", "mul8", "mul8x8_16", "popcount32", "relu16", "sort4"]


def prove(folder, read_circuit, read_gates, small=True):
    steps = [read_circuit, read_gates, "setattr -mod -unset top", "proc", "memory", "techmap", "flatten"]
    steps += ["miter -equiv -flatten hwgen_circuit hwgen_gates miter", "hierarchy -top miter"]
    # As a BDD the miter of a small multiplier is 0 at once, where SAT alone takes minutes.
    steps += ["techmap", "opt_clean", "abc -g AND" + " -script +strash;collapse;strash;map" * small]
    tools.yosys([*steps, "sat -verify -prove trigger 0 miter"], folder)


@pytest.fixture
def both(exported, tmp_path):
    for design in ("circuit", "gates"):
        exported(design).rename(tmp_path / design)
    return tmp_path


@pytest.mark.parametrize(
    "reader",
    [
        "read_verilog gates/*.v",
        "read_json gates/netlists/hwgen_gates.json",
        "read_blif -wideports gates/netlists/hwgen_gates.blif",
        "read_verilog gates/netlists/hwgen_gates_2input.v",
        "read_json gates/netlists/hwgen_gates_2input.json",
        "read_blif -wideports gates/netlists/hwgen_gates_2input.blif",
    ],
)
def test_every_form_of_the_gates_is_proved_equal_to_the_circuit(reader, both):
    prove(both, "read_verilog circuit/*.v", reader)


def test_the_proof_fails_on_a_planted_fault(both):
    plant(both, "gates/*_rotation_2.v", r"sum = 3'd", "sum = 3'd1 + 3'd")

    with pytest.raises(tools.ToolError, match="proof did fail"):
        prove(both, "read_verilog circuit/*.v", "read_verilog gates/*.v")


def test_the_json_has_a_cell_for_each_rotation_and_the_flat_one_only_small_gates(built, exported):
    folder = exported("gates") / "netlists"
    mapped, flat = (
        json.loads((folder / name).read_text())["modules"]
        for name in ("hwgen_gates.json", "hwgen_gates_2input.json")
    )
    rotations = [cell for cell in mapped["hwgen_gates"]["cells"].values() if "rotation" in cell["type"]]

    assert len(rotations) == json.loads((built() / "report.json").read_text())["blind_rotations"]
    assert list(flat) == ["hwgen_gates"]
    assert {len(cell["connections"]) for cell in flat["hwgen_gates"]["cells"].values()} <= {2, 3}


def test_the_users_vectors_come_first_in_the_testbench(built, tmp_path):
    (tmp_path / "in.json").write_text('{"vectors": [{"inputs": [[1, 2], 3]}]}')
    export(built(), tmp_path / "out", what="circuit", inputs=tmp_path / "in.json")

    # From the top: 4 < 3 is false, 2 * 3 + 2, 1 * 3 + 1, and the arguments.
    assert (tmp_path / "out" / "tb" / "vectors.hex").read_text().startswith("084321\n")


@pytest.mark.slow
@pytest.mark.parametrize("name", PROVABLE)
def test_the_small_benchmarks_are_proved(name, corpus, tmp_path):
    graph = load(corpus / "benchmarks" / f"{name}.mlir")
    gates = gates_verilog(map_graph(graph, named(None, 8), Limits(), SILENT), "hwgen_gates")
    write(
        tmp_path,
        {
            "circuit.v": to_verilog(Circuit(graph), "hwgen_circuit"),
            "gates.v": "".join(gates.modules.values()),
        },
    )

    prove(tmp_path, "read_verilog circuit.v", "read_verilog gates.v", graph.signature.input_bits <= 16)


@pytest.mark.slow
def test_the_circuit_of_every_case_passes_lint_and_gives_its_vectors(corpus, tmp_path):
    """The testbench's first lines are checked against the corpus, and the circuit against the testbench."""
    paths = [path for path in sorted((corpus / "cases").glob("*.mlir")) if not path.name.startswith("poly_")]
    for path in paths:
        graph = load(path)
        signature, folder = graph.signature, tmp_path / path.stem
        vectors = vectors_from(path.with_suffix(".json"), signature)
        words = [
            [
                int(word)
                for port, value in zip(signature.inputs, vector.inputs, strict=True)
                for word in to_words(port, value)
            ]
            for vector in vectors
        ]
        write_package(circuit_package(graph, "asic", given=words), folder)

        for line, vector in zip((folder / "tb" / "vectors.hex").read_text().split(), vectors, strict=False):
            bits = to_bits([*signature.inputs, *signature.outputs], [*vector.inputs, *vector.outputs])
            assert int(line, 16) == int("".join(map(str, bits[::-1])), 2), path.name
        assert "PASS" in in_icarus(folder), path.name
        lint(["-f", "files.f"], folder)
    assert paths
