"""The command line in a process that has 20 s of CPU and 4 GB."""

import resource
import subprocess
import sys


def _restrict():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


def refusal(*words, cwd=None):
    command = [sys.executable, "-m", "hwgen", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=_restrict, cwd=cwd)
    assert done.returncode == 1, done.stderr
    return done.stderr
