"""The memref operations that make, access and measure buffers."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from hwgen.dataflow import access, memory
from hwgen.dataflow.access import INDEX
from hwgen.dataflow.builder import Word
from hwgen.dataflow.derive import InvalidViewError, derive, filled
from hwgen.dataflow.memory import Memref, View, allocate, options
from hwgen.dataflow.site import Action, Handlers, Site
from hwgen.dataflow.state import CELLS_PER_ITERATION
from hwgen.tosa_to_arith.program import DYNAMIC

HANDLERS = Handlers()


def _allocate(site: Site, sizes: Sequence[Word]) -> Memref:
    """A buffer for each size that is possible."""
    state, width = site.state, site.result.width

    def make(_: View, *shape: int) -> View:
        if min(shape, default=0) < 0:
            raise InvalidViewError("this buffer has a negative size")
        return allocate(state, shape, width)

    bounds = [state.ranges.signed(size, INDEX) for size in sizes]
    allowed = [range(max(low, 0), max(high + 1, 0)) for low, high in bounds]
    if min(sizes) < 0:
        cells = math.prod((r.stop - r.start) * (r.start + r.stop - 1) // 2 for r in allowed)
        state.budget.expect(cells // CELLS_PER_ITERATION, "this buffer, whose size depends on secret data,")
    return derive(state, allocate(state, [0], width), make, len(sizes), sizes, lambda _: allowed)


@HANDLERS.of("memref.alloc memref.alloca")
def _alloc(site: Site) -> Action:
    if DYNAMIC not in site.shape:
        return lambda *_: allocate(site.state, site.shape, site.result.width)
    return lambda *sizes: _allocate(site, filled(site.shape, sizes))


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
        target = derive(
            site.state, source, lambda view: allocate(site.state, view.shape, view.buffer.width), 0
        )
        memory.copy(site.state, source, target)
        return target

    return clone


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
        base = derive(site.state, memref, lambda view: View(view.buffer, 0, (), ()), 0)
        places = range(len(site.results) - 1)
        return [
            base,
            *(_measure(site, memref, lambda v, p=p: (v.offset, *v.shape, *v.strides)[p]) for p in places),
        ]

    return metadata
