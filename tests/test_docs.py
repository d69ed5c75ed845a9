"""The manual's commands run as shown, and print the lines shown under them."""

import dataclasses
import inspect
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench import manual
from hwgen import api, tfhe
from hwgen.cli.arguments import parser
from hwgen.tfhe import reference
from tests import released

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN_SLOWLY = ("digits", "engine-interface", "export", "ntt", "polynomials")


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


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(pytest.param(f"docs/{name}.md", marks=pytest.mark.slow) for name in RUN_SLOWLY),
    ],
)
def test_the_commands_run(checkout, hwgen, page):
    commands = list(sessions(ROOT / page))
    assert commands
    for (program, *words), shown in commands:
        if program == "python":
            printed = subprocess.run(
                [sys.executable, *words], capture_output=True, text=True, check=True
            ).stdout
        elif words[0] == "synth" or "--link" in words:
            # `make bench` and `make synth` do the routing, and there is no board.
            assert Path(words[1]).is_dir() and parser().parse_args(words)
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


@pytest.mark.slow
def test_make_demo_runs_and_exports(checkout):
    command = ["make", "demo", f"BIN={Path(sys.executable).parent}", "READY="]
    shutil.copy(ROOT / "Makefile", ".")
    printed = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "ciphertexts equal the reference's" in printed.stderr
    assert {"vector 0: [1]", "vector 1: [0]"} <= set(printed.stdout.splitlines())
    assert Path("build/demo/verilog/hwgen_engine.v").exists()


def test_make_targets_that_the_manual_names_exist():
    named = {
        target
        for page in PAGES
        for target in re.findall(r"(?:^|`|\$ )make ([a-z-]+)", page.read_text(), re.M)
    }
    assert {"demo", "test"} <= named <= set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.M))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], anchor
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_names_and_paths_exist(page):
    for quoted in re.findall(r"`([^`\n]+)`", page.read_text(encoding="utf-8")):
        if name := re.match(r"(hwgen\.(?!(?:bit|bin|xdc|json)$)[\w.]+|api\.\w+)", quoted):
            pkgutil.resolve_name("hwgen." * name[1].startswith("api") + name[1])
        elif re.fullmatch(r"(hwgen|sim|boards|bench|tests|examples)/[\w/.-]*", quoted):
            assert (ROOT / quoted).exists(), quoted
        elif re.fullmatch(r"[a-z_/]+\.py", quoted):
            assert list((ROOT / "hwgen").rglob(quoted)), quoted


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_their_flags_exist(page):
    commands = released.commands()
    for verb, rest in re.findall(
        r"(?:^|`|\$ |&& )hwgen ([a-z]+)( [^`\n&]*)(?=`|$)", page.read_text("utf-8"), re.M
    ):
        if flags := re.findall(r" (--?[a-zA-Z][a-z-]*)", rest):
            assert set(flags) <= {name for flag in commands[verb] for name in flag["names"]}, verb + rest


def test_the_api_page_gives_every_function_its_parameters():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    shown = {name: re.findall(r"\w+", given) for name, given in re.findall(r"`(\w+)\(([\w, *]*)\)`", text)}
    functions = {name: each for name in api.__all__ if inspect.isfunction(each := getattr(api, name))}
    assert shown == {
        name: [given for given in inspect.signature(each).parameters if given != "progress"]
        for name, each in functions.items()
    }


def test_the_glossarys_gate_is_the_references():
    rows = re.findall(
        r"^\| (\d) \| (\d+) \| (.*) \| (\d) \| (\d) \|$", (ROOT / "docs/glossary.md").read_text(), re.M
    )
    params = tfhe.named("slots4")
    # With no mask, the key plays no part, so one step of a key of zeros will do.
    short = dataclasses.replace(params, n=1)
    assert len(rows) == 4
    for total, step, taps, low, carry in rows:
        powers = reference.modulus_switch(short, np.array([0, int(total) << params.ks_bits - 3]))
        accumulator = reference.blind_rotate(short, np.zeros(short.rotation_key_shape, np.int64), powers)
        found = [
            round(reference.wire(short, accumulator, tap, 0)[-1] / params.unit) % 8
            for tap in np.eye(4, dtype=int)
        ]
        assert (powers[-1], " | ".join(map(str, found))) == (int(step), taps)
        assert int(low) + 2 * int(carry) == int(total)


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
