import re
from collections import Counter
from pathlib import Path

import pytest

from hwgen import tools
from hwgen.errors import HwgenError
from hwgen.flow.verbs import asic as flow
from tests.export.checks import bench_of, icarus, need, plant

CELLS = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")

pytestmark = pytest.mark.skipif(not CELLS.exists(), reason="qflow-tech-osu018 is not installed")


def test_the_standard_cells_of_an_ntt_pass_its_testbench(exported):
    need(tools.OPENSTA)
    folder = exported("ntt")
    report = flow.asic(folder, CELLS)
    sources = ["asic/netlist.v", CELLS.with_suffix(".v"), bench_of(folder)]

    areas = dict(re.findall(r"cell \((\w+)\) \{.*?area : ([\d.]+)", CELLS.read_text(), re.S))
    used = re.findall(r"^  ([A-Z]\w+) ", (folder / "asic" / "netlist.v").read_text(), re.M)
    assert (report["cells"], report["area"]) == (len(used), sum(float(areas[cell]) for cell in used))
    assert 50 < report["fmax_mhz"] < 1000 and "slack" in (folder / "asic" / "timing.txt").read_text()
    assert "PASS" in icarus(sources, folder)
    loads = Counter(re.findall(r"\.[A-DS]\((.+)\)", (folder / "asic" / "netlist.v").read_text()))
    assert max(loads.values()) <= 20, "a net has no buffer"

    plant(folder, "asic/netlist.v", r" XOR2X1 ", " XNOR2X1 ")
    with pytest.raises(tools.ToolError, match="FAIL"):
        icarus(sources, folder)


def test_large_rams_are_left_for_macros(exported, monkeypatch):
    monkeypatch.setattr(flow, "LARGEST_FLIP_FLOP_RAM", 32)
    folder = exported("ntt")
    macros = flow.asic(folder, CELLS)["macros"]

    netlist = (folder / "asic" / "netlist.v").read_text()
    assert macros and all(netlist.count(f"  {name} ") == count for name, count in macros.items())


def test_pipelining_raises_the_clock(exported):
    need(tools.OPENSTA)
    combinational, pipelined = (flow.asic(exported(design), CELLS) for design in ("circuit", "pipeline"))

    assert pipelined["fmax_mhz"] > combinational["fmax_mhz"] and pipelined["area"] > combinational["area"]


def test_refusals(exported, tmp_path):
    (tmp_path / "empty.lib").write_text("hello")
    circuit = exported("circuit")
    for folder, liberty, cause in [
        (tmp_path, CELLS, "not an export"),
        (exported("pipeline", "xilinx"), CELLS, "is for xilinx"),
        (circuit, tmp_path / "absent.lib", "no such Liberty"),
        (circuit, tmp_path / "empty.lib", "not a Liberty library"),
    ]:
        with pytest.raises(HwgenError, match=cause):
            flow.asic(folder, liberty)
    assert not (circuit / "asic").exists()
