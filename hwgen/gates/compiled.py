"""How the mapper's inner loops are compiled.

Compiling is most of a first run, and wrappers are much of compiling, so only an `entry` gets one.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]
_F = TypeVar("_F", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}


def entry(function: _F) -> _F:
    """For a function that Python calls."""
    return cast(_F, njit(**_OPTIONS)(function))


def inner(function: _F) -> _F:
    """For a function that only compiled code may call."""
    return cast(_F, njit(**_INNER_OPTIONS)(function))
