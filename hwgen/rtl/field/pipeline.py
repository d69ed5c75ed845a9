"""Registers of a pipeline that never stalls. They have no reset: what they hold is flushed in time."""

from amaranth import Module, Signal, Value


def register(m: Module, value: Value, name: str) -> Signal:
    held = Signal(value.shape(), name=name, reset_less=True)
    m.d.sync += held.eq(value)
    return held


def delay(m: Module, value: Value, cycles: int, name: str) -> Value:
    for cycle in range(1, cycles + 1):
        value = register(m, value, f"{name}_{cycle}")
    return value
