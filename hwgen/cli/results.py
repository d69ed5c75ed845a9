"""Results, on stdout."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hwgen.flow.results import Result


def add_result_flags(command: ArgumentParser) -> None:
    form = command.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the results as JSON")
    form.add_argument("--csv", action="store_true", help="print the results as CSV, a row for each vector")


def print_results(results: Sequence["Result"], as_json: bool, as_csv: bool = False) -> None:
    """A model's results go by their names."""
    ports = results[0].ports if results else ()
    names = [port.name for port in ports] if any(port.coding for port in ports) else []
    if as_csv:
        from hwgen.ir.csv_vectors import csv_text

        print(csv_text(ports, [result.outputs for result in results]), end="")
    elif as_json:
        rows = [
            {"outputs": [array.tolist() for array in result.outputs]}
            | ({} if result.cycles is None else {"cycles": result.cycles})
            for result in results
        ]
        print(json.dumps(({"names": names} if names else {}) | {"vectors": rows}))
    else:
        for index, result in enumerate(results):
            texts = [json.dumps(array.tolist()) for array in result.outputs]
            named = [f"{name} = {text}" for name, text in zip(names, texts, strict=False)]
            print(f"vector {index}: " + ", ".join(named or texts))
