"""The memref operations. Secret offsets, sizes or strides give a choice among the possible views."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial

from hwgen.dataflow import access, memory
from hwgen.dataflow.access import INDEX
from hwgen.dataflow.builder import Word
from hwgen.dataflow.memory import Memref, View, allocate, options, row_major
from hwgen.dataflow.site import Action, Handlers, Site
from hwgen.dataflow.state import State
from hwgen.ir.words import Op
from hwgen.tosa_to_arith.program import DYNAMIC

HANDLERS = Handlers()

_OUTSIDE = "this view reaches outside its buffer or view"
_WRONG_SHAPE = "this memref does not have the shape that its type says"


class _InvalidViewError(Exception):
    """Its arguments are a message and, optionally, a fuller one for when the fault is certain."""


def _derive(
    state: State,
    source: Memref,
    make: Callable[..., View],
    rank: int,
    parameters: Sequence[Word] = (),
    allowed: Callable[[View], list[range]] | None = None,
) -> Memref:
    """`make(view, *numbers)` for each view that the source can be and each value of the parameters."""
    found, faults, width = [], [], 0
    for view, when in options(source).items():
        width = view.buffer.width
        ranges = allowed(view) if allowed else [range(len(view.buffer.cells))] * len(parameters)
        selectors = [
            access.selector(state, word, limits if word < 0 else _ANY, when, _OUTSIDE)
            for word, limits in zip(parameters, ranges, strict=True)
        ]
        state.budget.spend(
            math.prod(len(s.values) for s in selectors) - 1, "this view, with its secret place,"
        )
        for numbers in itertools.product(*(selector.values for selector in selectors)):
            condition = access.all_equal(state.builder, when, selectors, numbers)
            try:
                found.append((make(view, *numbers), condition))
            except _InvalidViewError as error:
                faults.append((error.args, condition))
    if not found:
        message, *detail = faults[0][0] if faults else [_OUTSIDE]
        state.fault(message, 1, *detail)
        return allocate(state, [0] * rank, width)
    for (message, *_), condition in faults:
        state.check(message, condition)
    return memory.choice(state.builder, found)


_ANY = range(-(2**63), 2**63)


def _filled(static: Sequence[int], dynamic: Sequence[Word]) -> list[Word]:
    rest = iter(dynamic)
    return [next(rest) if number == DYNAMIC else number % 2**INDEX for number in static]


def _layout(site: Site, operands: tuple[Word, ...]) -> list[Word]:
    """The offsets, sizes and strides, one after another."""
    groups = zip(("offsets", "sizes", "strides"), site.segments(operands)[1:], strict=True)
    return [word for name, dynamic in groups for word in _filled(site.attributes[f"static_{name}"], dynamic)]


def _shape(site: Site) -> tuple[int, ...]:
    return site.results[0].shape or ()


def _reshaped(view: View, shape: Sequence[int], strides: Sequence[int]) -> View:
    if min(shape, default=0) < 0 or math.prod(shape) != math.prod(view.shape):
        raise _InvalidViewError("this reshape changes the number of elements")
    return View(view.buffer, view.offset, tuple(shape), tuple(strides))


def _allocate(site: Site, sizes: Sequence[Word]) -> Memref:
    def make(_: View, *shape: int) -> View:
        if min(shape, default=0) < 0:
            raise _InvalidViewError("this buffer has a negative size")
        return allocate(site.state, shape, site.result.width)

    any_size = [range(site.state.budget.limits.elements + 1)] * len(sizes)
    for size in sizes:
        if size < 0 and site.state.ranges.signed(size, INDEX)[1] not in any_size[0]:
            raise site.builder.error(
                "this buffer's size depends on secret data and has no bound within the limits"
            )
    return _derive(
        site.state, allocate(site.state, [0], site.result.width), make, len(sizes), sizes, lambda _: any_size
    )


@HANDLERS.of("memref.alloc memref.alloca")
def _alloc(site: Site) -> Action:
    if DYNAMIC not in _shape(site):
        return lambda *_: allocate(site.state, _shape(site), site.result.width)
    return lambda *sizes: _allocate(site, _filled(_shape(site), sizes))


@HANDLERS.of("memref.dealloc")
def _dealloc(site: Site) -> Action:
    def dealloc(memref: Memref) -> None:
        for (buffer, *_), when in options(memref).items():
            memory.use(site.state, buffer, when)
            last = len(buffer.cells) - 1
            site.state.write(buffer, last, site.builder.select(buffer.width, when, 1, buffer.cells[last]))

    return dealloc


@HANDLERS.of("memref.load")
def _load(site: Site) -> Action:
    return partial(access.load, site.state)


@HANDLERS.of("memref.store")
def _store(site: Site) -> Action:
    return partial(access.store, site.state)


@HANDLERS.of("memref.copy")
def _copy(site: Site) -> Action:
    return partial(memory.copy, site.state)


@HANDLERS.of("bufferization.clone")
def _clone(site: Site) -> Action:
    def clone(source: Memref) -> Memref:
        target = _derive(
            site.state, source, lambda view: allocate(site.state, view.shape, view.buffer.width), 0
        )
        memory.copy(site.state, source, target)
        return target

    return clone


@HANDLERS.of("memref.cast memref.memory_space_cast memref.assume_alignment")
def _cast(site: Site) -> Action:
    shape = _shape(site)

    def make(view: View) -> View:
        if shape and (
            len(shape) != len(view.shape)
            or any(a not in (b, DYNAMIC) for a, b in zip(shape, view.shape, strict=True))
        ):
            raise _InvalidViewError(_WRONG_SHAPE, f"{_WRONG_SHAPE}: it is {'x'.join(map(str, view.shape))}")
        return view

    return lambda source: _derive(site.state, source, make, len(shape))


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
                raise _InvalidViewError(_OUTSIDE, detail)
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

    return lambda *operands: _derive(
        site.state, operands[0], make, len(kept), _layout(site, operands), allowed
    )


@HANDLERS.of("memref.reinterpret_cast")
def _reinterpret(site: Site) -> Action:
    rank = len(_shape(site))

    def make(view: View, offset: int, *numbers: int) -> View:
        shape, strides = numbers[:rank], numbers[rank:]
        spans = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        low, high = (offset + sum(end(span, 0) for span in spans) for end in (min, max))
        if min(shape, default=0) < 0 or (all(shape) and not 0 <= low <= high < len(view.buffer.cells) - 1):
            raise _InvalidViewError(_OUTSIDE)
        return View(view.buffer, offset, shape, strides)

    return lambda *operands: _derive(site.state, operands[0], make, rank, _layout(site, operands))


def _common_stride(view: View, axes: Sequence[int], operator: str) -> int:
    """The stride that steps through these axes as one."""
    long = [(view.shape[axis], view.strides[axis]) for axis in axes if view.shape[axis] != 1]
    for (_, outer), (size, inner) in itertools.pairwise(long):
        if outer != size * inner and all(view.shape):
            message = f"{operator} of data that is not contiguous"
            raise _InvalidViewError(message, f"{message}: the rows are {outer} apart, not {size * inner}")
    return long[-1][1] if long else 1


@HANDLERS.of("memref.collapse_shape")
def _collapse(site: Site) -> Action:
    groups = site.attributes["reassociation"]

    def make(view: View) -> View:
        shape = [math.prod(view.shape[axis] for axis in group) for group in groups]
        return _reshaped(view, shape, [_common_stride(view, group, "collapse_shape") for group in groups])

    return lambda source: _derive(site.state, source, make, len(groups))


@HANDLERS.of("memref.expand_shape")
def _expand(site: Site) -> Action:
    groups, static = site.attributes["reassociation"], site.attributes["static_output_shape"]

    def make(view: View, *shape: int) -> View:
        parts = [[shape[axis] for axis in group] for group in groups]
        if tuple(map(math.prod, parts)) != view.shape:
            raise _InvalidViewError("expand_shape's sizes do not multiply to those of its operand")
        strides = [s for part, unit in zip(parts, view.strides, strict=True) for s in row_major(part, unit)]
        return _reshaped(view, shape, strides or [1] * len(shape))

    return lambda source, *sizes: _derive(site.state, source, make, len(static), _filled(static, sizes))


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
        return _derive(site.state, source, make, len(sizes), sizes)

    return reshape


@HANDLERS.of("memref.transpose")
def _transpose(site: Site) -> Action:
    order = site.attributes["permutation"]

    def make(view: View) -> View:
        return _reshaped(view, [view.shape[axis] for axis in order], [view.strides[axis] for axis in order])

    return lambda source: _derive(site.state, source, make, len(order))


def _measure(site: Site, memref: Memref, number: Callable[[View], int]) -> Word:
    return memory.pick(
        site.builder, INDEX, [(number(v) % 2**INDEX, when) for v, when in options(memref).items()]
    )


@HANDLERS.of("memref.rank")
def _rank(site: Site) -> Action:
    return lambda memref: _measure(site, memref, lambda view: len(view.shape))


@HANDLERS.of("memref.dim")
def _dim(site: Site) -> Action:
    def dim(memref: Memref, axis: Word) -> Word:
        rank = len(next(iter(options(memref))).shape)
        sizes = [_measure(site, memref, lambda view, a=a: view.shape[a]) for a in range(rank)]
        return access.load(site.state, allocate(site.state, [rank], INDEX, sizes), axis)

    return dim


@HANDLERS.of("memref.extract_strided_metadata")
def _metadata(site: Site) -> Action:
    def metadata(memref: Memref) -> list[Memref | Word]:
        base = _derive(site.state, memref, lambda view: View(view.buffer, 0, (), ()), 0)
        places = range(len(site.results) - 1)
        return [
            base,
            *(_measure(site, memref, lambda v, p=p: (v.offset, *v.shape, *v.strides)[p]) for p in places),
        ]

    return metadata
