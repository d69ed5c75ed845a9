"""The host's driver for the engine: the same for a simulation and for a board."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hwgen.arch import EngineSize, Layout
from hwgen.arch.image import Image, Region
from hwgen.arch.layout import WORD_BYTES
from hwgen.arch.registers import (
    COUNTERS,
    FLAG_MEANINGS,
    MAGIC,
    REGISTERS,
    VERSIONS,
    Control,
    Status,
    version_of,
)
from hwgen.errors import HwgenError
from hwgen.progress import SILENT, Progress
from hwgen.runtime.driver_keys import pack_keys
from hwgen.tfhe import EvalKey, Params, SeededEvalKey
from hwgen.tfhe.ntt import Words

# An instruction is given up on after this many cycles for each byte that it may need, besides its arithmetic.
PATIENCE = 8
# Polls for which the engine may seem to stand still, or may take to abort.
STILL_POLLS = 100


class Transport(Protocol):
    """Blocking access to the engine's registers and to its memory. Failure is a `HwgenError`."""

    @property
    def memory_bytes(self) -> int: ...

    def read_register(self, offset: int) -> int: ...

    def write_register(self, offset: int, value: int) -> None: ...

    def read_memory(self, address: int, length: int) -> bytes: ...

    def write_memory(self, address: int, data: bytes) -> None: ...

    def wait(self) -> None:
        """A short pause between two polls."""


@dataclass(frozen=True)
class Counters:
    """The engine's own counts for one run: see `arch.registers.COUNTERS`."""

    cycles: int
    busy: int
    key_wait: int
    turn_wait: int
    switching: int
    period: int

    def utilisation(self, params: Params, size: EngineSize) -> float:
        """The share of all multipliers' cycles in which they made a product that the rotations needed."""
        rotations = self.busy / (params.n * size.turn_cycles(params))
        return rotations * params.products / (size.multipliers(params) * self.cycles)


@dataclass(frozen=True, eq=False)
class Run:
    """`outputs[vector, bit]` is a ciphertext."""

    outputs: Words
    counters: Counters


def require_version(version: int, params: Params) -> None:
    """Refuses an engine of this version for keys of these parameters, unless it is theirs."""
    if version not in VERSIONS:
        raise HwgenError(
            f"the engine has format {version}, which this driver does not know", hint="upgrade hwgen"
        )
    if version != (wanted := version_of(params)):
        raise HwgenError(
            f"the engine takes keys of version {version} ({VERSIONS[version]}), "
            f"and those of {params.name} are of version {wanted} ({VERSIONS[wanted]})",
            hint=f"load the bitstream that `hwgen synth` makes for {params.name}, "
            "or compile and make keys for the engine's parameters",
        )


def require_key(given: Params, params: Params, size: EngineSize) -> None:
    """Refuses a key of the parameters `given`, unless this engine can use it."""
    require_version(version_of(params), given)
    if size.fingerprint(given) != size.fingerprint(params):
        raise HwgenError(f"the key has the parameters {given.name}, and the engine {params.name}")


def input_bytes(image: Image, inputs: Words) -> bytes:
    """What belongs at `image.inputs.address`, for the ciphertexts `inputs[vector, wire]`."""
    region = image.inputs
    if inputs.shape != (image.vectors, region.count // max(1, image.vectors), region.words):
        raise HwgenError(f"the program takes {region.count} ciphertexts of {region.words} words")
    padded = np.zeros((region.count, region.stride // WORD_BYTES), "<u8")
    padded[:, : region.words] = inputs.reshape(region.count, region.words)
    return padded.tobytes()


def output_words(region: Region, vectors: int, params: Params, data: bytes) -> Words:
    """The ciphertexts `[vector, bit]`, from the bytes of an image's `outputs`."""
    words = np.frombuffer(data, "<i8").reshape(region.count, region.stride // WORD_BYTES)
    shape = vectors, region.count // max(1, vectors), region.words
    # A short ciphertext's words have junk above their bits.
    bits = params.ks_bits if params.short_key_ports else params.word_bits
    return words[:, : region.words].reshape(shape) & (1 << bits) - 1


class Driver:
    """Refuses any engine but the one for these parameters and this size."""

    def __init__(self, transport: Transport, params: Params, size: EngineSize) -> None:
        self.transport, self.params, self.size = transport, params, size
        self.layout = Layout(params, size)
        self._has_keys = False
        if self.read("magic") != MAGIC:
            raise HwgenError("no hwgen engine answers", hint="load the bitstream that `hwgen synth` made")
        require_version(self.read("version"), params)
        if self.read("fingerprint") != size.fingerprint(params):
            raise HwgenError("the engine was made for other parameters, or has another size")

    def read(self, name: str) -> int:
        words = [self.transport.read_register(offset) for offset in REGISTERS[name].offsets]
        return sum(word << 32 * index for index, word in enumerate(words))

    def write(self, name: str, value: int) -> None:
        self.transport.write_register(REGISTERS[name].offset, int(value))

    def load_keys(self, key: EvalKey | SeededEvalKey) -> None:
        require_key(key.params, self.params, self.size)
        self.load_packed_keys(pack_keys(key, self.layout))

    def load_packed_keys(self, keys: bytes) -> None:
        """What `pack_keys` made for this engine."""
        self._require_memory(len(keys), "the keys need")
        self.stop()
        self.transport.write_memory(0, keys)
        self._has_keys = True

    def run(self, image: Image, inputs: Words, progress: Progress = SILENT) -> Run:
        """`inputs[vector, bit]` is a ciphertext."""
        self.start(image, inputs)
        return self.finish(image, progress)

    def start(self, image: Image, inputs: Words) -> None:
        if image.fingerprint != self.size.fingerprint(self.params):
            raise HwgenError("the program was assembled for another engine")
        if not self._has_keys:
            raise HwgenError("the engine has no keys yet")
        data = input_bytes(image, inputs)
        self._require_memory(image.end, "the keys, the program and its ciphertexts need")
        self.stop()
        self.transport.write_memory(image.inputs.address, data)
        self.transport.write_memory(image.address, image.program)
        self.write("rotation_key", 0)
        self.write("switch_key", self.layout.rotation_key_bytes)
        self.write("program", image.address)
        self.write("control", Control.START)

    def finish(self, image: Image, progress: Progress = SILENT) -> Run:
        status = self._await_end(image, progress)
        if status != Status.STOPPED:
            if not status:
                raise HwgenError("the engine was reset in the middle of the run")
            causes = (FLAG_MEANINGS[str(flag.name)] for flag in status & ~Status.STOPPED)
            raise HwgenError(f"{self._event(image, 'stopped')}: {', and '.join(causes)}")
        counters = Counters(**{register.name: self.read(register.name) for register in COUNTERS})
        self.write("control", Control.ACKNOWLEDGE)
        region = image.outputs
        data = self.transport.read_memory(region.address, region.end - region.address)
        return Run(output_words(region, image.vectors, self.params, data), counters)

    def stop(self) -> None:
        """Ends whatever is running, such as what an interrupted host left."""
        for _ in range(STILL_POLLS):
            if not self.read("status") & Status.RUNNING:
                return
            self.write("control", Control.ABORT)
            self.transport.wait()
        raise HwgenError("the engine's memory does not answer", hint="reset the board")

    def _await_end(self, image: Image, progress: Progress) -> Status:
        turn = self.size.turn_cycles(self.params)
        limit = self._patience(image)
        instruction, cycles, waited, still = -1, 0, 0, 0
        while (status := Status(self.read("status"))) & Status.RUNNING:
            # The low half alone, since the two cannot be read at once.
            now = self.transport.read_register(REGISTERS["cycles"].offset)
            passed, cycles = (now - cycles) % 2**32, now
            before, instruction = instruction, self.read("instruction")
            waited = waited + passed if instruction == before else 0
            still = 0 if passed else still + 1
            if waited > limit or still > STILL_POLLS:
                error = HwgenError(self._event(image, "hangs"), hint="check its memory and clock")
                self.write("control", Control.ABORT)
                raise error
            total = -(-image.rotations // self.size.copies) * self.params.n
            progress.advance(min(total, self.read("busy") // turn), total, "iterations")
            self.transport.wait()
        return status

    def _event(self, image: Image, verb: str) -> str:
        return f"the engine {verb} at instruction {(self.read('instruction') - image.address) // WORD_BYTES}"

    def _patience(self, image: Image) -> int:
        """The most cycles that any one instruction should take."""
        layout, rotation = self.layout, self.params.n * self.size.batch * self.size.turn_cycles(self.params)
        whole_keys = math.prod(self.params.rotation_key_shape) + math.prod(self.params.switch_key_shape)
        # A list's terms may be all of the ciphertexts, and its weights may be most of the program.
        terms = image.outputs.address - image.inputs.address + len(image.program) * layout.sum_blocks
        return 2 * rotation + PATIENCE * (WORD_BYTES * whole_keys + terms) + 100_000

    def _require_memory(self, end: int, what: str) -> None:
        if end > self.transport.memory_bytes:
            have = self.transport.memory_bytes
            raise HwgenError(f"{what} {end / 1e6:.1f} MB, and the engine's memory has {have / 1e6:.1f} MB")
