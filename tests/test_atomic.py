import pytest

from hwgen.atomic import staged_file, staged_folder
from hwgen.errors import HwgenError


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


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
    with pytest.raises(HwgenError, match="already holds data"):
        write(tmp_path, "new")
    assert contents(tmp_path) == {"data": "mine"}


def test_an_interrupted_file_keeps_the_old_one(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged_file(tmp_path / "file") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"file": "old"}
