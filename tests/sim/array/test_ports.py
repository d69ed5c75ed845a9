import json

import pytest

from hwgen import api, boards
from hwgen.arch import EngineSize
from hwgen.boards.amd_project import vendor_project
from hwgen.export.engine import engine_design
from hwgen.sim.runner import simulate
from hwgen.tfhe import named

SIZE = EngineSize(lanes=2, batch=1, switch_lanes=8, bus_bits=512, family="xilinx", sum_lanes=1, engines=3)
PROGRAM = """func.func @main(%a: tensor<3xi1>, %b: tensor<3xi1>) -> tensor<3xi1> {
  %r = arith.andi %a, %b : tensor<3xi1>
  return %r : tensor<3xi1>
}
"""


def test_a_program_runs_through_pynq_and_xrt(tmp_path):
    (tmp_path / "and.mlir").write_text(PROGRAM)
    api.compile(tmp_path / "and.mlir", tmp_path / "build", api.Options(params="toy-2p", slots=2))
    api.keygen(tmp_path / "build", tmp_path / "keys")
    api.encrypt(tmp_path / "build", tmp_path / "keys/secret.key", [[[0, 1, 1], [1, 1, 0]]], tmp_path / "in")
    api.evaluate(tmp_path / "build", tmp_path / "keys/eval.key", tmp_path / "in", tmp_path / "on the cpu")
    verilog = engine_design(named("toy-2p", 2), SIZE, "xilinx")
    project = vendor_project(boards.find("alveo-u55c"), verilog, SIZE, 300)
    files = {
        "project.json": json.dumps(project.files),
        "hwgen.xclbin": "xclbin2",
        "hwgen.bit": "",
        "hwgen.hwh": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    assert (
        simulate(verilog.files, "tests.sim.array.bench_ports", top=verilog.top, settings=str(tmp_path)) == 2
    )


@pytest.mark.parametrize(("link", "remedy"), [("pynq:a.bit", "hwgen[pynq]"), ("xrt:a.xclbin", "install XRT")])
def test_a_missing_library_is_named(hwgen, link, remedy):
    status, _, err = hwgen("selftest", "--link", link)
    assert status == 3 and remedy in err
