"""The operators' table comes from the code: `python -m tests.dataflow.test_operator_table` rewrites it."""

import re
from pathlib import Path

from bench import manual
from hwgen.dataflow.functions import BOUNDS
from hwgen.dataflow.machine import OPERATORS
from hwgen.tosa_to_arith import comb, secrets, stablehlo
from hwgen.tosa_to_arith.operators import RENAMED, TOSA
from tests.dataflow.test_functions import SPELLINGS
from tests.tosa_to_arith.test_jax import CASES as EXPORTS
from tests.tosa_to_arith.upstream_cases import CASES

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"

# Tested by the programs of other tests.
_ELSEWHERE = """affine.apply affine.for affine.if affine.load affine.parallel affine.store cf.br cf.cond_br
    linalg.copy linalg.generic linalg.index linalg.matvec scf.forall stablehlo.compare stablehlo.constant
    stablehlo.convert"""


_TABLE = re.compile(r"^\| Dialect \|.*\n(?:\|.*\n)*", re.MULTILINE)


def table():
    names = {*OPERATORS, *CASES, *_ELSEWHERE.split(), *secrets.OPERATORS, *stablehlo.REWRITES, *comb.REWRITES}
    names |= {f"tosa.{name}" for name in (*TOSA, *RENAMED, "fully_connected")}
    names.update(*SPELLINGS.values())
    for case in EXPORTS.values():
        names.update(re.findall(r'= "?((?:stablehlo|chlo)\.\w+)', case["text"]))
    dialects = {}
    for name in sorted(names):
        dialect, _, operator = name.partition(".")
        dialects.setdefault(dialect, []).append(f"`{operator}`")
    rows = "".join(f"| `{dialect}` | {', '.join(found)} |\n" for dialect, found in dialects.items())
    return f"| Dialect | Operators |\n|---|---|\n{rows}"


def test_the_table_is_current():
    assert _TABLE.findall(PAGE.read_text(encoding="utf-8")) == [table()]


def test_the_page_states_each_functions_bound():
    rows = manual.read(PAGE.parent, "frontend.functions")
    assert {row["Function"].strip("`"): float(row["Bound, ulps"]) for row in rows} == BOUNDS


if __name__ == "__main__":
    PAGE.write_text(_TABLE.sub(table(), PAGE.read_text(encoding="utf-8")), encoding="utf-8")
