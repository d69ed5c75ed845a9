"""The polynomial accelerator: its size, its instructions and the cycles that they take."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from hwgen.arch.poly.core import Framing, NttSize


class Alu(IntEnum):
    SCALE = 0  # a * scalar
    ADD = 1  # a * scalar + b
    SUB = 2  # a * scalar - b
    MUL = 3  # a * b, element by element
    BLOCKS = 4  # a * b, block by block: the product of two incomplete transforms


PRODUCTS = (Alu.MUL, Alu.BLOCKS)


class Source(IntEnum):
    MEMORY = 0
    INPUT = 1
    CORE = 2  # the oldest transform


class Target(IntEnum):
    MEMORY = 0
    OUTPUT = 1
    FORWARD = 2
    INVERSE = 3


@dataclass(frozen=True)
class Instruction:
    """Streams one row from `source`, through the pointwise unit, to `target`, modulo the prime `limb`.

    `a`, `b` and `result` are rows of the memory. A row `a` from the memory is first multiplied by
    x^`rotation`, unless `alu` is a product; `result` must then be another row. Every multiplication also
    divides by the arithmetic's radix.

    With helper primes, an input is lifted in place of the pointwise unit, and cannot go straight to the
    output. An output is recombined, and with `reduce` any other result is recombined and lifted again.
    """

    alu: Alu
    source: Source
    target: Target
    a: int
    b: int
    result: int
    rotation: int
    scalar: int
    limb: int = 0
    reduce: bool = False

    @property
    def reads_twice(self) -> bool:
        """The memory has one read port, so such a beat takes two cycles."""
        return self.source == Source.MEMORY and self.alu != Alu.SCALE

    def __str__(self) -> str:
        a = f"m{self.a}" if self.source == Source.MEMORY else self.source.name.lower()
        a += f" * x^{self.rotation}" if self.rotation else ""
        term = {Alu.ADD: f" + m{self.b}", Alu.SUB: f" - m{self.b}"}.get(self.alu, "")
        factor = f"m{self.b}" if self.alu in PRODUCTS else self.scalar
        target = f"m{self.result}" if self.target == Target.MEMORY else self.target.name.lower()
        notes = ", by blocks" * (self.alu == Alu.BLOCKS) + ", reduced" * self.reduce
        return f"{target:<7} <- {a} * {factor}{term}{notes}" + f", limb {self.limb}" * bool(self.limb)


def core_capacity(core: NttSize) -> int:
    """So many frames may be inside the core when an instruction ends, and the next can still add one."""
    return core.kernels * (sum(core.buffer_frames) + (core.kind == "iterative")) - 1


@dataclass(frozen=True)
class AcceleratorSize:
    """A core in natural order without products of its own, and a memory of so many `rows`."""

    core: NttSize
    rows: int

    fetch_latency = 3

    @property
    def slots(self) -> int:
        return self.rows

    @property
    def framing(self) -> Framing:
        """The streams carry the program's own residues, never those of helper primes."""
        core = self.core
        return Framing(core.degree, core.lanes, core.conversion.width if core.conversion else core.width)

    @property
    def fields(self) -> dict[str, int]:
        """The bits of each field of an `Instruction` that this accelerator has, lowest first."""
        core, row = self.core, max(1, (self.rows - 1).bit_length())
        kinds = {"alu": 2 if core.block == 1 else 3, "source": 2, "target": 2}
        operands = {"a": row, "b": row, "result": row, "rotation": core.index_bits, "scalar": core.width}
        extras = {"limb": (core.limbs - 1).bit_length(), "reduce": int(bool(core.helpers))}
        return kinds | operands | {name: bits for name, bits in extras.items() if bits}

    @property
    def instruction_bits(self) -> int:
        return -(-sum(self.fields.values()) // 8) * 8

    @property
    def multipliers(self) -> int:
        return self.core.multipliers + self.core.product_multipliers

    @property
    def dsps(self) -> int:
        return self.core.dsps + self.core.product_multipliers * self.core.arithmetic.dsps

    def latency(self, instruction: Instruction) -> int:
        """From the cycle in which a beat is taken or read to the one in which it is delivered."""
        computing, conversion = self.fetch_latency + self.core.multiplying_latency + 1, self.core.conversion
        if conversion is None:
            return computing
        if instruction.source == Source.INPUT:
            return 1 + conversion.lift_latency
        if instruction.target == Target.OUTPUT:
            return computing + conversion.recombine_latency
        return computing + instruction.reduce * (conversion.recombine_latency + 1 + conversion.lift_latency)

    def encode(self, instruction: Instruction) -> int:
        word = 0
        for name, bits in reversed(self.fields.items()):
            word = word << bits | getattr(instruction, name)
        return word

    def decode(self, word: int) -> Instruction:
        values = {}
        for name, bits in self.fields.items():
            word, values[name] = divmod(word, 1 << bits)
        kinds = Alu(values.pop("alu")), Source(values.pop("source")), Target(values.pop("target"))
        return Instruction(*kinds, reduce=bool(values.pop("reduce", 0)), **values)

    def cycles(self, instructions: Sequence[Instruction]) -> int:
        """Modelled, from the first instruction to the last result, for a host that never makes it wait."""
        core, now = self.core, 0
        kernels_free, results = deque([0] * core.kernels), deque()
        for instruction in instructions:
            now += 1
            if instruction.source == Source.CORE:
                now = max(now, results.popleft())
            now += core.beats * (1 + instruction.reads_twice) + self.latency(instruction)
            if instruction.target in (Target.FORWARD, Target.INVERSE):
                begin = max(now, kernels_free.popleft())
                kernels_free.append(begin + core.kernel_period)
                results.append(begin + core.transform_latency - core.beats)
        return now
