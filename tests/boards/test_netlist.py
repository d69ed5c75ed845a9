"""What Yosys makes of an engine for the ECP5, on the bench that the engine's source runs on."""

import re
import shutil
from pathlib import Path

import jinja2
import pytest
from amaranth.back import rtlil

from hwgen import boards, tools
from hwgen.arch import size_engine
from hwgen.boards.synthesis import TOP, synthesise
from hwgen.rtl.array import top_name
from hwgen.rtl.engine import Engine
from hwgen.sim.engine import run as engine_sim
from tests.sim.engine_oracle import TOY, expected_outputs, random_inputs, random_key, random_netlist


def synthesised_verilog(engine, folder):
    design = synthesise({f"{TOP}.il": rtlil.convert(engine, TOP, emit_src=False)}, "ecp5")
    assert design.area.dsps and design.area.brams
    shutil.copy(design.netlist, folder)
    steps = [
        "read_json netlist.json",
        "delete =$paramod*",
        "read_verilog -overwrite +/lattice/cells_sim_ecp5.v",
        "blackbox DP16KD",
        f"hierarchy -top {TOP}",
        "setattr -mod -unset whitebox =*",
        "proc",
        "flatten -noscopeinfo",
        "splitnets",
        "opt_expr -keepdc",
        "opt_clean -purge",
        "memory_collect",
        f"rename {TOP} {top_name(engine.size)}",
        "write_verilog -noattr netlist.v",
    ]
    tools.yosys(steps, folder)
    cells = jinja2.Template(Path(__file__).with_name("hard_cells.v.j2").read_text()).render()
    return re.sub(r"\b([ms]_axi)__", r"\1_", (folder / "netlist.v").read_text()) + cells


@pytest.mark.slow
def test_the_netlist_gives_the_references_ciphertexts(tmp_path, monkeypatch):
    size = size_engine(TOY, boards.find("ecpix5").resources, multipliers=13, parallelism=2)
    verilog = synthesised_verilog(Engine(TOY, size), tmp_path)
    monkeypatch.setattr(engine_sim, "engine_verilog", lambda *_: verilog)
    netlist, key = random_netlist(TOY, 4), random_key(TOY)
    inputs = random_inputs(TOY, netlist, 1)
    run = engine_sim.run_engine(netlist, TOY, size, key, inputs)
    assert (run.outputs == expected_outputs(netlist, key, inputs)).all()
