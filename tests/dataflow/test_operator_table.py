"""docs/operators.md is made from the code: `python -m tests.dataflow.test_operator_table` rewrites it."""

from pathlib import Path

from hwgen.dataflow.machine import OPERATORS
from hwgen.tosa_to_arith import secrets, stablehlo
from hwgen.tosa_to_arith.operators import RENAMED, TOSA
from tests.tosa_to_arith.upstream_cases import CASES

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"

_HEAD = """# Supported operators

`python -m tests.dataflow.test_operator_table` generates this page from the code, and a test keeps it current.
Any other operator is refused with its name and location. [inputs.md](inputs.md) has the types and the rules.

| Dialect | Operators |
|---|---|
"""
_TAIL = """
TOSA's list is its whole integer profile, with the int4, int16, double-round and control-flow extensions, and
the float operators that need only add, multiply, divide, compare and convert. Not supported: `exp`, `log`,
`pow`, `rsqrt`, `sigmoid`, `tanh`, `erf`, `sin`, `cos`, the FFTs, variables and `custom`. A quantised model
has tables in place of those functions.

Upstream MLIR lowers `tensor`, `linalg`, `affine` and `stablehlo`. Their rows name the operators that have a
test here; any other that upstream lowers to the remaining rows also works, such as every named `linalg`
operator. `stablehlo.sort` and `stablehlo.scatter` do not.
"""
# Tested by the programs of other tests.
_ELSEWHERE = """affine.apply affine.for affine.if affine.load affine.parallel affine.store cf.br cf.cond_br
    linalg.copy linalg.generic linalg.index linalg.matvec scf.forall stablehlo.compare stablehlo.constant
    stablehlo.convert"""


def page():
    names = {*OPERATORS, *CASES, *_ELSEWHERE.split(), *secrets.OPERATORS, *stablehlo.REWRITES}
    names |= {f"tosa.{name}" for name in (*TOSA, *RENAMED, "fully_connected")}
    dialects = {}
    for name in sorted(names):
        dialect, _, operator = name.partition(".")
        dialects.setdefault(dialect, []).append(f"`{operator}`")
    return (
        _HEAD
        + "".join(f"| `{dialect}` | {', '.join(found)} |\n" for dialect, found in dialects.items())
        + _TAIL
    )


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
