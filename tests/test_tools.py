import signal
import subprocess
import sys
import threading

import psutil
import pytest

from hwgen import tools
from hwgen.errors import MissingToolError


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HWGEN_CACHE", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


def python(code):
    return [sys.executable, "-c", code]


def test_runs_that_ask_together_fill_an_entry_once(cache):
    made, seen, together = [], [], threading.Barrier(4)

    def make(folder):
        made.append(tools.run(python("print(1)")))
        (folder / "result").write_text("whole")

    def ask():
        together.wait()
        seen.append((tools.cached("kind", "key", make) / "result").read_text())

    threads = [threading.Thread(target=ask) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)

    assert (len(made), seen) == (1, ["whole"] * 4)


def test_an_entry_that_was_left_half_made_is_made_again(cache):
    (cache / "kind" / "key").mkdir(parents=True)
    (cache / "kind" / "key" / "half").touch()

    folder = tools.cached("kind", "key", lambda folder: (folder / "whole").touch())

    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]


def test_only_the_most_recently_used_entries_are_kept(cache):
    for key in "abac":
        tools.cached("kind", key, lambda folder: tools.run(python("")), keep=2)

    assert sorted(path.name for path in (cache / "kind").iterdir() if path.is_dir()) == ["a", "c"]


def test_a_failure_carries_the_log_and_a_missing_program_has_its_own_status(tmp_path):
    with pytest.raises(tools.ToolError, match="last words"):
        tools.run_together([python(""), python("raise SystemExit('last words')")], cwd=tmp_path)
    with pytest.raises(tools.ToolError, match="Yosys failed"):
        tools.yosys(["read_verilog absent.v"], tmp_path)
    with pytest.raises(MissingToolError):
        tools.run([tmp_path / "absent"])


def test_an_interrupt_leaves_no_descendant():
    sleeper = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
    middle = f"import subprocess; subprocess.run({python(sleeper)!r})"
    main = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); from hwgen import tools; "
    )
    main += f"tools.run({python(middle)!r}, on_line=lambda line: print(line, flush=True))"
    with subprocess.Popen(python(main), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        grandchild = psutil.Process(int(process.stdout.readline()))
        process.send_signal(signal.SIGINT)

    _, left = psutil.wait_procs([grandchild], timeout=1)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)


@pytest.mark.parametrize(("version", "accepted"), [("5.006", False), ("5.036", True)])
def test_a_verilator_on_path_must_be_new_enough(version, accepted, cache, tmp_path, monkeypatch):
    program = tmp_path / "verilator"
    program.write_text(f"#!/bin/sh\necho Verilator {version} 2023-01-22\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert tools.VERILATOR.locate() == (str(program) if accepted else None)


@pytest.mark.slow
def test_verilator_installs_and_simulates_in_a_cache_with_spaces(cache):
    bench = 'module t; initial begin #1 $display("alive"); $finish; end endmodule'
    code = (
        f"from hwgen.sim import verilate; print(verilate.build({{'t.v': {bench!r}}}, 't', for_cocotb=False))"
    )
    simulator = tools.run(python(code)).strip()

    assert simulator.startswith(str(cache)) and "alive" in tools.run([simulator])
