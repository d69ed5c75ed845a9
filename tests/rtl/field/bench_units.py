"""Multipliers and butterflies against Python's integers."""

import itertools
import random

import cocotb
from cocotb.triggers import FallingEdge

from hwgen.arch.field import Field
from hwgen.runtime.poly.frames import corner_values
from hwgen.sim.runner import bench_settings
from hwgen.sim.streams import start

BARRETT_TRAP = 0x6E63593A


def operands(q):
    pairs = list(itertools.product([*corner_values(q), BARRETT_TRAP % q], repeat=2))
    # Products just beside a multiple of q are where an estimated quotient goes wrong.
    for a in (random.randrange(q // 2, q) for _ in range(40)):
        pairs += [(a, pow(a, -1, q)), (a, q - pow(a, -1, q))]
    return pairs + [(random.randrange(q), random.randrange(q)) for _ in range(100)]


async def trace(dut, name, inputs, outputs, latency):
    """Drive a column of values into each input, one a cycle, and give each output's, `latency` later."""
    count, seen = min(map(len, inputs.values())), []
    for cycle in range(count + latency):
        await FallingEdge(dut.clk)
        seen.append(tuple(int(dut[f"{name}_{port}"].value) for port in outputs))
        for port, column in inputs.items():
            dut[f"{name}_{port}"].value = column[cycle % len(column)]
    return seen[latency:]


async def check_multiplier(dut, name, field):
    q = field.modulus
    pairs = operands(q) + [(2**field.width - 1, b) for b in corner_values(q)]
    a, b = zip(*pairs, strict=True)
    results = await trace(dut, name, {"a": a, "b": b}, "y", field.multiply_latency)
    for (a, b), (y,) in zip(pairs, results, strict=True):
        assert y < q and y * field.radix % q == a * b % q, f"{a:#x} * {b:#x} modulo {q:#x}"
    if q == 0x7FE01001:
        assert results[pairs.index((BARRETT_TRAP, BARRETT_TRAP))] == (364272609,)


async def check_butterfly(dut, name, field, direction):
    q = field.modulus
    cases = [(a, b, w) for a, b in operands(q) for w in (1, random.randrange(q))]
    a, b, w = zip(*cases, strict=True)
    inputs = {"a": a, "b": b, "w": [0] * (direction != "forward") + [field.factor(each) for each in w]}
    results = await trace(dut, name, inputs, "xy", field.butterfly_latency)
    for (a, b, w), result in zip(cases, results, strict=True):
        x, y = (a + b, (a - b) * w) if direction == "inverse" else (a + b * w, a - b * w)
        assert result == (x % q, y % q), f"{direction} {a:#x}, {b:#x}, {w:#x} modulo {q:#x}"


@cocotb.test()
async def units_match_integers(dut):
    await start(dut)
    checks = []
    for number, (modulus, dsp, forced, direction) in enumerate(bench_settings()):
        name, field = f"unit{number}", Field(modulus, tuple(dsp), forced)
        check = (
            check_butterfly(dut, name, field, direction) if direction else check_multiplier(dut, name, field)
        )
        checks.append(cocotb.start_soon(check))
    for check in checks:
        await check
