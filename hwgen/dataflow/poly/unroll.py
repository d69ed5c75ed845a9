"""Runs a polynomial program's loops with the word machine, and gives its primitives their meaning.

In that machine a computed polynomial is a constant, the number of its node. A residue that is not a constant
is an input, numbered on from the program's own.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.arch.poly.arithmetic import recombine
from hwgen.dataflow.builder import Word
from hwgen.dataflow.memory import View, allocate, contents
from hwgen.dataflow.poly.rows import Given, Pending, Residue, Rows
from hwgen.dataflow.state import State
from hwgen.dataflow.unroll import Bindings, unroll
from hwgen.errors import HwgenError, Location
from hwgen.ir.limits import Limits
from hwgen.ir.poly import InputRow, PolyOp, PolyProgram, monomial
from hwgen.ir.signature import Port, Signature
from hwgen.ir.words import Op
from hwgen.ir.words_eval import signed
from hwgen.tosa_to_arith.poly.rings import PRIMITIVE, Ring, StandIns
from hwgen.tosa_to_arith.program import Program, check_elements

_Nodes = Sequence[tuple[Op, int, tuple[int, ...], Any]]
_INDEX = 64
_ON_RESIDUES = {"add": PolyOp.ADD, "sub": PolyOp.SUB, "mul": PolyOp.POINTWISE}


def unroll_polynomials(
    program: Program, ring: Ring, stand_ins: StandIns, bind: Bindings, limits: Limits
) -> PolyProgram:
    return _Run(program, ring, stand_ins, bind, limits).finish()


class _Run:
    def __init__(
        self, program: Program, ring: Ring, stand_ins: StandIns, bind: Bindings, limits: Limits
    ) -> None:
        self.program, self.ring, self.stand_ins = program, ring, stand_ins
        self.bind, self.limits = bind, limits
        self.rows = Rows(ring.degree, ring.modulus)
        self.residue_width = stand_ins.width("residue", ring)
        # For each of the machine's input words, the first element of the arguments that it stands for.
        self.starts: list[int] = []
        self.is_residue: list[bool] = []
        elements = 0
        for index, argument in enumerate(program.entry.arguments):
            if index not in bind:
                port = self.port(argument)
                size = port.size // max(1, len(port.element.limbs))
                self.starts += range(elements, elements + size, size // argument.size if size else 1)
                self.is_residue += [port.element.kind == "residue"] * argument.size
                elements += size

    def is_polynomial(self, width: int) -> bool:
        return self.stand_ins.form(width) in ("coefficients", "values")

    def port(self, port: Port) -> Port:
        """As the user sees it."""
        ring, width = self.ring, port.element.width
        limbs = (len(ring.limbs),) if ring.limbs else ()
        if self.is_polynomial(width):
            port = replace(port, element=ring.element, shape=(*port.shape, ring.degree, *limbs))
        elif width == self.residue_width or (port.element.kind == "int" and ring.is_residue_width(width)):
            port = replace(port, element=ring.element, shape=(*port.shape, *limbs))
        try:
            check_elements(port.shape, self.limits)
        except HwgenError as error:
            raise HwgenError(error.message, self.program.entry.source.location, error.hint) from None
        return port

    def bound(self, read: Callable[[Port], NDArray[np.generic]], port: Port) -> NDArray[np.generic]:
        seen = self.port(port)
        words = read(seen)
        if limbs := seen.element.limbs:
            words = np.array(
                [recombine(each, limbs) for each in words.reshape(-1, len(limbs)).tolist()], object
            )
        if not self.is_polynomial(port.element.width):
            return words
        return np.array([self.rows.constant(row) for row in words.reshape(-1, self.ring.degree).tolist()])

    def origin(self, nodes: _Nodes, node: int) -> int:
        """The position of the input word that a node is, perhaps resized with no change of value."""
        op, width, args, attr = nodes[node]
        if op == Op.INPUT:
            return attr
        if op in (Op.SEXT, Op.ZEXT, Op.TRUNC):
            position, bits = self.origin(nodes, args[0]), self.ring.element.width
            if position < len(self.starts) and not self.is_residue[position]:
                if op == Op.SEXT:
                    return position
            elif min(width, nodes[args[0]][1]) >= bits + (op == Op.SEXT):
                return position
        raise HwgenError(
            "this depends on integer arithmetic or a choice that is made at run time",
            hint="the accelerator has only polynomial and mod_arith operators; --bind fixes an argument",
        )

    def residue(self, nodes: _Nodes, word: Word, width: int) -> int:
        if word >= 0:
            return self.rows.residue(self.ring.residue(word, width))
        position = self.origin(nodes, ~word)
        return (
            position - len(self.starts)
            if position >= len(self.starts)
            else self.rows.residue(Given(self.starts[position]))
        )

    def polynomial(self, nodes: _Nodes, word: Word) -> int:
        if word >= 0:
            return word
        start = self.starts[self.origin(nodes, ~word)]
        return self.rows.input(InputRow(tuple(range(start, start + self.ring.degree))))

    def word(self, state: State, residue: Residue, width: int) -> Word:
        if isinstance(residue, int):
            return residue
        return state.builder.input(width, len(self.starts) + self.rows.residue(residue))

    def primitive(self, name: str, state: State, *operands: Any) -> Any:
        try:
            if len(self.rows.nodes) * self.ring.degree > self.limits.gates * 10:
                raise HwgenError("this program has too many polynomial operations", hint="raise --max-gates")
            return self.apply(name, state, *operands)
        except HwgenError as error:
            raise (error if error.location else state.builder.error(error.message, error.hint)) from None

    def apply(self, name: str, state: State, a: Any, b: Any = None) -> Word | View:
        nodes, rows, ring, width = state.builder.nodes, self.rows, self.ring, self.residue_width
        kind, _, detail = name.partition("_")
        if kind in ("from", "to"):
            other = _INDEX if detail == "index" else int(detail[1:])
            old, new = (other, width) if kind == "from" else (width, other)
            return self.word(state, rows.residues[self.residue(nodes, a, old)], new)
        if kind == "residue":
            numbers = self.residue(nodes, a, width), self.residue(nodes, b, width)
            if min(a, b) >= 0:
                return (
                    getattr(operator, detail)(*(rows.residues[number] for number in numbers)) % ring.modulus
                )
            return self.word(state, Pending(_ON_RESIDUES[detail], *numbers), width)
        if name == "pack":
            [words] = contents(state, a).values()
            return rows.row([self.residue(nodes, word, width) for word in words])
        first = self.polynomial(nodes, a)
        if name == "unpack":
            return allocate(
                state, (ring.degree,), width, [self.word(state, lane, width) for lane in rows.lanes(first)]
            )
        if name == "scale":
            return rows.node(PolyOp.SCALE, first, rows.row([self.residue(nodes, b, width)] * ring.degree))
        if name == "shift":
            return rows.node(PolyOp.MUL, first, self.monomial(nodes, b))
        return rows.node(PolyOp[name.upper()], first, *([] if b is None else [self.polynomial(nodes, b)]))

    def monomial(self, nodes: _Nodes, power: Word) -> int:
        if power >= 0:
            return self.rows.constant(monomial(signed(power, _INDEX), self.ring.degree, self.ring.modulus))
        given = self.rows.residues[self.residue(nodes, power, _INDEX)]
        if not isinstance(given, Given):
            raise HwgenError("a monomial's degree must be a constant or an argument")
        return self.rows.input(InputRow((given.element,), monomial=True))

    def finish(self) -> PolyProgram:
        callees = {
            operation.attributes["callee"]
            for function in self.program.functions.values()
            for operation in function.body.walk()
            if operation.name == "func.call"
        }
        primitives = {
            name: partial(self.primitive, name.removeprefix(PRIMITIVE))
            for name in callees - self.program.functions.keys()
            if name.startswith(PRIMITIVE)
        }
        bind = {index: partial(self.bound, read) for index, read in self.bind.items()}
        graph = unroll(self.program, bind, False, self.limits, primitives)

        residues, outputs, where = [], iter(graph.outputs), self.program.entry.source.location
        ports = [self.port(port) for port in graph.signature.outputs]
        try:
            for port in graph.signature.outputs:
                for node in (next(outputs) for _ in range(port.size)):
                    where = graph.sources[graph.node_source[node]].location
                    residues += self.result(graph.nodes, node, port)
            where = self.program.entry.source.location
            results = self.rows.results(residues)
        except HwgenError as error:
            raise HwgenError(error.message, where, error.hint) from None
        signature = Signature(
            graph.signature.entry, tuple(map(self.port, graph.signature.inputs)), tuple(ports)
        )
        place: Location = self.stand_ins.location
        return PolyProgram(
            signature,
            self.ring.degree,
            self.ring.modulus,
            self.stand_ins.root,
            place,
            *self.rows.finish(results),
            self.ring.limbs,
        )

    def result(self, nodes: _Nodes, node: int, port: Port) -> list[int]:
        op, width, _, attr = nodes[node]
        word = attr if op == Op.CONST else ~node
        if self.is_polynomial(port.element.width):
            return list(map(self.rows.residue, self.rows.lanes(self.polynomial(nodes, word))))
        number = self.residue(nodes, word, width)
        if width != self.residue_width:
            position = None if word >= 0 else self.origin(nodes, node)
            is_integer = (
                position is not None and position < len(self.starts) and not self.is_residue[position]
            )
            if is_integer or self.ring.limbs or (word >= 0 and self.rows.residues[number] != word):
                raise HwgenError(f"{port.name} is not a residue, and the accelerator gives nothing else")
        return [number]
