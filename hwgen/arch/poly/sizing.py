"""Choosing an NTT core's transform for its ring, and its shape for its butterflies."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import get_args

from hwgen.arch.field_tiles import DSP_SHAPES, Dsp
from hwgen.arch.poly.arithmetic import recombine
from hwgen.arch.poly.core import Kind, NttSize, Twiddles
from hwgen.arch.poly.helpers import choose_helpers, product_bound
from hwgen.arch.poly.ring import (
    ValueOrder,
    block_size,
    check_degree,
    check_moduli,
    choose_root,
    nearest_primes,
)
from hwgen.errors import HwgenError, Location, UsageError

MAX_BUTTERFLIES = 64
MAX_IDLE = 0.04
"""The share of its cycles that an iterative kernel may wait for its own results."""
SMALL_ROM_BITS, LARGE_ROM_BITS = 2**19, 2**21
"""Twiddles are stored if they take less than the first, and generated if more than the second. Between
the two, they are generated if they would take twice the data's memory."""
MAX_STORED_TWIDDLES = 2**20


def size_ntt(
    degree: int,
    modulus: int | Sequence[int],
    butterflies: int,
    dsp: Dsp = DSP_SHAPES["ecp5"],
    core: Kind | None = None,
    *,
    products: bool = True,
    root: int | Sequence[int] | None = None,
    order: ValueOrder = "natural",
    twiddles: Twiddles | None = None,
    bound: int | None = None,
    location: Location | None = None,
) -> NttSize:
    """The core that keeps so many butterflies busy: of the kind `core`, else of the kind with less RAM.

    Helper primes, if the ring needs them, hold integers up to `bound`: by default, those of one product.
    """
    for name, choice, choices in (
        ("core", core, Kind),
        ("order", order, ValueOrder),
        ("twiddles", twiddles, Twiddles),
    ):
        if choice is not None and choice not in get_args(choices):
            raise UsageError(f"{name} is {' or '.join(get_args(choices))}, not {choice!r}")
    moduli = _several(modulus)
    check_degree(degree, location)
    check_moduli(degree, moduli, location)
    bare = NttSize(
        degree, moduli[0], 0, dsp, "iterative", 1, 1, 1, products, order=order, more_moduli=moduli[1:]
    )
    bare = _with_transform(bare, None if root is None else _several(root), bound, location)

    size = resized(replace(bare, twiddles=twiddles or "stored"), butterflies, dsp, core)
    worth_storing = min(LARGE_ROM_BITS, max(SMALL_ROM_BITS, 2 * size.ram_words * size.width))
    if twiddles is None and size.twiddle_words * size.width > worth_storing:
        return resized(replace(bare, twiddles="generated"), butterflies, dsp, core)
    if size.twiddles == "stored" and (words := size.twiddle_words // size.kernels) > MAX_STORED_TWIDDLES:
        message = f"a kernel can store {MAX_STORED_TWIDDLES:,} twiddles, and this ring has {words:,}"
        raise HwgenError(
            message, location, "let them be generated, by a second multiplier for each butterfly"
        )
    return size


def resized(size: NttSize, butterflies: int, dsp: Dsp, core: Kind | None = None) -> NttSize:
    """A core that gives the same frames as `size`."""
    if not 1 <= butterflies <= MAX_BUTTERFLIES:
        raise HwgenError(f"an NTT core has 1 to {MAX_BUTTERFLIES} butterflies, not {butterflies}")
    if core == "streaming" and size.in_place:
        raise HwgenError(
            "a streaming core cannot keep bit-reversed order, whose inverse runs the stages backwards",
            hint="an iterative core has the same rate; or use natural order",
        )
    bare = replace(size, dsp=dsp, kind="iterative", kernels=butterflies, abreast=1, lanes=1)
    kinds = get_args(Kind) if core is None else (core,)
    sizes = [each for kind in kinds if (each := (_iterative if kind == "iterative" else _streaming)(bare))]
    if not sizes:
        counts = [n for n in range(1, MAX_BUTTERFLIES + 1) if _streaming(replace(bare, kernels=n))]
        raise HwgenError(
            f"a streaming core has as many butterflies in each of its {bare.stages} stages, "
            f"so it cannot have {butterflies}",
            hint=f"it can have {', '.join(map(str, counts))}",
        )
    return min(sizes, key=lambda each: each.ram_words)


def _several(numbers: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, numbers if isinstance(numbers, Iterable) else [numbers]))


def _with_transform(
    bare: NttSize, roots: tuple[int, ...] | None, bound: int | None, location: Location | None
) -> NttSize:
    degree, modulus = bare.degree, bare.modulus
    if roots is not None and len(roots) != bare.limbs:
        raise UsageError(f"each modulus has a root of its own: expected {bare.limbs}, got {len(roots)}")
    if block := max(block_size(degree, each) or 0 for each in bare.moduli):
        pairs = zip(bare.moduli, roots or [None] * bare.limbs, strict=True)
        first, *more = (choose_root(degree // block, prime, root, location) for prime, root in pairs)
        return replace(bare, block=block, root=first, more_roots=tuple(more))
    if roots is not None:
        raise HwgenError(
            f"the modulus {modulus} has no transform of its own, so it cannot have the root {roots[0]}",
            location,
            hint=f"leave the root out, or use the prime {nearest_primes(degree, modulus)[0]}",
        )
    helpers = choose_helpers(degree, bound or product_bound(degree, modulus), bare.dsp)
    root = recombine([choose_root(degree, prime, None) for prime in helpers], helpers)
    return replace(bare, helpers=helpers, root=root)


def _streaming(bare: NttSize) -> NttSize | None:
    abreast, rest = divmod(bare.butterflies, bare.stages)
    if bare.in_place or rest or abreast.bit_count() != 1 or abreast > bare.degree // 4:
        return None
    return replace(bare, kind="streaming", kernels=1, abreast=abreast, lanes=2 * abreast)


def _iterative(size: NttSize) -> NttSize:
    """The widest kernels that hardly wait for their own results, then the narrowest ports that feed them."""
    while size.kernels % 2 == 0:
        wider = replace(size, kernels=size.kernels // 2, abreast=2 * size.abreast)
        if wider.kernel_period > (1 + MAX_IDLE) * wider.stages * wider.stage_beats:
            break
        size = wider
    while size.beats > 2 and (size.period > size.kernel_period / size.kernels or max(size.buffer_frames) > 1):
        size = replace(size, lanes=2 * size.lanes)
    return size
