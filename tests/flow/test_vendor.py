"""Projects for AMD's boards. AMD's tools are stood in for by scripts, and by a Tcl interpreter."""

import json
import os
import re
from xml.etree import ElementTree

import pytest

from hwgen import api, boards, tools
from hwgen.arch import CycleModel, size_engine
from hwgen.arch.array.area import array_area
from hwgen.boards.amd_synthesis import Depth, deepest, synthesise_array
from hwgen.tfhe import named
from tests.export.checks import lint, need

BOARDS = ["kv260", "alveo-u55c"]


@pytest.fixture(scope="module", params=BOARDS)
def project(request, examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("amd") / "a build"
    options = api.Options(params="toy-2p", board=request.param, multipliers=30, goal="throughput")
    api.compile(examples / "threshold.mlir", folder, options)
    with pytest.raises(api.MissingToolError, match="needs vivado") as caught:
        api.synth(folder)
    assert f"cd '{folder / request.param}' && vivado -mode batch" in caught.value.hint
    return folder / request.param


@pytest.mark.parametrize(("name", "slots", "least"), [("kv260", 4, 1000), ("alveo-u55c", 16, 7000)])
def test_the_modelled_rate_in_four_fifths_of_the_chip(name, slots, least):
    board, params = boards.find(name), named(f"torus{slots}")
    size = size_engine(params, board.resources)

    assert board.clock_mhz <= 300 and CycleModel(params, size, board.resources).gates_per_second() >= least
    assert all(
        used <= 0.8 * board.capacity.counts()[unit]
        for unit, used in array_area(params, size).counts().items()
    )


def test_the_script_runs_in_tcl_and_uses_only_ports_that_exist(project):
    script = next(project.glob("*.tcl"))
    # Every unknown command is echoed. Lookups answer with what lets the script go on.
    (project.parent / "run.tcl").write_text(
        "namespace eval ipx {}\nrename file real\n"
        "proc file args {if {[lindex $args 0] ne {copy}} {real {*}$args}}\n"
        "proc echo args {puts $args; return $args}\nnamespace unknown ::echo\n"
        "foreach name {get_property get_timing_paths} {catch {rename $name {}}}\n"
        "proc get_property {name of} {expr {$name eq {PROGRESS} ? {100%} : 1}}\n"
        f"set here {{{project}}}\n" + re.sub(r"set here .*\n", "", script.read_text()) + "puts finished\n"
    )
    log = tools.run([need(tools.OPENSTA), "-no_init", "-no_splash", "-exit", "run.tcl"], cwd=project.parent)

    assert "Error" not in log and log.split()[-1] == "finished"
    assert all(path.name in log for path in (project / "rtl").glob("*.v"))
    buses = set(re.findall(r"(m_axi_\d+)_arvalid", (project / "rtl/hwgen_array.v").read_text()))
    assert len(buses) > 1 and set(re.findall(r"m_axi_\d+", log)) == buses


def test_the_kernel_is_as_its_description_says(project):
    if project.name == "kv260":
        assert not (project / "kernel.xml").exists()
        return
    kernel = ElementTree.parse(project / "kernel.xml").find("kernel")
    wrapper = (project / "hwgen_kernel.v").read_text()
    for port in kernel.iter("port"):
        assert f"[{int(port.get('dataWidth')) - 1}:0] {port.get('name')}_rdata" in wrapper
    end = 0x10
    for argument in kernel.iter("arg"):
        assert int(argument.get("offset"), 16) == end
        end += int(argument.get("size"), 16)
    assert (project / "link.cfg").read_text().count("sp=") == len(kernel.findall("ports/port")) - 1
    # Vitis wants the name `interrupt`, which some C++ compilers reserve.
    lint(
        ["-Wno-SYMRSVDWORD", "-f", "files.f", "../hwgen_kernel.v", "--top-module", "hwgen_kernel"],
        project / "rtl",
    )


@pytest.mark.slow
def test_the_tools_are_run_if_they_are_on_the_path(project, hwgen, tmp_path, monkeypatch):
    assert hwgen("synth", project.parent).status == 3
    for name, product in (("vivado", "hwgen.bit"), ("v++", "hwgen.xclbin")):
        (tmp_path / name).write_text(f"#!/bin/sh\nmkdir -p build && touch build/{product}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    status, out, err = hwgen("synth", project.parent, "--clock", "250", "--batch", "2")

    assert status == 0 and re.search(r"--link '(pynq:.*\.bit|xrt:.*\.xclbin)'", out + err)
    report = json.loads((project / "report.json").read_text())
    assert (report["clock_mhz"], report["figures"]) == (250, "modelled") and report["engine"]["batch"] <= 2


def test_depth_counts_cells_between_registers():
    blif = """.subckt LUT2 I0=a I1=b O=c
.subckt CARRY8 S[0]=c O[0]=d
.subckt LUT1 I0=d O=e
.subckt FDRE D=e Q=f
.subckt LUT1 I0=f O=a
.subckt LUT1 I0=f O=g"""
    assert deepest(blif) == Depth(luts=3, carries=1)


@pytest.mark.slow
def test_the_area_model_is_not_under_synthesis():
    params = named("toy-2p")
    size = size_engine(params, boards.find("kv260").resources, multipliers=30, parallelism=4)
    area = synthesise_array(params, size).area

    modelled = array_area(params, size)
    assert not area.excess(modelled) and area.luts > modelled.luts / 2
