"""The size of an NTT core, and the cycles that follow from it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal, get_args

from hwgen.arch.field import Field
from hwgen.arch.field_tiles import DSP_SHAPES, Dsp
from hwgen.arch.poly.order import Banking, Order, commuted_orders, natural, shuffled_orders
from hwgen.arch.poly.ring import check_degree, check_modulus, choose_root
from hwgen.errors import HwgenError, Location
from hwgen.records import Json, Record

Kind = Literal["iterative", "streaming"]

MAX_BUTTERFLIES = 64
MAX_IDLE = 0.04
"""The share of its cycles that an iterative kernel may wait for its own results."""


class Op(IntEnum):
    """What to do with a frame. Bit 0 inverts the transform, bit 1 skips it, and bit 2 multiplies first."""

    FORWARD = 0
    INVERSE = 1
    HOLD = 2  # keep it as the factor of later products, and give nothing
    PRODUCT_FORWARD = 4
    PRODUCT_INVERSE = 5
    PRODUCT = 6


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
)


@dataclass(frozen=True)
class NttSize:
    """`kernels` take frames in turn. Each has `abreast` butterflies, in every stage if it is streaming.

    The ports carry `lanes` elements a beat. With `products`, each lane has a multiplier of its own.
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

    def to_json(self) -> Json:
        return _RECORD.write(self)

    @classmethod
    def from_json(cls, fields: object) -> "NttSize":
        return _RECORD.read(cls, fields)

    @cached_property
    def field(self) -> Field:
        return Field(self.modulus, self.dsp)

    @property
    def stages(self) -> int:
        return self.degree.bit_length() - 1

    @property
    def butterflies(self) -> int:
        return self.kernels * self.abreast * (self.stages if self.kind == "streaming" else 1)

    @property
    def dsps(self) -> int:
        return self.field.dsps * (self.butterflies + self.products * self.lanes)

    @property
    def lane_bits(self) -> int:
        """A lane of `tdata` is an unsigned integer of C."""
        return max(8, 1 << (self.field.width - 1).bit_length())

    @property
    def beats(self) -> int:
        """Of a frame, at the ports."""
        return self.degree // self.lanes

    @property
    def stage_beats(self) -> int:
        """Of a frame, in one stage."""
        return self.degree // (2 * self.abreast)

    @cached_property
    def orders(self) -> list[Order]:
        orders = shuffled_orders if self.kind == "iterative" else commuted_orders
        return orders(self.stages, self.abreast.bit_length() - 1)

    @cached_property
    def loading(self) -> Banking:
        return Banking(natural(self.stages, self.lanes.bit_length() - 1), self.orders[0])

    @cached_property
    def unloading(self) -> Banking:
        return Banking(self.orders[-1].reversed(), self.loading.write)

    @cached_property
    def pause(self) -> int:
        """Between an iterative kernel's stages. A stage first needs what the last wrote half way through."""
        round_trip = self.field.butterfly_latency("both") + 3
        return max(0, round_trip - self.stage_beats // 2)

    @cached_property
    def kernel_period(self) -> int:
        if self.kind == "streaming":
            return self.stage_beats
        return self.stages * (self.stage_beats + self.pause) - self.pause

    @property
    def _claim_latency(self) -> int:
        """From a kernel's first need of room in its output buffer to the first beat that it sends there."""
        butterfly = self.field.butterfly_latency("both")
        if self.kind == "iterative":
            return self.loading.read_latency + 1 + butterfly
        commutators = self.stage_beats - 1 + len(self.orders[0].time)
        return self.loading.read_latency + self.stages * butterfly + commutators

    @property
    def _tenancies(self) -> tuple[int, int]:
        """How long a frame takes up room in the input buffer, and in the output buffer."""
        through = self.beats + self.stage_beats
        return (
            through + self.loading.write_latency,
            through + self.unloading.write_latency + self._claim_latency,
        )

    @property
    def buffer_frames(self) -> tuple[int, ...]:
        """So many in the input and the output buffer keep the kernel busy."""
        return tuple(-(-tenancy // self.kernel_period) for tenancy in self._tenancies)

    @property
    def ram_words(self) -> int:
        return self.degree * (self.kernels * (sum(self.buffer_frames) + 1) + self.products)

    @property
    def period(self) -> float:
        """Cycles a transform, with frames back to back."""
        return max(self.kernel_period / self.kernels, self.beats)

    @property
    def ideal_period(self) -> float:
        return self.degree // 2 * self.stages / self.butterflies

    @property
    def product_latency(self) -> int:
        return self.field.multiply_latency + 2 if self.products else 0

    @property
    def latency(self) -> int:
        """From the first beat that an idle core takes to the first that it offers, for a transform."""
        before_claim = self.kernel_period - self.stage_beats
        loading = self.product_latency + self.beats + self.loading.write_latency
        unloading = self.stage_beats + self.unloading.write_latency + self.unloading.read_latency + 1
        return loading + before_claim + self._claim_latency + unloading


def size_ntt(
    degree: int,
    modulus: int,
    butterflies: int,
    dsp: Dsp = DSP_SHAPES["ecp5"],
    core: Kind | None = None,
    *,
    products: bool = True,
    root: int | None = None,
    location: Location | None = None,
) -> NttSize:
    """The core that keeps so many butterflies busy: of the kind `core`, else of the kind with less RAM."""
    check_degree(degree, location)
    check_modulus(degree, modulus, location)
    if not 1 <= butterflies <= MAX_BUTTERFLIES:
        raise HwgenError(f"an NTT core has 1 to {MAX_BUTTERFLIES} butterflies, not {butterflies}")
    root = choose_root(degree, modulus, root, location)
    bare = NttSize(degree, modulus, root, dsp, "iterative", butterflies, 1, 1, products)
    kinds = get_args(Kind) if core is None else (core,)
    sizes = [size for kind in kinds if (size := (_iterative if kind == "iterative" else _streaming)(bare))]
    if not sizes:
        counts = [n for n in range(1, MAX_BUTTERFLIES + 1) if _streaming(replace(bare, kernels=n))]
        raise HwgenError(
            f"a streaming core has as many butterflies in each of its {bare.stages} stages, "
            f"so it cannot have {butterflies}",
            hint=f"it can have {', '.join(map(str, counts))}",
        )
    return min(sizes, key=lambda size: size.ram_words)


def _streaming(bare: NttSize) -> NttSize | None:
    abreast, rest = divmod(bare.butterflies, bare.stages)
    if rest or abreast.bit_count() != 1 or abreast > bare.degree // 4:
        return None
    return replace(bare, kind="streaming", kernels=1, abreast=abreast, lanes=2 * abreast)


def _iterative(size: NttSize) -> NttSize:
    """The widest kernels that hardly wait for their own results, then the narrowest ports that feed them."""
    while size.kernels % 2 == 0:
        wider = replace(size, kernels=size.kernels // 2, abreast=2 * size.abreast)
        if wider.kernel_period > (1 + MAX_IDLE) * wider.stages * wider.stage_beats:
            break
        size = wider
    while size.beats > 2 and (size.beats * size.kernels > size.kernel_period or max(size.buffer_frames) > 1):
        size = replace(size, lanes=2 * size.lanes)
    return size
