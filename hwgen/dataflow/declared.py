"""Gives arguments the ranges that the user declares for them."""

from collections.abc import Mapping
from dataclasses import replace

from hwgen.errors import UsageError
from hwgen.ir.signature import Port
from hwgen.ir.values import integer_range
from hwgen.tosa_to_arith.program import Program

# For an argument's index or name, its least and greatest value.
Declared = Mapping[int | str, tuple[int, int]]


def with_ranges(program: Program, ranges: Declared) -> Program:
    entry = program.entry
    ports, seen = list(entry.arguments), set()
    indices = {port.alias: index for index, port in enumerate(ports) if port.alias}
    indices |= {port.name: index for index, port in enumerate(ports)}
    for name, (low, high) in ranges.items():
        index = indices.get(name, -1) if isinstance(name, str) else name
        if not 0 <= index < len(ports):
            raise UsageError(
                f"--range names argument {name}, which @{entry.name} does not have",
                hint=f"its arguments are: {', '.join(port.name for port in ports) or 'none'}",
            )
        if index in seen:
            raise UsageError(f"--range is given twice for {ports[index].name}")
        seen.add(index)
        ports[index] = _bounded(ports[index], low, high)
    return replace(program, entry=entry._replace(arguments=tuple(ports)))


def _bounded(port: Port, low: int, high: int) -> Port:
    if port.element.kind == "float" or port.coding:
        raise UsageError(
            f"--range is for integers that are encrypted as they are, and {port.name} is {port.seen.type}"
        )
    if low > high:
        raise UsageError(f"the range {low}:{high} of {port.name} is empty", hint="write it as LOW:HIGH")
    least, greatest = port.bounds or integer_range(port.element)
    if low < least or high > greatest:
        raise UsageError(
            f"the range {low}:{high} does not fit {port.name}, which is {port.type}",
            hint=f"keep it within {least}:{greatest}",
        )
    return replace(port, bounds=(int(low), int(high)))
