"""How far an evaluation has come, and the file that lets it resume."""

import socket
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hwgen.atomic import clear_leftovers
from hwgen.ir import container
from hwgen.ir.container import Format
from hwgen.tfhe.ntt import Words
from hwgen.tools.cache import digest

CHECKPOINT = Format("checkpoint")
SAVE_SECONDS = 30.0
# However many ciphertexts are alive, saving takes at most about a twentieth of the run.
_RUN_PER_SAVE = 20


@dataclass
class State:
    """The plan for `width` and `overlap` has run its batches below `settled`, and those in `ahead`.

    The first `entered` vectors' inputs have been taken. A live ciphertext has `unread` terms to serve.
    """

    width: int
    overlap: int
    settled: int = 0
    ahead: set[int] = field(default_factory=set)
    entered: int = 0
    live: dict[int, Words] = field(default_factory=dict)
    unread: dict[int, int] = field(default_factory=dict)


class Checkpoint:
    """`job` names the program, the key and the inputs. Another job's file is not resumed."""

    def __init__(self, path: Path, job: str) -> None:
        self.path, self._job = path, job
        self._due = time.monotonic() + SAVE_SECONDS

    @property
    def run(self) -> str:
        """A name that this run shares with those that resume it, and with no other."""
        return digest(socket.gethostname(), self.path.absolute(), self._job)

    def load(self) -> State | None:
        if not self.path.exists():
            return None
        with container.reading(self.path, CHECKPOINT) as contents:
            header, arrays = contents.header, contents.arrays
            if header["job"] != self._job:
                return None
            names = arrays["names"].tolist()
            rows = np.split(arrays["words"], np.cumsum(arrays["lengths"], dtype=np.int64))
            live = {name: row.astype(np.int64) for name, row in zip(names, rows, strict=False)}
            unread = dict(zip(names, arrays["unread"].tolist(), strict=True))
            plan = header["width"], header["overlap"]
            return State(*plan, header["settled"], set(header["ahead"]), header["entered"], live, unread)

    def discard(self) -> None:
        clear_leftovers(self.path)
        if CHECKPOINT.names(self.path):
            self.path.unlink()

    def save_if_due(self, state: State) -> None:
        began = time.monotonic()
        if began < self._due:
            return
        header = {name: getattr(state, name) for name in ("width", "overlap", "settled", "entered")}
        arrays = {
            "names": np.array(list(state.live), np.uint64),
            "unread": np.array([state.unread[name] for name in state.live], np.uint64),
            "lengths": np.array([len(row) for row in state.live.values()], np.uint64),
            "words": np.concatenate([np.zeros(0, np.int64), *state.live.values()]).view(np.uint64),
        }
        container.write(
            self.path, CHECKPOINT, {"job": self._job, "ahead": sorted(state.ahead), **header}, arrays
        )
        now = time.monotonic()
        self._due = now + max(SAVE_SECONDS, _RUN_PER_SAVE * (now - began))
