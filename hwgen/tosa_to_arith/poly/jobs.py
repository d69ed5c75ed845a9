"""The child process's jobs for polynomial programs."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace

from hwgen.errors import HwgenError, Location
from hwgen.tosa_to_arith import pipeline
from hwgen.tosa_to_arith.extract import extract
from hwgen.tosa_to_arith.mlir import MlirOperation, run_passes
from hwgen.tosa_to_arith.pipeline import Announce
from hwgen.tosa_to_arith.poly.buffers import to_buffers
from hwgen.tosa_to_arith.poly.expand import expand
from hwgen.tosa_to_arith.poly.respell import respell_polynomials
from hwgen.tosa_to_arith.poly.rings import StandIns
from hwgen.tosa_to_arith.program import Interface, Program, Request


@contextmanager
def _loops(request: Request, announce: Announce) -> Generator[tuple[MlirOperation, Interface, StandIns]]:
    stand_ins = StandIns(location=Location(request.file))
    request = replace(request, text=respell_polynomials(request.text, request.file, stand_ins))
    try:
        with pipeline.lowered(
            request, "loops", announce, lambda module: expand(module, stand_ins)
        ) as lowered:
            yield *lowered, stand_ins
    except HwgenError as error:
        raise stand_ins.explain(error) from None


def read(announce: Announce, request: Request) -> tuple[Program, StandIns]:
    with _loops(request, announce) as (module, interface, stand_ins):
        return extract(module, interface), stand_ins


def print_lowered(announce: Announce, request: Request, form: str) -> str:
    """Both forms have buffers, as arith has no polynomials; `arith` keeps each primitive as a function."""
    with _loops(request, announce) as (module, _, stand_ins):
        if stand_ins.ring:
            to_buffers(module, stand_ins.ring, stand_ins)
        module.verify()
        run_passes(
            module,
            "symbol-dce,canonicalize,cse" if form == "arith" else "lower-affine,inline,symbol-dce",
            announce,
        )
        if form == "affine":
            pipeline.lower_to(module, form, announce)
        return module.get_asm()
