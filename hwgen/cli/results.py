"""Results, on stdout."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hwgen.flow.results import Result


def print_results(results: Sequence["Result"], as_json: bool) -> None:
    rows: list[dict[str, Any]] = [
        {"outputs": [array.tolist() for array in result.outputs]}
        | ({} if result.cycles is None else {"cycles": result.cycles})
        for result in results
    ]
    if as_json:
        print(json.dumps({"vectors": rows}))
        return
    for index, row in enumerate(rows):
        print(f"vector {index}: " + ", ".join(map(json.dumps, row["outputs"])))
