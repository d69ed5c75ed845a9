"""The memref operations that give another view of the same buffer."""

import itertools
import math
from collections.abc import Sequence

from hwgen.dataflow import memory
from hwgen.dataflow.access import INDEX
from hwgen.dataflow.builder import Word
from hwgen.dataflow.derive import OUTSIDE, InvalidViewError, derive, filled
from hwgen.dataflow.memory import Memref, View, options, row_major
from hwgen.dataflow.site import Action, Handlers, Site
from hwgen.ir.words import Op
from hwgen.tosa_to_arith.program import DYNAMIC

HANDLERS = Handlers()

_WRONG_SHAPE = "this memref does not have the shape that its type says"


def _layout(site: Site, operands: tuple[Word, ...]) -> list[Word]:
    """The offsets, sizes and strides, one after another."""
    groups = zip(("offsets", "sizes", "strides"), site.segments(operands)[1:], strict=True)
    return [word for name, dynamic in groups for word in filled(site.attributes[f"static_{name}"], dynamic)]


def _reshaped(view: View, shape: Sequence[int], strides: Sequence[int]) -> View:
    if min(shape, default=0) < 0 or math.prod(shape) != math.prod(view.shape):
        raise InvalidViewError("this reshape changes the number of elements")
    return View(view.buffer, view.offset, tuple(shape), tuple(strides))


@HANDLERS.of("memref.cast memref.memory_space_cast memref.assume_alignment")
def _cast(site: Site) -> Action:
    shape = site.shape

    def make(view: View) -> View:
        if shape and (
            len(shape) != len(view.shape)
            or any(a not in (b, DYNAMIC) for a, b in zip(shape, view.shape, strict=True))
        ):
            raise InvalidViewError(_WRONG_SHAPE, f"{_WRONG_SHAPE}: it is {'x'.join(map(str, view.shape))}")
        return view

    return lambda source: derive(site.state, source, make, len(shape))


@HANDLERS.of("memref.subview")
def _subview(site: Site) -> Action:
    declared = site.attributes["static_sizes"]
    rank, kept = len(declared), site.attributes["kept"]

    def make(view: View, *numbers: int) -> View:
        offsets, sizes, steps = numbers[:rank], numbers[rank : 2 * rank], numbers[2 * rank :]
        for axis, (first, size, step, limit) in enumerate(
            zip(offsets, sizes, steps, view.shape, strict=True)
        ):
            last = first + (size - 1) * step
            if size < 0 or (size and not (0 <= first < limit and 0 <= last < limit)):
                detail = f"this view spans {first} to {last}, but dimension {axis} has size {limit}"
                raise InvalidViewError(OUTSIDE, detail)
        offset = view.offset + sum(
            first * stride for first, stride in zip(offsets, view.strides, strict=True)
        )
        return View(
            view.buffer,
            offset,
            tuple(sizes[a] for a in kept),
            tuple(steps[a] * view.strides[a] for a in kept),
        )

    def allowed(view: View) -> list[range]:
        return [range(size + 1) for size in view.shape] * 2 + [range(-size, size + 1) for size in view.shape]

    return lambda *operands: derive(
        site.state, operands[0], make, len(kept), _layout(site, operands), allowed
    )


@HANDLERS.of("memref.reinterpret_cast")
def _reinterpret(site: Site) -> Action:
    rank = len(site.shape)

    def make(view: View, offset: int, *numbers: int) -> View:
        shape, strides = numbers[:rank], numbers[rank:]
        spans = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        low, high = (offset + sum(end(span, 0) for span in spans) for end in (min, max))
        if min(shape, default=0) < 0 or (all(shape) and not 0 <= low <= high < len(view.buffer.cells) - 1):
            raise InvalidViewError(OUTSIDE)
        return View(view.buffer, offset, shape, strides)

    return lambda *operands: derive(site.state, operands[0], make, rank, _layout(site, operands))


def _common_stride(view: View, axes: Sequence[int], operator: str) -> int:
    """The stride that steps through these axes as one."""
    long = [(view.shape[axis], view.strides[axis]) for axis in axes if view.shape[axis] != 1]
    for (_, outer), (size, inner) in itertools.pairwise(long):
        if outer != size * inner and all(view.shape):
            message = f"{operator} of data that is not contiguous"
            raise InvalidViewError(message, f"{message}: the rows are {outer} apart, not {size * inner}")
    return long[-1][1] if long else 1


@HANDLERS.of("memref.collapse_shape")
def _collapse(site: Site) -> Action:
    groups = site.attributes["reassociation"]

    def make(view: View) -> View:
        shape = [math.prod(view.shape[axis] for axis in group) for group in groups]
        return _reshaped(view, shape, [_common_stride(view, group, "collapse_shape") for group in groups])

    return lambda source: derive(site.state, source, make, len(groups))


@HANDLERS.of("memref.expand_shape")
def _expand(site: Site) -> Action:
    groups, static = site.attributes["reassociation"], site.attributes["static_output_shape"]

    def make(view: View, *shape: int) -> View:
        parts = [[shape[axis] for axis in group] for group in groups]
        if tuple(map(math.prod, parts)) != view.shape:
            raise InvalidViewError("expand_shape's sizes do not multiply to those of its operand")
        strides = [s for part, unit in zip(parts, view.strides, strict=True) for s in row_major(part, unit)]
        return _reshaped(view, shape, strides or [1] * len(shape))

    return lambda source, *sizes: derive(site.state, source, make, len(static), filled(static, sizes))


@HANDLERS.of("memref.reshape")
def _reshape(site: Site) -> Action:
    def make(view: View, *shape: int) -> View:
        return _reshaped(
            view, shape, row_major(shape, _common_stride(view, range(len(view.shape)), "reshape"))
        )

    def reshape(source: Memref, shape: Memref) -> Memref:
        width = next(iter(options(shape))).buffer.width
        (words,) = memory.contents(site.state, shape).values()
        sizes = [site.builder.resize(Op.SEXT, width, INDEX, word) for word in words]
        return derive(site.state, source, make, len(sizes), sizes)

    return reshape


@HANDLERS.of("memref.transpose")
def _transpose(site: Site) -> Action:
    order = site.attributes["permutation"]

    def make(view: View) -> View:
        return _reshaped(view, [view.shape[axis] for axis in order], [view.strides[axis] for axis in order])

    return lambda source: derive(site.state, source, make, len(order))
