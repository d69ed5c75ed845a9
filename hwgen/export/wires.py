"""The wires of one Verilog module, and Amaranth's nets as expressions over them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from amaranth.hdl._nir import Net

from hwgen.export.render import literal

_LONGEST_INLINE = 72
_MARK = re.compile(r"\0(\d+)([\0\1])")
_BARE = "\1"


@dataclass(eq=False)
class Wire:
    """`drive` gives the logic behind it: an expression, or the lines of an `always` block.

    It is called only if the wire is read, so logic that nothing needs is never written.
    """

    nets: Sequence[Net]
    name: str = ""
    drive: "Callable[[Wire], str | list[str]] | None" = None
    index: int = 0
    reads: list[range] = field(default_factory=list)
    may_inline: bool = True
    inlined: str | None = None

    @property
    def width(self) -> int:
        return len(self.nets)

    def select(self, bits: range) -> str:
        """The text for some bits. It holds a mark in place of the name, which `Wires.spell` fills."""
        mark = f"\0{self.index}\0"
        if len(bits) == self.width:
            return mark
        return f"{mark}[{bits.start}]" if len(bits) == 1 else f"{mark}[{bits.stop - 1}:{bits.start}]"

    def unread(self) -> Iterator[range]:
        start = 0
        for bits in sorted([*self.reads, range(self.width, self.width)], key=lambda bits: bits.start):
            if bits.start > start:
                yield range(start, bits.start)
            start = max(start, bits.stop)


def constant(nets: Sequence[Net]) -> int | None:
    return sum(int(net) << bit for bit, net in enumerate(nets)) if all(net.is_const for net in nets) else None


def grouped(expression: str) -> str:
    """An expression as an operand."""
    bare = expression
    while (flatter := re.sub(r"\([^(){}]*\)|\{[^(){}]*\}", "", bare)) != bare:
        bare = flatter
    return f"({expression})" if re.search(r"[-~&|^ ]", bare) else expression


class Wires:
    def __init__(self) -> None:
        self.all: list[Wire] = []
        self.wanted: list[Wire] = []
        self._place: dict[Net, tuple[Wire, int]] = {}

    def add(self, wire: Wire) -> Wire:
        wire.index = len(self.all)
        self.all.append(wire)
        self._place.update((net, (wire, bit)) for bit, net in enumerate(wire.nets))
        return wire

    def place(self, net: Net) -> tuple[Wire, int] | None:
        return self._place.get(net)

    def keep_apart(self, net: Net) -> None:
        """Never fold this net's wire into its reader."""
        if net in self._place:
            self._place[net][0].may_inline = False

    def text(self, nets: Sequence[Net]) -> str:
        """An operand that is exactly as wide as `nets`."""
        parts, start = [], 0
        while start < len(nets):
            part, start = self._run(nets, start)
            parts.append(part)
        return parts[0] if len(parts) == 1 else "{" + ", ".join(reversed(parts)) + "}"

    def whole(self, nets: Sequence[Net]) -> str:
        """As `text`, for a place where no operator stands beside it."""
        text = self.text(nets)
        return text[:-1] + _BARE if _MARK.fullmatch(text) else text

    def _run(self, nets: Sequence[Net], start: int) -> tuple[str, int]:
        def end(continues: Callable[[int], bool]) -> int:
            return next((at for at in range(start + 1, len(nets)) if not continues(at)), len(nets))

        if nets[start].is_const:
            stop = end(lambda at: nets[at].is_const)
            return literal(constant(nets[start:stop]) or 0, stop - start), stop
        wire, bit = self._place[nets[start]]
        if (stop := end(lambda at: nets[at] == nets[start])) > start + 1:
            return f"{{{stop - start}{{{self._read(wire, range(bit, bit + 1))}}}}}", stop
        stop = end(lambda at: self._place.get(nets[at]) == (wire, bit + at - start))
        return self._read(wire, range(bit, bit + stop - start)), stop

    def _read(self, wire: Wire, bits: range) -> str:
        if not wire.reads:
            self.wanted.append(wire)
        wire.reads.append(bits)
        return wire.select(bits)

    def inline(self, wire: Wire, expression: str) -> bool:
        """Fold a short, nameless wire into its only reader. Operands must be offered before their readers."""
        operands = [self.all[int(index)] for index, _ in _MARK.findall(expression)]
        if wire.name or not wire.may_inline or wire.reads != [range(wire.width)]:
            return False
        if not all(operand.name or operand.inlined for operand in operands):
            return False
        if len(spelled := self.spell(expression)) <= _LONGEST_INLINE:
            wire.inlined = spelled
        return wire.inlined is not None

    def spell(self, text: str) -> str:
        def fill(mark: re.Match[str]) -> str:
            wire = self.all[int(mark[1])]
            return (
                wire.name
                if wire.inlined is None
                else wire.inlined
                if mark[2] == _BARE
                else grouped(wire.inlined)
            )

        return _MARK.sub(fill, text)
