"""The released interface may grow, and nothing in it may go or change."""

import json
from pathlib import Path

import pytest

from tests import released

ROOT = Path(__file__).parents[1]
STORED = json.loads((ROOT / "tests/fixtures/released/interface.json").read_text())


def split(flags):
    named = {name: flag for flag in flags for name in flag["names"]}
    return named | dict(enumerate(flag for flag in flags if not flag["names"]))


@pytest.mark.parametrize("command", STORED["commands"])
def test_commands_keep_their_flags(command):
    then, now = split(STORED["commands"][command]), split(released.commands()[command])
    for name, old in then.items():
        new = now[name]
        assert new["switch"] == old["switch"] and new["required"] <= old["required"], name
        assert new["choices"] is None or set(old["choices"]) <= set(new["choices"]), name
    assert not [name for name in now.keys() - then.keys() if now[name]["required"]]


@pytest.mark.parametrize("name", STORED["signatures"])
def test_the_api_keeps_its_signatures(name):
    then, now = STORED["signatures"][name], {each["name"]: each for each in released.signatures()[name]}
    positional = [each["name"] for each in then if each["positional"]]
    assert [key for key, each in now.items() if each["positional"]][: len(positional)] == positional
    for old in then:
        assert old["default"] in (None, now.pop(old["name"])["default"]), old["name"]
    assert all(each["default"] for each in now.values()), "a new parameter needs a default"


def test_reports_keep_their_fields(examples, tmp_path):
    for kind, fields in released.reports(examples, tmp_path).items():
        assert not set(STORED["reports"][kind]) - set(fields), kind


def test_registers_and_make_targets_stay():
    assert STORED["registers"].items() <= released.register_offsets().items()
    assert set(STORED["make"]) <= set(released.make_targets(ROOT / "Makefile"))
