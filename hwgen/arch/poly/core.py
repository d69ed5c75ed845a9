"""The size of an NTT core, and the cycles that follow from it."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal

from hwgen.arch.field_tiles import Dsp
from hwgen.arch.poly.arithmetic import Arithmetic, InTurn, SideBySide
from hwgen.arch.poly.helpers import Conversion
from hwgen.arch.poly.order import Banking, Order, commuted_orders, in_place_orders, natural, shuffled_orders
from hwgen.arch.poly.ring import ValueOrder
from hwgen.arch.poly.twiddles import TwiddleTable, block_table, forward_table, inverse_table, undoing_table
from hwgen.records import Json, Record

Kind = Literal["iterative", "streaming"]
Twiddles = Literal["stored", "generated"]


class Op(IntEnum):
    """What to do with a frame. Bit 0 inverts the transform, bit 1 skips it, and bit 2 multiplies first."""

    FORWARD = 0
    INVERSE = 1
    HOLD = 2  # keep it as the factor of later products, and give nothing
    PRODUCT_FORWARD = 4
    PRODUCT_INVERSE = 5
    PRODUCT = 6


@dataclass(frozen=True)
class Framing:
    """How a stream carries a row: `lanes` elements of `width` bits a beat."""

    degree: int
    lanes: int
    width: int

    @property
    def beats(self) -> int:
        return self.degree // self.lanes

    @property
    def lane_bits(self) -> int:
        """A lane of `tdata` is an unsigned integer of C, or several of the widest."""
        return max(8, 1 << (self.width - 1).bit_length())


_RECORD = Record(
    "an NTT core's size",
    {
        "degree": int,
        "modulus": int,
        "root": int,
        "dsp": tuple,
        "kind": str,
        "kernels": int,
        "abreast": int,
        "lanes": int,
        "products": bool,
    },
    {
        "block": int,
        "order": str,
        "twiddles": str,
        "more_moduli": tuple,
        "more_roots": tuple,
        "helpers": tuple,
    },
)


@dataclass(frozen=True)
class NttSize:
    """`kernels` take frames in turn. Each has `abreast` butterflies, in every stage if it is streaming.

    The ports carry `lanes` elements a beat. With `products`, each lane has multipliers of its own.
    A transform ends in blocks of `block` coefficients, which come in `order`. With `helpers`, it is taken
    modulo their product, and so is `root`. `more_moduli` are those of the limbs after the first.
    """

    degree: int
    modulus: int
    root: int
    dsp: Dsp
    kind: Kind
    kernels: int
    abreast: int
    lanes: int
    products: bool
    block: int = 1
    order: ValueOrder = "natural"
    twiddles: Twiddles = "stored"
    more_moduli: tuple[int, ...] = ()
    more_roots: tuple[int, ...] = ()
    helpers: tuple[int, ...] = ()

    def to_json(self) -> Json:
        return _RECORD.write(self)

    @classmethod
    def from_json(cls, fields: object) -> "NttSize":
        return _RECORD.read(cls, fields)

    # The ring.

    @property
    def moduli(self) -> tuple[int, ...]:
        return self.modulus, *self.more_moduli

    @property
    def roots(self) -> tuple[int, ...]:
        return self.root, *self.more_roots

    @property
    def limbs(self) -> int:
        return len(self.moduli)

    @cached_property
    def arithmetic(self) -> Arithmetic:
        if self.more_moduli:
            return InTurn(self.moduli, self.dsp)
        return SideBySide(self.helpers or self.moduli, self.dsp)

    @cached_property
    def conversion(self) -> Conversion | None:
        return Conversion(self.modulus, SideBySide(self.helpers, self.dsp)) if self.helpers else None

    @property
    def index_bits(self) -> int:
        return self.degree.bit_length() - 1

    @property
    def stages(self) -> int:
        return (self.degree // self.block).bit_length() - 1

    # The ports.

    @property
    def width(self) -> int:
        return self.arithmetic.width

    @property
    def framing(self) -> Framing:
        return Framing(self.degree, self.lanes, self.width)

    @property
    def beats(self) -> int:
        """Of a frame, at the ports."""
        return self.degree // self.lanes

    @property
    def op_bits(self) -> int:
        """Of `tuser`. The limb's number is above them."""
        return 3 if self.products else 1

    # The orders and the twiddles.

    @property
    def in_place(self) -> bool:
        return self.order == "bit-reversed"

    @property
    def stage_beats(self) -> int:
        """Of a frame, in one stage."""
        return self.degree // (2 * self.abreast)

    @cached_property
    def orders(self) -> list[Order]:
        buffered = shuffled_orders if self.kind == "iterative" else commuted_orders
        orders = in_place_orders if self.in_place else buffered
        return orders(self.index_bits, self.abreast.bit_length() - 1)[: self.stages]

    @cached_property
    def port_order(self) -> Order:
        return natural(self.index_bits, self.lanes.bit_length() - 1)

    @cached_property
    def loading(self) -> Banking:
        return Banking(self.port_order, self.orders[0])

    @cached_property
    def unloading(self) -> Banking:
        return Banking(self.orders[-1].reversed(self.stages), self.port_order)

    def stage_tables(self, order: Order) -> list[TwiddleTable]:
        """The forward and the inverse one."""
        inverse = undoing_table if self.in_place else inverse_table
        return [forward_table(order, self.stages), inverse(order, self.stages)]

    @property
    def block_table(self) -> TwiddleTable:
        return block_table(self.port_order, self.stages, bit_reversed=self.in_place)

    # What it costs.

    @property
    def butterflies(self) -> int:
        return self.kernels * self.abreast * (self.stages if self.kind == "streaming" else 1)

    @property
    def product_multipliers(self) -> int:
        """Of the unit that multiplies two streams."""
        if self.block == 1:
            return self.lanes
        return self.lanes * (self.block + 1) + (self.twiddles == "generated") * self.block_table.lanes

    @property
    def multipliers(self) -> int:
        return (
            self.butterflies * (1 + (self.twiddles == "generated")) + self.products * self.product_multipliers
        )

    @property
    def dsps(self) -> int:
        converting = self.lanes * self.conversion.dsps if self.conversion else 0
        return self.arithmetic.dsps * self.multipliers + converting

    @property
    def buffer_frames(self) -> tuple[int, ...]:
        """So many in each of a kernel's two buffers keep it busy."""
        if self.in_place:
            return 1, 1
        through = self.beats + self.stage_beats
        tenancies = (
            through + self.loading.write_latency + self.twiddle_wait * (self.kind == "iterative"),
            through + self.unloading.write_latency + self._claim_latency,
        )
        return tuple(-(-tenancy // self.kernel_period) for tenancy in tenancies)

    @property
    def most_inside(self) -> int:
        """Frames in the kernels: in a buffer, between the two, or whole in the pipeline after them."""
        leaving = 2 if self.in_place else 1 + self.unloading.read_latency
        return self.kernels * (sum(self.buffer_frames) + leaving)

    @property
    def ram_words(self) -> int:
        return self.degree * (self.kernels * (sum(self.buffer_frames) + (not self.in_place)) + self.products)

    @property
    def twiddle_words(self) -> int:
        tables = [table for order in self.orders for table in self.stage_tables(order)] * self.kernels
        tables += [self.block_table] * (self.products and self.block > 1)
        if self.twiddles == "generated":
            tables = [factor for table in tables for factor in table.factors()]
        return self.limbs * sum(table.lanes * table.depth for table in tables)

    # How long it takes.

    @property
    def butterfly_latency(self) -> int:
        return self.arithmetic.multiply_latency + 2

    @property
    def twiddle_latency(self) -> int:
        return 3 + self.arithmetic.multiply_latency * (self.twiddles == "generated")

    @property
    def twiddle_wait(self) -> int:
        """By so much a kernel reads its data later, since its twiddles take longer to come."""
        fetching = 4 if self.in_place else self.loading.read_latency
        return max(0, self.twiddle_latency - 1 - fetching)

    @cached_property
    def pause(self) -> int:
        """Between an iterative kernel's stages. A stage first needs what the last wrote half way through."""
        round_trip = self.butterfly_latency + (5 if self.in_place else 3)
        return max(0, round_trip - self.stage_beats // 2)

    @cached_property
    def kernel_period(self) -> int:
        if self.kind == "streaming":
            return self.stage_beats
        return self.stages * (self.stage_beats + self.pause) - self.pause

    @property
    def write_back(self) -> int:
        """In place: from the cycle in which a beat is started to the one in which it is written."""
        return 6 + self.twiddle_wait + self.butterfly_latency

    @property
    def turnaround(self) -> int:
        """In place: the cycles in which a buffer drains, empties and fills, while the other is at work."""
        return self.write_back + 2 + self.beats

    @property
    def _claim_latency(self) -> int:
        """From a kernel's first need of room in its output buffer to the first beat that it sends there."""
        fetching = self.loading.read_latency + self.twiddle_wait
        if self.kind == "iterative":
            return fetching + 1 + self.butterfly_latency
        time = self.orders[0].time
        commuted = [time.index(order.lanes[-1]) for order in self.orders if order.lanes[-1] in time]
        return fetching + self.stages * self.butterfly_latency + sum((1 << bit) + 1 for bit in commuted)

    @property
    def period(self) -> float:
        """Cycles a transform, with frames back to back."""
        idle = max(0, self.turnaround - self.kernel_period) / 2 if self.in_place else 0
        return max((self.kernel_period + idle) / self.kernels, self.beats)

    @property
    def ideal_period(self) -> float:
        return self.degree // 2 * self.stages / self.butterflies

    @property
    def block_beats(self) -> int:
        return max(1, self.block // self.lanes)

    @property
    def multiplying_latency(self) -> int:
        """Of the unit that multiplies two streams, for beats that come without gaps."""
        multiply = self.arithmetic.multiply_latency
        if self.block == 1:
            return 1 + multiply
        return (
            self.twiddle_latency + multiply + self.block_beats + 1 + multiply + self.index_bits - self.stages
        )

    @property
    def product_latency(self) -> int:
        return 1 + self.multiplying_latency if self.products else 0

    @property
    def transform_latency(self) -> int:
        """As `latency`, without the conversions to and from helper primes."""
        outside = self.product_latency + self.beats + self.kernel_period + 1
        if self.in_place:
            return outside + self.write_back + 2
        buffers = self.loading.write_latency + self.unloading.write_latency + self.unloading.read_latency
        return outside + buffers + self._claim_latency

    @property
    def latency(self) -> int:
        """From the first beat that an idle core takes to the first that it offers, for a transform."""
        if self.conversion is None:
            return self.transform_latency
        return self.conversion.lift_latency + self.transform_latency + self.conversion.recombine_latency + 2
