"""What drives each net of a design, and what its author calls it."""

import re
from collections.abc import Iterable

from hwgen.circuits.design import FIRST_NET, Assignment, Cell, Design, Process, Wire
from hwgen.circuits.meaning.blocks import Block
from hwgen.errors import HwgenError

Driver = Cell | Block


def loop_error(name: str, driver: Driver | Wire) -> HwgenError:
    return HwgenError(f"{name} depends on itself: a loop", driver.location, "put a flip-flop in it")


class Nets:
    """Where a block can leave a variable as it was, its assignment reads ~net in place of the net.

    That is a latch, unless the path is never taken. `contested` nets have more than one driver.
    """

    def __init__(self, design: Design) -> None:
        self._wires = [wire for wire in design.wires for _ in wire.nets]
        self.drivers: dict[int, Driver] = {}
        self.constants: dict[int, int] = {}
        self.contested: set[int] = set()
        self._copies: dict[int, int] = {}
        self._driven = {net for terminal in design.inputs for net in terminal.nets}
        for net, source in design.copies:
            self._claim([net])
            (self._copies if source >= FIRST_NET else self.constants)[net] = source
        for cell in design.cells:
            self._claim(cell.result)
            self.drivers |= dict.fromkeys(cell.result, cell)
        blocks = {process: self._split(process) for process in design.processes}
        for net in self.contested:
            self._copies.pop(net, None)
        self._sources: dict[int, int] = {}
        for process, own in blocks.items():
            self._mark_holds(process, own)

    def wire(self, net: int) -> Wire:
        return self._wires[net - FIRST_NET]

    def source(self, net: int) -> int:
        """The first net of a chain of copies."""
        chain: dict[int, None] = {}
        while net in self._copies and net not in self._sources:
            if net in chain:
                raise loop_error(self.name(net), self.wire(net))
            chain[net], net = None, self._copies[net]
        net = self._sources.get(net, net)
        for link in chain:
            self._sources[link] = net
        return net

    def name(self, net: int) -> str:
        wire = self.wire(net)
        return f"{wire.name}[{wire.indices[net - wire.nets.start]}]" if len(wire.nets) > 1 else wire.name

    def variable(self, net: int) -> str:
        """The name of a net's wire, or of the memory that the wire is a word of."""
        return re.sub(r"(\[\d+\])+$", "", self.wire(net).name)

    def known_as(self, nets: Iterable[int]) -> str:
        """A name from the source for one of these nets."""
        sources = set(nets)
        named = (net for net in (*sources, *self._copies) if not self.wire(net).hidden)
        return next((self.wire(net).name for net in named if self.source(net) in sources), "this logic")

    def _claim(self, nets: Iterable[int]) -> None:
        for net in nets:
            (self.contested if net in self._driven else self._driven).add(net)

    def _split(self, process: Process) -> list[Block]:
        blocks: dict[Wire, Block] = {}
        for case, targets, values in process.assignments:
            parts: dict[Wire, list[tuple[int, int]]] = {}
            for target, value in zip(targets, values, strict=True):
                parts.setdefault(self.wire(target), []).append((target, value))
            for wire, pairs in parts.items():
                block = blocks.setdefault(wire, Block(process))
                block.assignments.append(Assignment(case, *zip(*pairs, strict=True)))
        for block in blocks.values():
            nets = {net for _, targets, _ in block.assignments for net in targets}
            self._claim(nets)
            self.drivers |= dict.fromkeys(nets, block)
        return list(blocks.values())

    def _mark_holds(self, process: Process, blocks: list[Block]) -> None:
        """Within a process, parsers pass values through hidden wires. Only an old value goes by its name."""
        reads: dict[int, list[int]] = {}
        for _, targets, values in process.assignments:
            for target, value in zip(targets, values, strict=True):
                reads.setdefault(target, []).append(value)
        feeding: dict[int, set[int]] = {}

        def holds(target: int, value: int) -> bool:
            if value < FIRST_NET or self.wire(value).hidden:
                return False
            final = self.source(value)
            if isinstance(latch := self.drivers.get(final), Cell) and latch.kind == "$dlatch":
                return self.source(latch.pins["EN"][0]) in reads
            if final in reads and final not in feeding:
                found, waiting = feeding.setdefault(final, {final}), [final]
                while waiting:
                    new = set(reads.get(waiting.pop(), ())) - found
                    found |= new
                    waiting += new
            return target in feeding.get(final, ())

        for block in blocks:
            for place, (case, targets, values) in enumerate(block.assignments):
                pairs = zip(targets, values, strict=True)
                marked = [~value if holds(target, value) else value for target, value in pairs]
                block.assignments[place] = Assignment(case, targets, marked)
