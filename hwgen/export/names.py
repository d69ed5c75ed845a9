"""Identifiers that are legal, unescaped, in Verilog, SystemVerilog and the C++ that Verilator writes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from importlib import resources

_RESERVED = frozenset((resources.files("hwgen.export") / "templates" / "reserved.txt").read_text().split())
_LONGEST = 80


def legal(text: str) -> str:
    """Letters, digits and single underscores only, so that no text of the user's can become code."""
    plain = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    name = re.sub(r"[^A-Za-z0-9]+", "_", plain)[:_LONGEST].strip("_")
    if not name[:1].isalpha():
        name = f"n{name}"
    return f"{name}_" if name in _RESERVED else name


class Names:
    """One scope's identifiers. They differ by more than case, as some tools and file systems ignore it."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in taken}
        self._tries: Counter[str] = Counter()

    def fresh(self, wish: str) -> str:
        name = stem = legal(wish)
        while name.lower() in self._taken:
            self._tries[stem] += 1
            name = f"{stem.rstrip('_')}_{self._tries[stem] + 1}"
        self._taken.add(name.lower())
        return name
