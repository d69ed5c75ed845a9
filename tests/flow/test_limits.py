"""Models, vectors, circuits and stored files just past each limit, in 20 s of CPU and 4 GB."""

import hashlib
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper

from hwgen import api
from hwgen.ir.limits import Limits
from tests.circuits.test_systemverilog import CHAIN, HEAD
from tests.limited import refusal
from tests.onnx_models import Graph

pytestmark = pytest.mark.slow
LIMITS = Limits()
COUNTER = "module m(input clk, input [7:0] a, output reg [7:0] q = 0);\n"
COUNTER += "always @(posedge clk) q <= (q + a) * a * q + a;"
CIRCUITS = {
    "hierarchy": (CHAIN.format("") + HEAD + f"n #({LIMITS.hierarchy}) u(a, y);", None, "--max-hierarchy"),
    "bits": (HEAD + f"logic t [{LIMITS.elements - 7}]; assign y = t[a];", None, "--max-elements"),
    "rounds": (HEAD + f"always_comb for (int i = 0; i <= {LIMITS.unroll}; i++) y = a;", None, "--max-unroll"),
    "cycles' ports": (COUNTER, LIMITS.elements // 16 + 1, "--max-elements"),
    "cycles' gates": (COUNTER, LIMITS.elements // 16, "--max-gates"),
}


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)


@pytest.mark.parametrize("name", CIRCUITS)
def test_circuits(name, tmp_path):
    text, cycles, flag = CIRCUITS[name]
    (tmp_path / "m.sv").write_text(text + " endmodule\n")
    options = ["--cycles", cycles, "--slots", 4] if cycles else []
    assert flag in refusal("compile", "m.sv", "-o", "out", *options, cwd=tmp_path)


def test_models(tmp_path):
    def refused():
        return refusal("compile", "m.onnx", "-o", "out", cwd=tmp_path)

    path, graph = tmp_path / "m.onnx", Graph()
    graph.save(path, graph.Relu(graph.input("x", 1, LIMITS.elements + 1)))
    assert "limit of 16,000,000" in refused()
    model = onnx.load(path)
    model.graph.node.extend([helper.make_node("Relu", [], [])] * 100_000)
    onnx.save(model, path)
    assert "100,001 nodes" in refused()
    sparse(path, (256 << 20) + 1)
    assert "limit of 268,435,456" in refused()


def test_vectors_and_headers_that_claim_huge_arrays(examples, tmp_path):
    def refused(name):
        return refusal("run", "out", "--inputs", name, cwd=tmp_path)

    api.compile(examples / "threshold.mlir", tmp_path / "out", api.Options(params="toy"))
    sparse(tmp_path / "rows.csv", (64 << 20) + 1)
    assert "limit of 67,108,864" in refused("rows.csv")
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<i8", "fortran_order": False, "shape": (10**13,)}
        )
    assert refused("huge.npy").startswith("huge.npy: error")
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.write(tmp_path / "huge.npy", "arr_0.npy")
    assert refused("huge.npz").startswith("huge.npz: error")
    with zipfile.ZipFile(tmp_path / "long.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("arr_0.npy", "w") as member:
            member.writelines([*[bytes(1 << 20)] * 1024, b"1"])
    assert "limit of 1,073,741,824" in refused("long.npz")

    forged = b'hwgen program 2\n{"arrays": [["taps", "<i8", [10000000000000], 8]]}\n'
    (tmp_path / "out/program.bin").write_bytes(forged + hashlib.sha256(forged).digest())
    assert "malformed" in refused(examples / "threshold.json")
