"""hwgen replaces or removes only a file that it wrote, and never one of the command's own inputs."""

import shutil
from pathlib import Path

import pytest

from hwgen.atomic import staged_folder
from hwgen.errors import HwgenError

FIXTURES = Path(__file__).parents[1] / "fixtures"
COMPILE = ["compile", "divide.mlir", "--params", "toy", "--slots", 4, "-o"]


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    """Folders of the first release, which have no ledger."""
    shutil.copytree(FIXTURES / "version-1", tmp_path / "here")
    shutil.copytree(FIXTURES / "released" / "gates", tmp_path / "here" / "gates")
    monkeypatch.chdir(tmp_path / "here")
    Path("in.json").write_text('{"vectors": [{"inputs": [7, 2]}]}')


def plant(*names):
    for name in map(Path, names):
        name.parent.mkdir(exist_ok=True)
        name.write_text("mine")
    return names


def kept(names):
    return all(Path(name).read_text() == "mine" for name in names)


def listing(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def test_exporting_again_keeps_the_users_benches_and_netlists(hwgen):
    mine = plant("gates/tb/mine.v", "gates/netlists/mine.blif", "gates/asic/mine.sdc")
    for what in ("circuit", "gates", "circuit"):
        for folder in ("gates", "fresh"):
            assert hwgen("export", "divide", "--what", what, "-o", folder).status == 0
        assert kept(mine)
        assert listing("gates") - listing("fresh") == {name.removeprefix("gates/") for name in mine}


def test_compiling_again_keeps_files_that_only_have_a_name_of_ours(hwgen):
    mine = plant("divide/instructions.txt", "divide/tasks.dot", "divide/client/notes")
    for _ in range(2):
        assert hwgen(*COMPILE, "divide").status == 0 and kept(mine)


def test_an_earlier_build_of_another_kind_goes_whole(hwgen, examples):
    assert hwgen(*COMPILE, "polymul").status == hwgen(*COMPILE, "fresh").status == 0
    assert listing("polymul") == listing("fresh")
    assert hwgen("compile", examples / "polymul.mlir", "-o", "divide").status == 0
    assert not listing("divide") & {"words.bin", "image.bin", "report.html", "client/interface.bin"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("firmware/program.bin", [*COMPILE, "firmware"]),
        ("divide/program.bin", [*COMPILE, "divide"]),
        ("paper/report.json", [*COMPILE, "paper"]),
        ("divide/tasks.dot", [*COMPILE, "divide", "--draw"]),
        ("site/export.json", ["export", "divide", "--what", "circuit", "-o", "site"]),
        ("site/README.md", ["export", "divide", "--what", "circuit", "-o", "site"]),
        ("vault/eval.key", ["keygen", "divide", "-o", "vault"]),
        ("vault/secret.key", ["keygen", "divide", "-o", "vault", "--force"]),
        ("notes", ["encrypt", "divide", "--key", "keys/secret.key", "--inputs", "in.json", "-o", "notes"]),
        ("notes", ["evaluate", "divide", "--key", "keys/eval.key", "in", "-o", "notes"]),
        ("divide/waves/dump.vcd", ["run", "divide", "--inputs", "in.json", "--backend", "rtl", "--waves"]),
    ],
)
def test_a_strangers_file_in_the_way_is_refused(hwgen, name, words):
    before = listing(".") | set(plant(name))
    status, _, err = hwgen(*words)
    assert status == 1 and f"{name}: error: this would be overwritten" in err
    assert kept([name]) and listing(".") == before


@pytest.mark.parametrize("alias", ["same", "symbolic", "hard"])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("in.json", ["encrypt", "divide", "--key", "keys/secret.key", "--inputs", "in.json"]),
        ("in", ["evaluate", "divide", "--key", "keys/eval.key", "in"]),
    ],
)
def test_an_input_is_never_the_output(hwgen, name, words, alias):
    before = Path(name).read_bytes()
    if alias != "same":
        (Path.symlink_to if alias == "symbolic" else Path.hardlink_to)(Path("alias"), name)
    status, _, err = hwgen(*words, "-o", name if alias == "same" else "alias")
    assert status == 1 and "the command reads it" in err and Path(name).read_bytes() == before


def test_an_input_is_not_removed_as_outdated():
    with pytest.raises(HwgenError, match="the command reads it"):
        with staged_folder(Path("polymul"), "program.bin", inputs=["polymul/instructions.hex"]):
            pass
    assert Path("polymul/instructions.hex").exists()
