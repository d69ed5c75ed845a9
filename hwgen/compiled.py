"""How inner loops are compiled by numba, and where their machine code is kept.

Compiling is most of a first run, and wrappers are much of compiling, so only an `entry` gets one.

The code is kept in hwgen's cache, under a digest of its sources. numba's own choice is beside the source,
which may be read-only; and it would not notice a change to a function that is called from another file.
"""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import caching, config
from numpy.typing import NDArray

from hwgen.tools.cache import cache_root

Array = NDArray[Any]
_F = TypeVar("_F", bound=Callable[..., object])
_LOCATORS = "CACHE_LOCATOR_CLASSES"
_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from hwgen\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_USES_NUMBA = re.compile(r"^(from|import) (numba|hwgen\.compiled)\b", re.MULTILINE)


class _Locator(caching.UserWideCacheLocator):
    def __init__(self, py_func: FunctionType, py_file: str) -> None:
        super().__init__(py_func, py_file)
        self._cache_path = str(cache_root() / "compiled" / sources_digest(Path(py_file)))


@functools.cache
def sources_digest(file: Path) -> str:
    """Of a file, and of all compiled files that it imports, directly or through a package's `__init__`."""
    found, waiting = {file: file.read_text("utf-8")}, [file]
    while waiting:
        for module, names in _IMPORT.findall(found[waiting.pop()]):
            base = _PACKAGE.joinpath(*module.split("."))
            inside = (base / f"{name}.py" for name in re.findall(r"\w+", names))
            for path in (base.with_suffix(".py"), base / "__init__.py", *inside):
                if path not in found and path.is_file():
                    text = path.read_text("utf-8")
                    if path.name == "__init__.py" or _USES_NUMBA.search(text):
                        found[path] = text
                        waiting.append(path)
    texts = sorted(text for path, text in found.items() if path.name != "__init__.py")
    return hashlib.sha256("".join([file.name, *texts]).encode()).hexdigest()[:24]


def compiler(*, cache: bool = True, **options: Any) -> Callable[[_F], _F]:
    """A decorator with these options of `numba.njit`. The function runs without the GIL."""

    def decorate(function: _F) -> _F:
        # numba reads this setting as it decorates, so the user's own functions are not affected.
        theirs = getattr(config, _LOCATORS)
        setattr(config, _LOCATORS, f"{__name__}._Locator")
        try:
            return cast(_F, njit(cache=cache, nogil=True, **options)(function))
        finally:
            setattr(config, _LOCATORS, theirs)

    return decorate


def entry(function: _F) -> _F:
    """For a function that Python calls."""
    return compiler(no_cfunc_wrapper=True, error_model="numpy")(function)


def inner(function: _F) -> _F:
    """For a function that only compiled code may call."""
    return compiler(no_cfunc_wrapper=True, no_cpython_wrapper=True, error_model="numpy")(function)
