"""The polynomial accelerator: its size, its instructions and the cycles that they take."""

from collections import deque
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from enum import IntEnum

from hwgen.arch.poly.core import NttSize


class Alu(IntEnum):
    SCALE = 0  # a * scalar
    ADD = 1  # a * scalar + b
    SUB = 2  # a * scalar - b
    MUL = 3  # a * b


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
    """Streams one row from `source`, through the pointwise unit, to `target`.

    `a`, `b` and `result` are slots of the memory. A row `a` from the memory is first multiplied by
    x^`rotation`, unless `alu` is MUL; `result` must then be another slot. Products are `Field.multiply`.
    """

    alu: Alu
    source: Source
    target: Target
    a: int
    b: int
    result: int
    rotation: int
    scalar: int

    @property
    def reads_twice(self) -> bool:
        """The memory has one read port, so such a beat takes two cycles."""
        return self.source == Source.MEMORY and self.alu != Alu.SCALE

    def __str__(self) -> str:
        a = f"m{self.a}" if self.source == Source.MEMORY else self.source.name.lower()
        a += f" * x^{self.rotation}" if self.rotation else ""
        term = {Alu.ADD: f" + m{self.b}", Alu.SUB: f" - m{self.b}"}.get(self.alu, "")
        factor = f"m{self.b}" if self.alu == Alu.MUL else self.scalar
        target = f"m{self.result}" if self.target == Target.MEMORY else self.target.name.lower()
        return f"{target:<7} <- {a} * {factor}{term}"


def core_capacity(core: NttSize) -> int:
    """So many frames may be inside the core when an instruction ends, and the next can still add one."""
    return core.kernels * (sum(core.buffer_frames) + (core.kind == "iterative")) - 1


@dataclass(frozen=True)
class AcceleratorSize:
    """A core without products of its own, and a memory of `slots` rows."""

    core: NttSize
    slots: int

    @property
    def fields(self) -> dict[str, int]:
        """The bits of each field of an `Instruction`, lowest first."""
        slot = max(1, (self.slots - 1).bit_length())
        operands = {"a": slot, "b": slot, "result": slot, "rotation": self.core.stages}
        return {"alu": 2, "source": 2, "target": 2, **operands, "scalar": self.core.field.width}

    @property
    def instruction_bits(self) -> int:
        return -(-sum(self.fields.values()) // 8) * 8

    @property
    def dsps(self) -> int:
        return self.core.dsps + self.core.lanes * self.core.field.dsps

    fetch_latency = 4

    @property
    def pipeline_latency(self) -> int:
        return self.fetch_latency + self.core.field.multiply_latency + self.core.field.add_latency

    def encode(self, instruction: Instruction) -> int:
        word = 0
        for value, bits in reversed(list(zip(astuple(instruction), self.fields.values(), strict=True))):
            word = word << bits | value
        return word

    def decode(self, word: int) -> Instruction:
        values = []
        for bits in self.fields.values():
            word, value = divmod(word, 1 << bits)
            values.append(value)
        alu, source, target, *operands = values
        return Instruction(Alu(alu), Source(source), Target(target), *operands)

    def cycles(self, instructions: Sequence[Instruction]) -> int:
        """Modelled, from the first instruction to the last result, for a host that never makes it wait."""
        core, now = self.core, 0
        kernels_free, results = deque([0] * core.kernels), deque()
        for instruction in instructions:
            now += 1
            if instruction.source == Source.CORE:
                now = max(now, results.popleft())
            now += core.beats * (1 + instruction.reads_twice) + self.pipeline_latency
            if instruction.target in (Target.FORWARD, Target.INVERSE):
                begin = max(now, kernels_free.popleft())
                kernels_free.append(begin + core.kernel_period)
                results.append(begin + core.latency - core.beats)
        return now
