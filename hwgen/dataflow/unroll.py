"""From a lowered program to its word graph: the ports, and one run between them."""

import gc
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwgen.dataflow.builder import Word
from hwgen.dataflow.machine import Machine
from hwgen.dataflow.memory import allocate, contents
from hwgen.dataflow.site import Action
from hwgen.dataflow.state import Frame, State
from hwgen.errors import UsageError
from hwgen.ir.limits import Limits
from hwgen.ir.ranges import input_range
from hwgen.ir.signature import Port, Signature
from hwgen.ir.words import WordGraph
from hwgen.tosa_to_arith.program import Program

Bindings = Mapping[int, Callable[[Port], NDArray[np.generic]]]

# Enough for regions and calls nested a thousand deep, and within an 8 MB stack.
_FRAMES = 6_000


def unroll(
    program: Program,
    bind: Bindings,
    debug_assertions: bool,
    limits: Limits,
    externals: Mapping[str, Action] | None = None,
) -> WordGraph:
    state = State(program.sources, limits, debug_assertions)
    with _room_to_run():
        try:
            return _run(program, Machine(program, state, externals or {}), bind, state)
        except RecursionError:
            raise state.builder.error("calls and regions nest too deeply for Python's stack") from None


@contextmanager
def _room_to_run() -> Iterator[None]:
    """The cycle collector would walk the growing graph over and over, and find nothing to free."""
    collecting, frames = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    sys.setrecursionlimit(max(frames, _FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(frames)
        if collecting:
            gc.enable()


def _run(program: Program, machine: Machine, bind: Bindings, state: State) -> WordGraph:
    entry = program.entry
    state.builder.source = 0
    arguments = _arguments(program, bind, state)
    results = machine.call(entry.name, *arguments)

    state.builder.source = 0
    named = [
        (f"result{i}", element, value)
        for i, (element, value) in enumerate(zip(entry.results, results, strict=True))
    ]
    written = [index for index in sorted(entry.memrefs) if arguments[index].buffer.written]
    named += [(entry.arguments[i].name, entry.arguments[i].element, arguments[i]) for i in written]
    ports, outputs = [], []
    for name, element, value in named:
        (shape, words), *others = (
            {(): [value]} if isinstance(value, int) else contents(state, value)
        ).items()
        if others:
            raise state.builder.error(f"the shape of {name} depends on secret data")
        ports.append(Port(name, element, shape))
        outputs += [(word, element.width) for word in words]
    outputs += [(failed, 1) for failed in state.failures.values()]
    inputs = tuple(port for index, port in enumerate(entry.arguments) if index not in bind)
    return state.builder.finish(Signature(entry.name, inputs, tuple(ports), tuple(state.failures)), outputs)


def _arguments(program: Program, bind: Bindings, state: State) -> Frame:
    entry = program.entry
    for index in bind:
        if not 0 <= index < len(entry.arguments):
            raise UsageError(f"--bind names argument {index}, but @{entry.name} takes {len(entry.arguments)}")
        if index in entry.marked:
            raise state.builder.error(
                f"argument {index} is marked secret, so --bind cannot fix it",
                "a bound value is compiled into the circuit, unencrypted; remove the mark if it is public",
            )
    function, values, position = program.functions[entry.name], [], 0
    for index, (port, value) in enumerate(zip(entry.arguments, function.body.arguments, strict=True)):
        if index in bind:
            words: list[Word] = bind[index](replace(port, secret=False)).tolist()
        else:
            state.budget.spend(0, "this argument", words=math.prod(port.shape))
            words = [state.builder.input(port.element.width, position + i) for i in range(port.size)]
            position += port.size
            for word in words if port.bounds else ():
                state.ranges.declare(word, input_range(port))
        is_scalar = function.types[value].shape is None
        values.append(words[0] if is_scalar else allocate(state, port.shape, port.element.width, words))
    return values
