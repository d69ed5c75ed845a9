"""How a long step tells its caller where it is."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Step:
    """`result` is what the step came to, such as `1,204 rotations`."""

    name: str
    result: str = ""


class Progress:
    """Says nothing. The command line has a subclass that prints."""

    def expect(self, steps: int) -> None:
        """So many steps follow."""

    @contextmanager
    def step(self, name: str) -> Generator[Step]:
        yield Step(name)

    def advance(self, done: int, total: int, unit: str) -> None:
        """The current step has done so many of its units."""

    def note(self, text: str) -> None:
        """Something that the user should know now, such as why the next minutes will be quiet."""


SILENT = Progress()
