"""`python -m bench [TOPIC...]` measures those topics, or all, and rewrites their tables in the manual."""

import importlib
import pkgutil
import subprocess
import sys

from bench.common import ROOT, Skipped

_HELPERS = ("__main__", "common", "manual", "networks")


def topics() -> list[str]:
    modules = pkgutil.iter_modules([str(ROOT / "bench")])
    found = [m.name for m in modules if not m.ispkg and m.name not in _HELPERS]
    # The pictures are drawn from the other topics' tables.
    return sorted(found, key="pictures".__eq__)


def main(chosen: list[str]) -> int:
    if not set(chosen) <= set(topics()):
        print(f"usage: python -m bench [{'|'.join(topics())}]...", file=sys.stderr)
        return 2
    if len(chosen) != 1:
        # A process each, so that one topic's memory and threads do not colour the next one's figures.
        commands = ([sys.executable, "-m", "bench", topic] for topic in chosen or topics())
        return max(subprocess.run(command, cwd=ROOT).returncode != 0 for command in commands)
    print(f"## {chosen[0]}\n", flush=True)
    try:
        importlib.import_module(f"bench.{chosen[0]}").main()
    except Skipped as reason:
        print(f"Skipped: {reason}.\n")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
