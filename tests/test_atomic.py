import pytest

from hwgen.atomic import ledger, staged_file, staged_folder
from hwgen.atomic.ledger import LEDGER
from hwgen.errors import HwgenError


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER]
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def write(target, text, fail=False):
    with staged_folder(target, "marker") as stage:
        (stage / "marker").write_text(text)
        (stage / "data").write_text(text)
        if fail:
            raise KeyboardInterrupt


def test_an_interrupted_folder_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "out", "new", fail=True)
    assert not list(tmp_path.iterdir())


def test_writing_again_keeps_the_users_files(tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / "out" / "secret.key").write_text("mine")
    write(tmp_path / "out", "new")
    assert contents(tmp_path) == {"out/marker": "new", "out/data": "new", "out/secret.key": "mine"}


def test_a_strangers_folder_is_not_overwritten(tmp_path):
    (tmp_path / "data").write_text("mine")
    with pytest.raises(HwgenError, match="data: this would be overwritten"):
        write(tmp_path, "new")
    assert contents(tmp_path) == {"data": "mine"}


def test_an_interrupted_file_keeps_the_old_one(tmp_path):
    with staged_file(tmp_path / "file") as file:
        file.write(b"old")
    with pytest.raises(KeyboardInterrupt), staged_file(tmp_path / "file") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"file": "old"}


def test_a_file_replaces_only_its_own_kind(tmp_path):
    path = tmp_path / "file"
    path.touch()
    for text in (b"first", b"second"):
        with staged_file(path) as file:
            file.write(text)
    path.write_text("mine")
    with pytest.raises(HwgenError, match="would be overwritten"), staged_file(path):
        pass
    assert contents(tmp_path) == {"file": "mine"}


def test_an_edited_file_is_the_users(tmp_path):
    write(tmp_path, "old")
    (tmp_path / "data").write_text("edited")
    with pytest.raises(HwgenError, match="data: this would be overwritten"):
        write(tmp_path, "new")
    with staged_folder(tmp_path, "marker") as stage:
        (stage / "marker").write_text("new")
    assert contents(tmp_path) == {"marker": "new", "data": "edited"}


def test_other_line_ends_are_no_edit(tmp_path):
    write(tmp_path, "old\n")
    (tmp_path / "data").write_bytes(b"old\r\n")
    write(tmp_path, "new")
    assert contents(tmp_path) == {"marker": "new", "data": "new"}


def test_outputs_of_two_kinds_share_a_folder(tmp_path):
    write(tmp_path, "old")
    with staged_folder(tmp_path, "other") as stage:
        (stage / "other").write_text("theirs")
    write(tmp_path, "new")
    assert contents(tmp_path) == {"marker": "new", "data": "new", "other": "theirs"}


def test_a_ledger_reaches_nothing_outside_its_folder(tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / "mine").write_text("old")
    (tmp_path / "out" / "link").symlink_to(tmp_path)
    listed = ledger.read(tmp_path / "out")["marker"]
    names = ["../mine", "link/mine", str(tmp_path / "mine")]
    ledger.write(tmp_path / "out", {"marker": listed | dict.fromkeys(names, listed["data"])})
    write(tmp_path / "out", "new")
    assert (tmp_path / "mine").read_text() == "old"


@pytest.mark.parametrize("inside", [False, True])
def test_the_folder_keeps_its_identity(tmp_path, monkeypatch, inside):
    write(tmp_path / "out", "old")
    before = (tmp_path / "out").stat().st_ino
    monkeypatch.chdir(tmp_path / "out" if inside else tmp_path)
    write(tmp_path / "out", "new")
    assert (tmp_path / "out").stat().st_ino == before
    assert contents(tmp_path) == {"out/marker": "new", "out/data": "new"}


def test_a_run_in_progress_is_no_leftover(tmp_path):
    with staged_folder(tmp_path / "out", "marker") as stage:
        (stage / "marker").write_text("slow")
        write(tmp_path / "out", "quick")
    assert contents(tmp_path) == {"out/marker": "slow"}
