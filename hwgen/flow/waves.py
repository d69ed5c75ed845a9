"""The folder that `run --waves` leaves."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hwgen.atomic import staged_folder
from hwgen.errors import HwgenError
from hwgen.progress import Progress

_DUMP = "dump.vcd"


@contextmanager
def staged_waves(folder: Path, inputs: Sequence[object], progress: Progress) -> Generator[Path]:
    """As `staged_folder`, but a simulation that fails keeps its waveforms: that is when they are wanted."""
    failure = None
    with staged_folder(folder, _DUMP, inputs=inputs) as stage:
        try:
            yield stage
        except HwgenError as error:
            if not (stage / _DUMP).exists():
                raise
            failure = error
    progress.note(f"waveforms are in {folder}")
    if failure:
        raise failure
