import json
import os
import re
import subprocess
import sys

import pytest

from hwgen import tools
from hwgen.errors import HwgenError, UsageError
from hwgen.export.package import Manifest
from hwgen.flow.options import Options
from hwgen.flow.verbs.compile import compile_program
from hwgen.flow.verbs.export import export
from tests.export.checks import accept, bench_of, fusesoc, in_icarus, in_verilator, need, plant, slang

slow = pytest.mark.slow
DESIGNS = ["circuit", "pipeline", "gates", "ntt", "accelerator", "engine"]
# Where to plant each fault, what to change, and into what.
WRONG_CONSTANT = ("*_rom_*.v", r"(\s\d+'d1: word = \d+'[dh]\w+)", r"\1 ^ 1")
FAULTS = {
    "circuit": ("*_add_*.v", r" \+ ", " - "),
    "pipeline": ("hwgen_circuit.v", r"always @\(posedge clk\) (\w+) <= ", r"always @* \1 = "),
    "gates": ("*_rotation_1.v", r"sum = 3'd", "sum = 3'd1 + 3'd"),
    "ntt": WRONG_CONSTANT,
    "accelerator": WRONG_CONSTANT,
    "engine": WRONG_CONSTANT,
}


@pytest.mark.parametrize("design", DESIGNS)
def test_linters_and_compilers_accept_it(design, exported):
    folder = exported(design)

    accept(folder)
    slang([*folder.glob("*.v"), folder / bench_of(folder)], "1800-2017", strict=False)
    tools.verilator().run(["--lint-only", "--timing", "-f", "files.f", bench_of(folder)], folder)


@pytest.mark.parametrize("design", ["pipeline", "ntt", pytest.param("engine", marks=slow)])
def test_the_xilinx_target_is_accepted_and_passes(design, exported):
    folder = exported(design, "xilinx")

    accept(folder)
    assert "PASS" in in_verilator(folder)


@pytest.mark.parametrize("simulate", [in_icarus, in_verilator])
@pytest.mark.parametrize("design", [*DESIGNS[:-1], pytest.param("engine", marks=slow)])
def test_the_testbench_passes_and_fails_on_a_planted_fault(design, simulate, exported):
    folder = exported(design)
    assert "PASS" in simulate(folder)

    plant(folder, *FAULTS[design])
    with pytest.raises(tools.ToolError, match="FAIL"):
        simulate(folder)


@pytest.mark.parametrize("simulate", [in_icarus, in_verilator])
def test_the_testbench_fails_on_a_register_that_lacks_its_reset(simulate, exported):
    folder = exported("ntt")
    plant(
        folder,
        "*_reorder.v",
        r"(?s)\);\n(.*)",
        lambda body: ");\n" + body[1].replace("if (rst)", "if (1'b0)"),
    )

    with pytest.raises(tools.ToolError, match="FAIL"):
        simulate(folder)


def test_the_testbench_fails_without_its_vectors(exported):
    folder = exported("circuit")
    (folder / "tb" / "vectors.hex").unlink()

    with pytest.raises(tools.ToolError, match="cannot read the vectors"):
        in_icarus(folder)


@pytest.mark.parametrize("design", ["ntt", "engine"])
def test_every_ram_is_a_listed_wrapper(design, exported):
    folder = exported(design)
    arrays = {
        path.stem: re.search(r"reg (?:\[(\d+):0\] )?\w+ \[0:(\d+)\]", path.read_text())
        for path in folder.glob("*.v")
    }
    shapes = {name: (int(array[2]) + 1, int(array[1] or 0) + 1) for name, array in arrays.items() if array}

    assert (
        shapes
        and {name: depth * width for name, (depth, width) in shapes.items()} == Manifest.open(folder).ram_bits
    )
    for name, (depth, width) in shapes.items():
        assert re.search(rf"`{name}` \| \d+ \| {depth} \| {width} \|", (folder / "README.md").read_text())
    assert set(re.findall(r"@\((.*?)\)", "".join(path.read_text() for path in folder.glob("*.v")))) == {
        "posedge clk"
    }


@pytest.mark.parametrize("design", ["ntt", "accelerator", "engine"])
def test_the_header_compiles(design, exported):
    [header] = exported(design).glob("*.h")

    tools.run([tools.CXX.require(), "-x", "c", "-std=c99", "-Werror", "-fsyntax-only", header])


@pytest.mark.parametrize(
    ("design", "buses"), [("ntt", "s_axis:m_axis"), pytest.param("engine", "s_axi:m_axi", marks=slow)]
)
def test_vivado_is_told_of_every_port(design, buses, exported):
    folder = exported(design, "xilinx")
    ports = re.findall(r"^  (.*)(?:in|out)put .*?(\w+),?$", (folder / f"hwgen_{design}.v").read_text(), re.M)

    assert f"ASSOCIATED_BUSIF {buses}, ASSOCIATED_RESET rst" in ports[0][0]
    for attributes, name in ports:
        bus, _, signal = name.rpartition("_")
        assert f' {bus} {signal.upper()}"' in attributes if bus else "xilinx.com:signal" in attributes


def test_the_packaging_script_runs_in_tcl_and_adds_every_source(exported):
    """Vivado's commands are only echoed. OpenSTA is here as a Tcl interpreter."""
    folder = exported("ntt", "xilinx")
    script = (folder / "package_ip.tcl").read_text()
    commands = set(re.findall(r"ipx::\w+|\b\w+_(?:project|files|fileset|property|order)\b", script))
    echo = "".join(f"proc {name} args {{puts [list {name} $args]}}\n" for name in commands)
    (folder / "run.tcl").write_text("namespace eval ipx {}\nset argc 0\n" + echo + script)
    log = tools.run([need(tools.OPENSTA), "-no_init", "-no_splash", "-exit", "run.tcl"], cwd=folder)

    assert re.findall(r"add_files .*/(\w+\.v)", log) == Manifest.open(folder).sources
    assert "Error" not in log and "close_project" in log


def test_fusesoc_lints_and_simulates_an_export_in_another_folder(exported, tmp_path):
    need(tools.ICARUS)
    folder = exported("ntt").rename(tmp_path / "core")

    fusesoc(folder, "lint", tmp_path)
    assert "PASS" in fusesoc(folder, "sim", tmp_path)


@pytest.mark.parametrize("design", ["circuit", "gates", "ntt", pytest.param("engine", marks=slow)])
def test_another_process_writes_the_same_bytes(design, built, made, tmp_path):
    ntt = ["ntt", "--degree", "16", "--modulus", "97", "--butterflies", "1"]
    command = ntt if design == "ntt" else ["export", built(), "--what", design]
    hwgen = os.path.join(os.path.dirname(sys.executable), "hwgen")
    subprocess.run([hwgen, *command, "-o", tmp_path], check=True, env={**os.environ, "PYTHONHASHSEED": "7"})

    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    assert contents(tmp_path) == contents(made(design, "asic"))


def test_the_users_names_stay_names(tmp_path):
    source = tmp_path / "é.v"
    source.write_text(
        "module m(input \\a);$finish;// , input \\module , input [1:0] X, x, output y);\n"
        "assign y = \\a);$finish;// ^ \\module ^ X[0] ^ x[1]; endmodule\n"
    )
    compile_program(source, tmp_path / "build", Options(params="toy", slots=4))
    for what in ("circuit", "gates"):
        export(tmp_path / "build", tmp_path / what, what=what)
        accept(tmp_path / what)
        assert "$finish" not in (tmp_path / what / f"hwgen_{what}.v").read_text()
        assert "PASS" in in_icarus(tmp_path / what)


def test_a_second_export_replaces_the_first_and_keeps_the_users_files(built, exported):
    folder = exported("gates")
    (folder / "notes.txt").write_text("mine")
    export(built(), folder, what="circuit")

    assert not [path for path in folder.rglob("*") if "hwgen_gates" in path.name]
    assert (folder / "notes.txt").read_text() == "mine"
    accept(folder)


def test_a_manifest_cannot_name_files_outside_its_folder(built, exported):
    folder = exported("circuit")
    manifest = json.loads((folder / "export.json").read_text())
    (folder / "export.json").write_text(json.dumps(manifest | {"entries": ["../victim"]}))
    (folder.parent / "victim").touch()

    with pytest.raises(HwgenError, match="damaged"):
        Manifest.open(folder)
    with pytest.raises(HwgenError, match="not an earlier output"):
        export(built(), folder, what="circuit")
    assert (folder.parent / "victim").exists()


@pytest.mark.parametrize(
    "options", [{"stages": 2}, {"target": "intel"}, {"what": "all"}, {"inputs": "x.json"}]
)
def test_options_that_do_not_go_together_leave_nothing(options, built, tmp_path):
    with pytest.raises(UsageError):
        export(built(), tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
