"""`python -m bench [TOPIC [FLAGS]]` measures one topic, or each in turn."""

import importlib
import pkgutil
import subprocess
import sys

from bench.common import ROOT, Skipped


def topics() -> list[str]:
    modules = pkgutil.iter_modules([str(ROOT / "bench")])
    return [m.name for m in modules if not m.ispkg and m.name not in ("__main__", "common")]


def main(argv: list[str]) -> int:
    if not argv:
        # A process each, so that one topic's memory and threads do not colour the next one's figures.
        runs = [subprocess.run([sys.executable, "-m", "bench", topic], cwd=ROOT) for topic in topics()]
        return int(any(run.returncode for run in runs))
    if argv[0] not in topics():
        print(f"usage: python -m bench [{'|'.join(topics())}] [FLAGS]", file=sys.stderr)
        return 2
    print(f"## {argv[0]}\n", flush=True)
    try:
        importlib.import_module(f"bench.{argv[0]}").main(argv[1:])
    except Skipped as reason:
        print(f"Skipped: {reason}.\n")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
