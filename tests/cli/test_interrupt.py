import signal
import subprocess
import sys
import time

import psutil
import pytest

LONG = """func.func @main(%x: i32) -> i32 {
  %r = affine.for %i = 0 to 20000 iter_args(%a = %x) -> i32 {
    %square = arith.muli %a, %a : i32
    %next = arith.addi %square, %x : i32
    affine.yield %next : i32
  }
  return %r : i32
}"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_output(tmp_path, number):
    (tmp_path / "long.mlir").write_text(LONG)
    process = subprocess.Popen(
        [sys.executable, "-m", "hwgen", "compile", "long.mlir", "-o", "out"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A background job of a shell inherits SIGINT as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not list(tmp_path.glob(".out.*")) and process.poll() is None:
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        printed = process.communicate(timeout=300)[1]
    finally:
        process.kill()

    assert process.returncode == 130
    assert printed.endswith("hwgen: interrupted\n")
    assert "Traceback" not in printed
    assert children
    assert not [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]
    assert [path.name for path in tmp_path.iterdir()] == ["long.mlir"]
