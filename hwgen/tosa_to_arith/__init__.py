"""Reads a program in any spelling, and lowers it with upstream MLIR to loops over memrefs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from hwgen.ir.limits import Limits
from hwgen.tosa_to_arith import child
from hwgen.tosa_to_arith.files import read_mlir
from hwgen.tosa_to_arith.poly.rings import StandIns, is_polynomial
from hwgen.tosa_to_arith.program import Program, Request

__all__ = ["Program", "Request", "is_polynomial", "lower", "read_mlir", "read_polynomials", "read_program"]


def read_program(request: Request) -> Program:
    """The form that is compiled: scf, memref and arith, with no fault folded away."""
    return child.call(request.file, "read", request)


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
    request = Request(str(path), *read_mlir(Path(path)), entry, dict(shapes or {}), limits or Limits())
    return child.call(
        request.file, "print polynomials" if is_polynomial(request.text) else "print", request, to
    )
