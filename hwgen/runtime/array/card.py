"""What the array's driver needs of a vendor's library."""

from typing import Protocol

# Between two polls of a running array.
PAUSE_SECONDS = 0.001


class Buffer(Protocol):
    """Contiguous memory that the engines reach at `address`. It keeps the host's copy and theirs in step."""

    @property
    def address(self) -> int: ...

    def write(self, offset: int, data: bytes) -> None: ...

    def read(self, offset: int, length: int) -> bytes: ...

    def free(self) -> None: ...


class Card(Protocol):
    """Failure is a `HwgenError`. With `shared_keys`, all ports lead to one memory, so one copy serves."""

    @property
    def shared_keys(self) -> bool: ...

    def read_register(self, offset: int) -> int: ...

    def write_register(self, offset: int, value: int) -> None: ...

    def allocate(self, length: int, port: int | None) -> Buffer:
        """In the memory nearest to `port`, or without one in memory that all ports reach."""
        ...

    def wait(self) -> None: ...
