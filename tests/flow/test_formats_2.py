"""Files as each format's second version wrote them, and the first memory image. They are never regenerated.

`dot` has a wide sum at `toy-wide`, and `counter` is three cycles of a clocked circuit at `toy-2p`.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from hwgen import api
from hwgen.export.driver import exported_engine
from hwgen.flow.folder.build import Build
from hwgen.ir import words_eval

WEIGHTS, VALUES = np.arange(32) * 37 % 255 - 127, np.arange(32) * 5 % 16 - 8


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(
        shutil.copytree(Path(__file__).parents[1] / "fixtures" / "version-2", tmp_path / "stored")
    )


def decrypted(name, path):
    (result,) = api.decrypt(f"{name}/client", f"{name}-keys/secret.key", path)
    return np.ravel(result.outputs[0]).tolist()


@pytest.mark.parametrize(("name", "expected"), [("dot", [WEIGHTS @ VALUES]), ("counter", [0, 1, 3])])
def test_a_build_its_key_and_its_inputs_give_the_same_bytes(name, expected):
    for path in (
        f"{name}/program.bin",
        f"{name}/client/interface.bin",
        f"{name}-keys/eval.key",
        f"{name}.in",
    ):
        assert Path(path).read_bytes().split(b"\n")[0].endswith(b" 2")
    api.evaluate(name, f"{name}-keys/eval.key", f"{name}.in", "again")

    assert Path("again").read_bytes() == Path(f"{name}.out").read_bytes()
    assert decrypted(name, f"{name}.out") == expected and (
        Build.open(Path(name)).netlist.wide or name != "dot"
    )


def test_one_stored_cycle_runs_as_three():
    assert words_eval.evaluate(Build.open(Path("counter")).graph, [1, 2, 0]) == [0, 1, 3]


def test_a_memory_image_is_collected_and_its_export_is_known():
    api.collect("counter.img", "counter.raw", "collected")
    assert decrypted("counter", "collected") == [0, 1, 3]
    assert exported_engine(Path("export"))[1] == Build.open(Path("counter")).size
