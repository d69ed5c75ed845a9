"""The manual's commands run as shown, and print the lines shown under them."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench import manual
from hwgen.cli.arguments import parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def sessions(page):
    for block in blocks(page, "console"):
        for entry in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *shown = entry.splitlines()
            yield shlex.split(command, comments=True), shown


@pytest.fixture
def checkout(tmp_path, monkeypatch, examples):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", pytest.param("docs/digits.md", marks=pytest.mark.slow)])
def test_the_commands_run(checkout, hwgen, page):
    commands = list(sessions(ROOT / page))
    assert commands
    for (program, *words), shown in commands:
        if program == "python":
            printed = subprocess.run(
                [sys.executable, *words], capture_output=True, text=True, check=True
            ).stdout
        elif words[0] == "synth":
            # Routing an engine takes longer than all tests together; `make bench` and `make synth` do it.
            assert (parser().parse_args(words).build / "program.bin").exists()
            continue
        else:
            status, out, err = hwgen(*words)
            assert (program, status) == ("hwgen", 0), err
            printed = out + err
        assert set(shown) <= set(printed.splitlines())


def test_the_api_example_runs(checkout):
    (code,) = blocks(ROOT / "docs/api.md", "python")
    exec(code, {})
    assert Path("build/distances.enc").exists()


def test_make_targets_that_the_manual_names_exist():
    named = {
        target
        for page in PAGES
        for target in re.findall(r"(?:^|`|\$ )make ([a-z-]+)", page.read_text(), re.M)
    }
    assert {"demo", "test"} <= named <= set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.M))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert not [link for link in links if not (page.parent / link).exists()]
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8")


def test_the_bench_rewrites_its_table_and_nothing_else(tmp_path):
    (tmp_path / "page.md").write_text("| kept |\n\n<!-- bench: a.b -->\n| old |\n|---|\n| 1 |\n\nAfter.\n")
    manual.rewrite(tmp_path, "a.b", ["| x | y |", "|---|---|", r"| \1 | 2 |"])
    assert manual.read(tmp_path, "a.b") == [{"x": r"\1", "y": "2"}]
    assert (tmp_path / "page.md").read_text().startswith("| kept |\n\n<!--")
    assert (tmp_path / "page.md").read_text().endswith("2 |\n\nAfter.\n")
    with pytest.raises(LookupError, match="not 0 times"):
        manual.rewrite(tmp_path, "a.c", [])


def test_each_measured_table_stands_once_and_has_its_bench():
    marked = [
        name for page in PAGES for name in re.findall(r"<!-- bench: (\S+) -->", page.read_text("utf-8"))
    ]
    assert len(marked) == len(set(marked))
    for name in marked:
        assert f'"{name}"' in (ROOT / "bench" / f"{name.partition('.')[0]}.py").read_text(), name
        assert manual.read(ROOT / "docs", name), f"{name} is empty"
