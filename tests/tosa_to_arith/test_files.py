"""Files as users have them, the child process, and `lower`."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import torch_mlir._mlir_libs

from hwgen.dataflow import load
from hwgen.errors import HwgenError
from hwgen.tosa_to_arith import child, lower
from tests.dataflow.programs import compiled, run

OPT = Path(torch_mlir._mlir_libs.__file__).with_name("torch-mlir-opt")
DENSE = """// Größe × 2
func.func @main(%x: tensor<1x1x300xi8> {secret.secret}, %w: tensor<1x300x2xi8>) -> tensor<1x1x2xi32> {
  %z = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = "tosa.matmul"(%x, %w, %z, %z)
    : (tensor<1x1x300xi8>, tensor<1x300x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x2xi32>
  return %y : tensor<1x1x2xi32>
}
"""  # noqa: RUF001


def assert_is_dense(graph):
    assert [port.secret for port in graph.signature.inputs] == [True, False]
    assert run(graph, [2] * 300, [[1, -3]] * 300) == [[[[600, -1800]]]]


def test_windows_file_in_a_folder_with_spaces_and_accents(tmp_path):
    path = tmp_path / 'mes "modèles" 1.mlir'
    path.write_bytes(DENSE.replace("\n", "\r\n").encode("utf-8-sig"))
    graph = load(path)
    assert_is_dense(graph)
    assert {source.location.file for source in graph.sources} == {str(path)}
    assert ("tosa.matmul", 4) in {(source.operator, source.location.line) for source in graph.sources}


def test_bytecode(tmp_path):
    path = tmp_path / "dense.mlirbc"
    subprocess.run([OPT, "--emit-bytecode", "-o", path], input=DENSE.encode(), check=True)
    assert_is_dense(load(path))
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(HwgenError, match=r"dense\.mlirbc"):
        load(path)


def test_stablehlo_portable_artifact(tmp_path):
    text = """func.func @main(%x: tensor<2xi8>) -> tensor<2xi8> {
      %y = stablehlo.negate %x : tensor<2xi8>
      return %y : tensor<2xi8> }"""
    script = """import sys; from torch_mlir import ir; from torch_mlir._mlir_libs import _stablehlo
sys.stdout.buffer.write(_stablehlo.serialize_portable_artifact_str(sys.stdin.read(), "1.0.0"))"""
    (tmp_path / "a.mlirbc").write_bytes(
        subprocess.check_output([sys.executable, "-c", script], input=text.encode())
    )
    assert run(load(tmp_path / "a.mlirbc"), [1, -2]) == [[-1, 2]]


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.mlir", None, "cannot read"),
        ("a.mlir", b"", "defines no function"),
        ("a.mlir", DENSE.encode("utf-16"), "not UTF-8"),
        ("a.mlir", b"import torch", "a.mlir:1:1"),
        ("a.mlir", DENSE.encode()[:160], "a.mlir:3"),
        ("a.tflite", b"\x1c\0\0\0TFL3 and no more", "cannot convert"),
    ],
)
def test_unreadable_files(tmp_path, name, data, reason):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(HwgenError, match=reason) as caught:
        load(tmp_path / name)
    assert caught.value.location.file == str(tmp_path / name)


def test_a_crash_in_mlir_is_an_error_and_the_next_program_compiles():
    nested = "[" * 60_000
    with pytest.raises(HwgenError, match=r"program\.mlir: MLIR crashed while parsing"):
        compiled(f"func.func private @f() attributes {{a = {nested}")
    assert_is_dense(compiled(DENSE))


def test_a_busy_child_ends_when_its_parent_is_killed():
    script = f"""import os, threading, time, psutil
from {child.__package__} import Request, child, read_program
read_program(Request("a", "func.func @main() {{ return }}"))
print(child._child.process.pid, flush=True)
long = Request("a", "func.func @main() {{" + "%a = arith.constant 1 : i8 " * 300_000)
worker = psutil.Process(child._child.process.pid)
idle = worker.cpu_times().user
threading.Thread(target=read_program, args=[long]).start()
while worker.cpu_times().user < idle + 0.2: time.sleep(0.05)
os._exit(0)"""
    pid = int(subprocess.check_output([sys.executable, "-c", script]))
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        used = process.cpu_times().user
        while process.status() != psutil.STATUS_ZOMBIE:
            assert process.cpu_times().user < used + 0.5
            time.sleep(0.05)


def test_the_child_does_not_outlive_its_parent(tmp_path):
    (path := tmp_path / "a.mlir").write_text("func.func @main() { return }")
    script = f"import sys; from {child.__package__} import *; from {child.__package__} import child\n"
    script += "lower(sys.argv[1]); print(child._child.process.pid, 'torch_mlir' in sys.modules)"
    pid, imported = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert not Path("/proc", pid).exists()
    assert imported == "False"


@pytest.mark.parametrize(("form", "expected"), [("arith", "linalg."), ("affine", "affine.for")])
def test_lowered_text_is_short_and_parses_again(tmp_path, form, expected):
    (path := tmp_path / "dense.mlir").write_text(DENSE, encoding="utf-8")
    text = lower(path, form)
    assert expected in text
    assert "tosa." not in text
    assert len(text.splitlines()) < 40
    upstream = "import sys; from torch_mlir import ir; ir.Module.parse(sys.stdin.read(), ir.Context())"
    subprocess.run([sys.executable, "-c", upstream], input=text.encode(), check=True)
    assert_is_dense(compiled(text))
