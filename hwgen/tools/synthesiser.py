"""Yosys, from its Python package."""

import sys
from collections.abc import Sequence
from pathlib import Path

from hwgen.tools.processes import ToolError, run

_YOSYS_MAIN = "import sys\nfrom pyosys import libyosys\nfor step in sys.argv[1:]: libyosys.run_pass(step)"


def yosys(steps: Sequence[str], cwd: Path) -> str:
    """Run Yosys commands and give the log. Name files relative to `cwd`, so that no path needs quoting.

    Yosys ends its process on an error, so it gets a process of its own.
    """
    try:
        return run([sys.executable, "-P", "-c", _YOSYS_MAIN, *steps], cwd=cwd)
    except ToolError as error:
        raise ToolError("Yosys", error.log) from None
