"""Progress and errors, on stderr."""

import itertools
import sys
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

from tqdm import tqdm

from hwgen.errors import HwgenError, Location
from hwgen.progress import Progress, Step

# Without a terminal there are no bars, and a long step says where it is this often.
_LOG_SECONDS = 15
_EXCERPT_COLUMNS = 100


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


class Console(Progress):
    def __init__(self) -> None:
        self._number = self._expected = 0
        self._open: list[Step] = []
        self._bar: tqdm | None = None
        self._counting: tuple[int, str] | None = None
        self._first = (0, 0.0)
        self._logged = 0.0

    def expect(self, steps: int) -> None:
        self._expected = self._number + steps

    @contextmanager
    def step(self, name: str) -> Generator[Step]:
        self._number += not self._open
        step, began = Step(name), time.monotonic()
        self._open.append(step)
        try:
            yield step
            result = f"{step.result}  " if step.result else ""
            line = f"{self._label()}  {result}{time.monotonic() - began:.1f} s"
        finally:
            self._stop_counting()
            self._open.pop()
        say(line)

    def advance(self, done: int, total: int, unit: str) -> None:
        now = time.monotonic()
        if self._counting != (total, unit):
            self._stop_counting()
            self._counting, self._first, self._logged = (total, unit), (done, now), now
            if sys.stderr.isatty():
                self._bar = tqdm(desc=self._label(), initial=done, total=total, unit=f" {unit}", leave=False)
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif now - self._logged >= _LOG_SECONDS and self._first[0] < done <= total:
            self._logged = now
            left = (total - done) * (now - self._first[1]) / (done - self._first[0])
            say(f"{self._label()}  {done:,} of {total:,} {unit}, {tqdm.format_interval(left)} left")

    def note(self, text: str) -> None:
        say(text)

    def _label(self) -> str:
        count = f"{self._number}/{self._expected}" if self._number <= self._expected else self._number
        return f"[{count}] " + ": ".join(step.name for step in self._open)

    def _stop_counting(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = self._counting = None


def show_error(error: HwgenError) -> None:
    lines = f"{error.location or 'hwgen'}: error: {error.message}".split("\n")
    if error.location and error.location.line:
        lines += _excerpt(error.location)
    if error.hint:
        lines += f"hint: {error.hint}".split("\n")
    # A file's own bytes must not reach the terminal as control codes.
    say("\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines))


def _excerpt(where: Location) -> list[str]:
    with (
        suppress(OSError, StopIteration),
        Path(where.file).open(encoding="utf-8-sig", errors="replace") as file,
    ):
        line = next(itertools.islice(file, where.line - 1, None)).rstrip()
        skipped = max(0, where.column - _EXCERPT_COLUMNS * 3 // 4)
        quoted = [f"{where.line:4} | {line[skipped : skipped + _EXCERPT_COLUMNS]}"]
        if where.column:
            quoted.append(" " * len(f"{where.line:4}") + " | " + "^".rjust(where.column - skipped))
        return quoted
    return []
