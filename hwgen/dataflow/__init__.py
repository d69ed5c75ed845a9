"""Runs a program's loops symbolically, which leaves its word graph."""

from collections.abc import Mapping
from pathlib import Path

from hwgen.dataflow.unroll import Bindings, unroll
from hwgen.ir.limits import Limits
from hwgen.ir.words import WordGraph
from hwgen.tosa_to_arith import Request, read_mlir, read_program

__all__ = ["load"]


def load(
    path: Path | str,
    *,
    entry: str | None = None,
    bind: Bindings | None = None,
    shapes: Mapping[int, tuple[int, ...]] | None = None,
    debug_assertions: bool = False,
    limits: Limits | None = None,
) -> WordGraph:
    """`bind` fixes arguments: given one's port, its function returns the flat, unsigned words."""
    request = Request(str(path), *read_mlir(Path(path)), entry, dict(shapes or {}), limits or Limits())
    return unroll(read_program(request), bind or {}, debug_assertions, request.limits)
