"""The errors that users see. Anything else that escapes is a fault in hwgen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    """A place in a user's file. Lines and columns count from 1; 0 is unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join([self.file, *(str(n) for n in (self.line, self.column) if n)])


class HwgenError(Exception):
    """Bad input, or a check that failed."""

    exit_status = 1

    def __init__(self, message: str, location: Location | None = None, hint: str | None = None) -> None:
        super().__init__(message, location, hint)
        self.message = message
        self.location = location
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


class MismatchError(HwgenError):
    """Two levels of a program, or a result and its expected value, disagree."""


class UsageError(HwgenError):
    """Options that are malformed or do not go together."""

    exit_status = 2


class MissingToolError(HwgenError):
    """An outside program or an optional package is absent. The hint says how to get it."""

    exit_status = 3
