"""Files as each format's first version wrote them. They are never regenerated.

`divide` gives a / b and a + b at the toy parameters, and `in` holds (7, 2) and (5, 1).
`polymul` is the example of that name.
"""

import random
import shutil
from pathlib import Path

import pytest

from hwgen import api
from hwgen.errors import HwgenError
from hwgen.export.package import Manifest
from hwgen.flow.folder import build
from hwgen.flow.folder.build import Build, Interface
from hwgen.flow.poly import core as ntt
from hwgen.flow.poly.folder import PolyBuild
from hwgen.ir import container, words_eval
from hwgen.runtime import files
from hwgen.runtime.checkpoint import Checkpoint

RESULTS = [[3, 9 - 16], [5, 6]]


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "version-1", tmp_path / "stored")
    monkeypatch.chdir(tmp_path / "stored")


def decrypted(path):
    return [result.outputs for result in api.decrypt("divide/client", "keys/secret.key", path)]


def test_old_results_decrypt():
    assert decrypted("out") == RESULTS


def test_an_old_build_key_and_inputs_give_the_same_bytes():
    api.evaluate("divide", "keys/eval.key", "in", "again")
    assert Path("again").read_bytes() == Path("out").read_bytes()


def test_old_keys_serve_a_new_build():
    api.compile("divide.mlir", "new", api.Options(params="toy", slots=4))
    api.encrypt("new", "keys/secret.key", [[7, 2], [5, 1]], "new.in")
    api.evaluate("new", "keys/eval.key", "new.in", "new.out")
    assert decrypted("new.out") == RESULTS


def test_an_old_checkpoint_resumes(hwgen):
    status, _, err = hwgen("evaluate", "divide", "--key", "keys/eval.key", "in", "-o", "half")
    assert status == 0 and "resuming" in err
    assert Path("half").read_bytes() == Path("out").read_bytes()


def test_an_old_word_graph_runs():
    assert words_eval.evaluate(Build.open(Path("divide")).graph, [7, 2]) == [3, 9, 0]


@pytest.mark.parametrize("backend", ["clear", "rtl"])
def test_an_old_polynomial_build_runs(hwgen, examples, backend):
    status, _, err = hwgen("run", "polymul", "--inputs", examples / "polymul.json", "--backend", backend)
    assert status == 0 and "1 of 1 vectors" in err


def test_an_old_core_opens():
    size = ntt.load_size(Path("ntt"))
    assert (size.degree, size.modulus, size.butterflies) == (16, 97, 1)
    assert Manifest.open(Path("ntt")).top == "hwgen_ntt"


def test_a_newer_format_asks_for_an_upgrade():
    container.write(Path("out"), container.Format("ciphertexts", (print,) * 98), {}, {})
    with pytest.raises(HwgenError, match=r"has format 99, and this hwgen reads up to \d"):
        decrypted("out")


def read_image(path):
    with container.reading(path, build.IMAGE) as contents:
        return contents


def test_a_thousand_truncations_and_bit_flips_are_clean_errors():
    params = Interface.open(Path("divide")).params
    identity = files.read_secret_key(Path("keys/secret.key"), params).identity
    openers = {
        "keys/secret.key": lambda path: files.read_secret_key(path, params),
        "keys/eval.key": lambda path: files.read_eval_key(path, params),
        "in": lambda path: files.read_ciphertexts(path, params, identity),
        "out": lambda path: files.read_ciphertexts(path, params, identity),
        "half.resume": lambda path: Checkpoint(path, "another job").load(),
        "divide/client/interface.bin": lambda path: Interface.open(path.parent),
        "divide/program.bin": lambda path: Build.open(path.parent),
        "divide/words.bin": lambda path: Build.open(path.parent).graph,
        "divide/image.bin": read_image,
        "polymul/program.bin": lambda path: PolyBuild.open(path.parent),
        "ntt/core.bin": lambda path: ntt.load_size(path.parent),
    }
    chance = random.Random(1)
    for name, opener in openers.items():
        path = Path(name)
        whole = path.read_bytes()
        opener(path)
        for _ in range(100):
            # Half of the damage falls in the title and the header, where a reader has most to trip on.
            place = chance.randrange(chance.choice([min(400, len(whole)), len(whole)]))
            flipped = whole[:place] + bytes([whole[place] ^ 1 << chance.randrange(8)]) + whole[place + 1 :]
            path.write_bytes(chance.choice([whole[:place], flipped]))
            with pytest.raises(HwgenError, match=path.name):
                opener(path)
        path.write_bytes(whole)
