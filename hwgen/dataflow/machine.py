"""Runs a program on words that are constants or nodes, which unrolls its loops and resolves its memory.

Each operation is looked at once, and becomes a closure that a loop's rounds share.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter

from hwgen.dataflow import buffers, control, floats, functions, integers, nests, views
from hwgen.dataflow.memory import Value, View, allocate
from hwgen.dataflow.site import CONSTANTS, Action, Body, Handler, Site
from hwgen.dataflow.state import Frame, State
from hwgen.tosa_to_arith.program import LOGISTIC, Block, Function, Operation, Program

_HANDLERS = integers.HANDLERS | floats.HANDLERS | buffers.HANDLERS | views.HANDLERS | control.HANDLERS
_HANDLERS |= functions.HANDLERS | nests.HANDLERS

OPERATORS = frozenset([*_HANDLERS, *CONSTANTS, "func.call", "memref.get_global"])


def _getter(values: Sequence[int]) -> Callable[[Frame], Sequence[Value]]:
    if len(values) > 1:
        return itemgetter(*values)
    return itemgetter(slice(values[0], values[0] + 1) if values else slice(0))


class Machine:
    """`externals` give meaning to functions that are only declared. Each also takes the state."""

    def __init__(self, program: Program, state: State, externals: Mapping[str, Action]) -> None:
        self._program, self._state, self._externals = program, state, externals
        self._handlers: dict[str, Handler] = {
            **_HANDLERS,
            "func.call": self._call_site,
            "memref.get_global": self._global_site,
        }
        self._globals: dict[str, View] = {}
        self._calls: dict[str, int] = {}
        self._stack: list[tuple[str, Callable[[bool], bool]]] = []
        # A frame has a place for each value, holding the constants already, and a last one for no result.
        self._frames = {
            name: [None] * (len(function.types) + 1) for name, function in program.functions.items()
        }
        self._bodies = {
            name: self._body(f, self._frames[name], f.body) for name, f in program.functions.items()
        }

    def call(self, name: str, *arguments: Value) -> Sequence[Value]:
        state = self._state
        if len(self._stack) > state.budget.limits.nesting:
            raise state.builder.error(
                f"calls nest more than {state.budget.limits.nesting} deep",
                "recursion must end whatever the secrets are; raise the limit with --max-nesting",
            )
        state.budget.expect(self._certain_calls(name), "this call")
        may_go_on = dict(self._stack).get(name) or state.budget.open_ended()
        if not may_go_on(False):
            raise state.builder.error(
                "this recursion does not end within the limit", "raise it with --max-iterations"
            )
        self._stack.append((name, may_go_on))
        caller, state.frame = state.frame, self._frames[name].copy()
        results = self._bodies[name](*arguments)
        state.frame = caller
        self._stack.pop()
        return results

    def _certain_calls(self, name: str) -> int:
        """A few functions that each call the next twice make more calls than could ever be counted."""
        if name not in self._calls:
            self._calls[name] = 1
            operations = self._program.functions[name].body.operations
            callees = [op.attributes["callee"] for op in operations if op.name == "func.call"]
            self._calls[name] += sum(self._certain_calls(c) for c in callees if c not in self._externals)
        return self._calls[name]

    def _body(self, function: Function, constants: Frame, block: Block | None) -> Body:
        if block is None:
            return list
        state, builder, steps = self._state, self._state.builder, []
        for operation in block.operations:
            has_constant = any(constants[value] is not None for value in operation.operands)
            site = Site(
                state, operation, function.types, partial(self._body, function, constants), has_constant
            )
            if operation.name in CONSTANTS and site.results[0].shape is None:
                value = operation.attributes.get("value")
                constants[operation.results[0]] = value if isinstance(value, int) else 0
            elif operation.name in self._handlers:
                action = self._handlers[operation.name](site)
                steps.append((operation.source, action, _getter(operation.operands), _target(operation)))
            else:
                raise site.unsupported()
        parameters, yielded = slice(block.arguments.start, block.arguments.stop), _getter(block.yielded)

        def run(*arguments: Value) -> Sequence[Value]:
            frame = state.frame
            frame[parameters] = arguments
            for builder.source, action, operands, target in steps:
                frame[target] = action(*operands(frame))
            return yielded(frame)

        return run

    def _call_site(self, site: Site) -> Action:
        name = site.attributes["callee"]
        if name.startswith(LOGISTIC) and len(site.operation.operands) == 1 and site.operand.kind == "float":
            return functions.function("logistic", site)
        if name in self._externals:
            return partial(self._externals[name], self._state)
        if name not in self._program.functions:
            raise site.builder.error(f"@{name} is declared but has no body", source=site.operation.source)
        return site.sequence(partial(self.call, name))

    def _global_site(self, site: Site) -> Action:
        name = site.attributes["name"]
        if name not in self._globals:
            site.builder.source = site.operation.source
            attributes = self._program.globals[name].attributes
            if "initial_value" not in attributes:
                raise site.builder.error(f"@{name} is declared but has no value")
            view = allocate(site.state, site.shape, site.result.width, attributes["initial_value"] or [0])
            view.buffer.constant = "constant" in attributes
            self._globals[name] = view
        return partial(self._globals.get, name)


def _target(operation: Operation) -> int | slice:
    results = operation.results
    return slice(results.start, results.stop) if len(results) > 1 else results[0] if results else -1
