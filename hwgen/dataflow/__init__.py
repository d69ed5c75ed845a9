"""Runs a program's loops symbolically, which leaves its word graph."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from hwgen.dataflow.declared import Declared, with_ranges
from hwgen.dataflow.poly.unroll import unroll_polynomials
from hwgen.dataflow.unroll import Bindings, unroll
from hwgen.errors import UsageError
from hwgen.ir.limits import Limits
from hwgen.ir.poly import PolyProgram
from hwgen.ir.words import WordGraph
from hwgen.tosa_to_arith import is_polynomial, read_polynomials, read_program, request_for

__all__ = ["load"]


def load(
    path: Path | str,
    *,
    entry: str | None = None,
    bind: Bindings | None = None,
    shapes: Mapping[int, tuple[int, ...]] | None = None,
    ranges: Declared | None = None,
    debug_assertions: bool = False,
    limits: Limits | None = None,
) -> WordGraph | PolyProgram:
    """`bind` fixes arguments: given one's port, its function returns the flat, unsigned words."""
    request = request_for(Path(path), entry, shapes or {}, limits or Limits())
    program, stand_ins = (
        read_polynomials(request) if is_polynomial(request.text) else (read_program(request), None)
    )
    if stand_ins and stand_ins.ring:
        if ranges:
            raise UsageError("--range does not apply to a polynomial program")
        return unroll_polynomials(program, stand_ins.ring, stand_ins, bind or {}, request.limits)
    graph = unroll(with_ranges(program, ranges or {}), bind or {}, debug_assertions, request.limits)
    if request.origin:
        graph.signature = replace(graph.signature, outputs=request.origin.outputs)
    return graph
