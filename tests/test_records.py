import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hwgen import tfhe
from hwgen.arch import EngineSize
from hwgen.errors import HwgenError
from hwgen.ir import container
from hwgen.records import Record

ROOT = Path(__file__).parents[1]
STORED = json.loads((ROOT / "tests/fixtures/released/interface.json").read_text())


@dataclasses.dataclass(frozen=True)
class Grown:
    size: int
    primes: tuple = ()
    unnamed: int = 0


RECORD = Record("a thing", {"size": int}, {"primes": tuple})


def test_a_later_field_is_written_only_where_it_is_used():
    assert RECORD.write(Grown(1)) == {"size": 1}
    assert RECORD.read(Grown, RECORD.write(Grown(1, (3, 5)))) == Grown(1, (3, 5))
    with pytest.raises(TypeError, match="does not name the field unnamed"):
        RECORD.write(Grown(1, unnamed=2))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "must have the fields size"),
        ({"size": True}, "size cannot be True"),
        ({"size": 1, "x": 2}, "'x'"),
    ],
)
def test_bad_fields_are_named(fields, cause):
    with pytest.raises(HwgenError, match=cause):
        RECORD.read(Grown, fields)


def test_a_reader_applies_the_upgrades_that_its_file_needs(tmp_path):
    upgrades = tuple(lambda contents, step=step: contents.header["steps"].append(step) for step in (2, 3))
    for version, steps in {1: [2, 3], 2: [3], 3: []}.items():
        form = container.Format("thing", upgrades[: version - 1])
        container.write(tmp_path / "file", form, {"steps": []}, {"a": np.arange(3)})
        with container.reading(tmp_path / "file", container.Format("thing", upgrades)) as contents:
            assert (contents.version, contents.header["steps"]) == (version, steps)


@pytest.mark.parametrize("name", STORED["sets"])
def test_released_sets_and_engines_keep_their_values_and_fingerprints(name):
    then = STORED["sets"][name]
    assert tfhe.named(name).to_json() == then["params"]
    assert EngineSize.from_json(then["size"]).fingerprint(tfhe.named(name)) == then["fingerprint"]


# Adds a field to each class as its module is first imported, and then runs the tests of the stored files.
GROW = """
import dataclasses, sys, pytest
plain, grown = dataclasses.dataclass, []
def dataclass(cls=None, **options):
    def decorate(cls):
        if cls.__name__ in ("Params", "EngineSize"):
            cls.__annotations__["new_field"], cls.new_field = int, 7
            grown.append(cls)
        return plain(cls, **options)
    return decorate(cls) if cls else decorate
dataclasses.dataclass = dataclass
status = pytest.main(["-q", "-p", "no:cacheprovider", *sys.argv[1:]])
sys.exit(status or len(grown) != 2)
"""


def test_a_new_field_leaves_every_stored_file_readable():
    tests = [
        "tests/flow/test_formats.py",
        f"{__file__}::test_released_sets_and_engines_keep_their_values_and_fingerprints",
    ]
    done = subprocess.run(
        [sys.executable, "-c", GROW, *tests, "-k", "not rtl"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
