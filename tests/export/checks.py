"""The outside tools that exports are held to."""

import pytest

from hwgen import tools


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
