"""The outside tools that exports are held to."""

import os
import re
import sys
from pathlib import Path

import pytest

from hwgen import tools
from hwgen.export.package import Manifest
from hwgen.sim import verilate
from hwgen.sim.runner import RANDOM_POWER_UP


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return list(files)


def need(program):
    return program.locate() or pytest.skip(f"{program.name} is not installed")


def icarus(arguments, folder):
    tools.run([need(tools.ICARUS), "-g2005", "-o", "icarus.vvp", *arguments], cwd=folder)
    return tools.run(["vvp", "-N", "icarus.vvp"], cwd=folder)


def lint(arguments, folder):
    tools.verilator().run(["--lint-only", "-Wall", "--default-language", "1364-2005", *arguments], folder)


def slang(paths, language, strict=True):
    import pyslang

    driver = pyslang.driver.Driver()
    driver.addStandardArgs()
    assert driver.parseCommandLine(
        " ".join([f"slang --std {language} {'-Werror' * strict}", *(f'"{path}"' for path in paths)])
    )
    assert driver.processOptions() and driver.parseAllSources() and driver.runFullCompilation(quiet=True)


def accept(folder):
    """All that a receiver checks without simulating."""
    manifest = Manifest.open(folder)
    assert sorted(manifest.sources) == sorted(path.name for path in folder.glob("*.v"))
    lint(["-f", "files.f"], folder)
    slang([folder / name for name in manifest.sources], "1364-2005")
    steps = [f"read_verilog {' '.join(manifest.sources)}", f"hierarchy -check -top {manifest.top}", "proc"]
    steps += ["select -assert-none t:$*latch* t:$sr", "flatten", "check -assert"]
    tools.yosys(steps, folder)

    bodies = [re.sub(r"^module \w+", "", (folder / name).read_text()) for name in manifest.sources]
    assert len(set(bodies)) == len(bodies)
    assert not re.search(r"\\|lint_off" + r"|\binitial\b" * (manifest.target == "asic"), "".join(bodies))
    for path in (path for path in folder.rglob("*") if path.is_file()):
        assert not any(
            bytes(Path(place)) in path.read_bytes()
            for place in (folder.parent, Path(tools.__file__).parent, sys.prefix)
        )


def bench_of(folder):
    return f"tb/{Manifest.open(folder).top}_tb.v"


def in_icarus(folder):
    return icarus(["-f", "files.f", bench_of(folder)], folder)


def in_verilator(folder, listing="files.f"):
    manifest, names = Manifest.open(folder), (folder / listing).read_text().split()
    sources = {Path(name).name: (folder / name).read_text() for name in [*names, bench_of(folder)]}
    simulator = verilate.build(sources, f"{manifest.top}_tb", for_cocotb=False)
    return tools.run([simulator, *RANDOM_POWER_UP], cwd=folder)


def plant(folder, files, pattern, replacement):
    """Change the first match in the first of these files that has one."""
    path = next(path for path in sorted(folder.glob(files)) if re.search(pattern, path.read_text()))
    path.write_text(re.sub(pattern, replacement, path.read_text(), count=1))


def fusesoc(folder, target, work):
    """From a folder of its own, with the Verilator that hwgen found."""
    verilator = tools.verilator()
    (work / "bin").mkdir(exist_ok=True)
    if not (work / "bin" / "verilator").exists():
        (work / "bin" / "verilator").symlink_to(verilator.path)
    environment = {"PATH": f"{work / 'bin'}{os.pathsep}{os.environ['PATH']}", "XDG_CACHE_HOME": str(work)}
    environment |= {"XDG_DATA_HOME": str(work), "XDG_CONFIG_HOME": str(work)}
    command = [sys.executable, "-m", "fusesoc.main", "--cores-root", folder, "run", "--target", target]
    return tools.run([*command, f"hwgen:export:{Manifest.open(folder).top}"], cwd=work, env=environment)
