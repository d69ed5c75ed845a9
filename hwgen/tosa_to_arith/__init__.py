"""Reads a program in any spelling, and lowers it with upstream MLIR to loops over memrefs."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from hwgen.ir.limits import Limits
from hwgen.tosa_to_arith import child
from hwgen.tosa_to_arith.files import request_for
from hwgen.tosa_to_arith.poly.rings import StandIns, is_polynomial
from hwgen.tosa_to_arith.program import Program, Request

__all__ = ["Program", "Request", "is_polynomial", "lower", "read_polynomials", "read_program", "request_for"]


def read_program(request: Request) -> Program:
    """The form that is compiled: scf, memref and arith, with no fault folded away."""
    program = child.call(request.file, "read", request)
    if request.origin:
        return replace(program, entry=program.entry._replace(arguments=request.origin.inputs))
    return program


def read_polynomials(request: Request) -> tuple[Program, StandIns]:
    """The same for a program that `is_polynomial`, with the types that stand in for its polynomials."""
    return child.call(request.file, "read polynomials", request)


def lower(
    path: Path | str,
    to: Literal["arith", "affine"] = "affine",
    *,
    entry: str | None = None,
    shapes: Mapping[int, tuple[int, ...]] | None = None,
    limits: Limits | None = None,
) -> str:
    """MLIR to read: `arith` has linalg on tensors, and `affine` has loops over memrefs."""
    request = request_for(Path(path), entry, shapes or {}, limits or Limits())
    return child.call(
        request.file, "print polynomials" if is_polynomial(request.text) else "print", request, to
    )
