"""What slang's own tree says of a design before Yosys builds it: its top, its size, its ports' types, and
the tables that it loads. Yosys keeps none of these."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pyslang import Diagnostic, SourceLocation, ast
from pyslang.driver import Driver

from hwgen.circuits.design import FinalError, Terminal, Wire, terminals
from hwgen.circuits.source import statements
from hwgen.circuits.source.resets import repeated_reset
from hwgen.circuits.source.tables import Load
from hwgen.circuits.source.text import TABLES, SourceText
from hwgen.errors import HwgenError, Location
from hwgen.ir.limits import Limits
from hwgen.ir.signature import Element, Port


def parsed(text: SourceText, commands: str) -> Driver:
    """`commands` is a file of slang's arguments, in the copies' folder."""
    driver = Driver()
    driver.addStandardArgs()
    if not (
        driver.processCommandFiles(str(text.folder / commands), True, False)
        and driver.processOptions()
        and driver.parseAllSources()
    ):
        raise HwgenError("slang cannot open this design", Location(str(text.path)))
    return driver


def syntax_errors(driver: Driver) -> list[Diagnostic]:
    return [each for tree in driver.syntaxTrees for each in tree.diagnostics if each.isError()]


class Survey:
    """slang goes on past errors, so this also serves a design that only Yosys's own parser accepts."""

    def __init__(self, text: SourceText, driver: Driver) -> None:
        self._text, self._driver = text, driver
        self._compilation = driver.createCompilation()
        self.tops = list(self._compilation.getRoot().topInstances)
        self.modules: dict[str, Location] = {
            definition.name: self.place(definition.location)
            for definition in self._compilation.getDefinitions()
        }
        self.loads: list[Load] = []
        self.warnings: list[str] = []
        # The lines of the loops that may have no fixed number of rounds.
        self.open_loops: set[Location] = set()
        self.insertions: dict[tuple[str, int], str] = {}

    def place(self, location: SourceLocation) -> Location:
        sources = self._driver.sourceManager
        location = sources.getFullyExpandedLoc(location)
        file, line = sources.getFullPath(location.buffer), sources.getLineNumber(location)
        found = self._text.place(f"{file}:{line}.{sources.getColumnNumber(location)}")
        return found or Location(str(self._text.path))

    def check_syntax(self) -> None:
        for error in syntax_errors(self._driver):
            raise HwgenError(self._driver.diagEngine.formatMessage(error), self.place(error.location))

    def check_parameters(self, given: Mapping[str, object]) -> None:
        top = self.tops[0]
        known = [parameter.name for parameter in top.body.parameters if not parameter.isLocalParam]
        for name in given.keys() - set(known):
            hint = f"its parameters are {', '.join(known)}" if known else None
            raise FinalError(f"{top.name} has no parameter {name}", self.modules[top.name], hint)

    def walk(self, limits: Limits) -> None:
        """Refuses a design that is too large to build, and fills the other fields."""
        waiting, depth, counts = [(self.tops[0], 0)], 0, {"unroll": 0, "elements": 0}

        def count(limit: str, more: int, what: str, symbol: ast.Symbol) -> None:
            counts[limit] = counts.get(limit, 0) + more
            if counts[limit] > getattr(limits, limit):
                message = f"the design passes the limit of {getattr(limits, limit):,} {what} here"
                raise FinalError(message, self.place(symbol.location), f"raise the limit with --max-{limit}")

        def block(symbol: ast.Symbol) -> None:
            count("unroll", 1, "instances and generated blocks", symbol)

        def instance(symbol: ast.InstanceSymbol) -> ast.VisitAction:
            block(symbol)
            counts["hierarchy"] = depth
            count("hierarchy", 1, "nested modules", symbol)
            waiting.append((symbol, depth + 1))
            return ast.VisitAction.Skip

        def signal(symbol: ast.ValueSymbol) -> None:
            count("elements", symbol.type.bitstreamWidth, "declared bits", symbol)

        handlers = dict.fromkeys(statements.SIGNALS, signal) | {
            ast.SymbolKind.Instance: instance,
            ast.SymbolKind.GenerateBlock: block,
            ast.SymbolKind.ProceduralBlock: self._note_block,
            ast.ExpressionKind.Call: self._note_load,
        }
        handlers |= dict.fromkeys(statements.LOOPS, self._note_loop)
        while waiting:
            symbol, depth = waiting.pop()
            symbol.body.visit(lookup_table=handlers)

    def terminals(self, wires: Sequence[Wire]) -> list[Terminal]:
        """In their declared order, with their signs and their unpacked dimensions."""
        types: dict[str, ast.Type] = {}
        for port in self.tops[0].body.portList:
            if isinstance(port, ast.InterfacePortSymbol):
                members = [m for m in getattr(port.connection[0], "body", ()) if m.kind in statements.SIGNALS]
                types |= {f"{port.name}.{member.name}": member.type for member in members}
            else:
                types[port.name] = port.type
        order = {name: index for index, name in enumerate(types)}
        for wire in wires:
            wire.signed |= wire.name in types and types[wire.name].isSigned
        found = terminals(sorted(wires, key=lambda wire: order.get(wire.name, len(order))))
        return [_shaped(each, types[each.port.name]) if each.port.name in types else each for each in found]

    def _note_load(self, call: ast.CallExpression) -> None:
        if call.subroutineName not in ("$readmemh", "$readmemb"):
            return
        file, target, *bounds = call.arguments
        context, where = ast.EvalContext(self.tops[0]), self.place(call.sourceRange.start)
        name, ends = file.eval(context), [bound.eval(context) for bound in bounds]
        if not name or not all(ends) or not (given := name.convertToStr().value).startswith(TABLES):
            raise HwgenError(f"{call.subroutineName} needs constant arguments, in the source itself", where)
        ranges, word = _dimensions(target.type)
        first, last = [*(int(end.value) for end in ends), *(min(ranges[0]), max(ranges[0]))[len(ends) :]]
        addresses = range(min(first, last), max(first, last) + 1)
        falling = tuple(axis for axis, indices in enumerate(ranges[1:]) if indices.step < 0)
        shape = tuple(map(len, ranges[1:]))
        row = np.flip(np.arange(math.prod(shape)).reshape(shape), falling).ravel().tolist()
        memory = target.left.getSymbolReference().hierarchicalPath.partition(".")[2]
        digit_bits = 4 if call.subroutineName == "$readmemh" else 1
        self.loads.append(Load(given, digit_bits, memory, word.bitstreamWidth, row, addresses, where))

    def _note_loop(self, loop: ast.Statement) -> None:
        if not statements.is_counted(loop):
            self.open_loops.add(dataclasses.replace(self.place(loop.sourceRange.start), column=0))

    def _note_block(self, block: ast.ProceduralBlockSymbol) -> None:
        body, timing = block.body, None
        if isinstance(body, ast.TimedStatement):
            body, timing = body.stmt, body.timing
        edges = statements.edges(timing) if timing else 0
        if not edges and (timing or block.procedureKind == ast.ProceduralBlockKind.AlwaysComb):
            self.warnings += [
                f"{self.place(block.location)}: this block {fault}, so a simulator's result can depend on "
                "earlier inputs. hwgen uses the present value."
                for fault in statements.stale_reads(body, timing)
            ]
        elif edges == 2 and (repair := repeated_reset(body)):
            sources, (where, text) = self._driver.sourceManager, repair
            if sources.isFileLoc(where):
                self.insertions[Path(sources.getFullPath(where.buffer)).name, where.offset] = text


def _dimensions(kind: ast.Type) -> tuple[list[range], ast.Type]:
    """The indices of each unpacked dimension, from left to right, and the type of an element."""
    ranges = []
    while (kind := kind.canonicalType).isUnpackedArray:
        left, right = kind.fixedRange.left, kind.fixedRange.right
        ranges.append(range(left, right + 1) if left <= right else range(left, right - 1, -1))
        kind = kind.arrayElementType
    return ranges, kind


def _shaped(terminal: Terminal, kind: ast.Type) -> Terminal:
    """Yosys puts an array's leftmost element in the highest bits. A port's elements go by rising index."""
    ranges, element = _dimensions(kind)
    if not ranges:
        return terminal
    shape = tuple(map(len, ranges))
    rising = tuple(axis for axis, indices in enumerate(ranges) if indices.step > 0)
    nets = np.flip(np.reshape(terminal.nets, (*shape, -1)), rising)
    word = Element("int" if element.isSigned else "unsigned", nets.shape[-1])
    return Terminal(Port(terminal.port.name, word, shape), nets.ravel().tolist(), terminal.location)
