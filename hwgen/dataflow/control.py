"""Loops, conditions and assertions."""

from collections.abc import Sequence
from functools import partial

from hwgen.dataflow.access import INDEX
from hwgen.dataflow.builder import Word
from hwgen.dataflow.memory import Value, merge
from hwgen.dataflow.predication import PredicatedRegion, branch
from hwgen.dataflow.site import Action, Body, Handlers, Site
from hwgen.ir.words import Op

HANDLERS = Handlers()

_UNBOUNDED = "this loop's trip count depends on secret data and has no bound"
_BOUND_IT = "give it a fixed number of iterations and select the result"
_BAD_STEP = "this loop's step is not positive"


def _count(site: Site, body: Body, start: Word, stop: Word, step: Word, *values: Value) -> Sequence[Value]:
    """Runs `body(counter, *values)` as `scf.for` does."""
    state, width = site.state, site.operand.width
    is_unsigned = "unsignedCmp" in site.attributes
    bounds = state.ranges.unsigned if is_unsigned else state.ranges.signed
    (first, _), (_, last), (least_step, greatest_step) = (bounds(word, width) for word in (start, stop, step))
    if greatest_step <= 0:
        state.fault(_BAD_STEP)
        return values
    if min(start, stop, step) >= 0:
        mask = (1 << width) - 1
        for done in state.budget.rounds(max(0, -((first - last) // least_step))):
            values = tuple(body((first + done * least_step) & mask, *values))
        return values
    less = partial(state.builder.compare, Op.LTU if is_unsigned else Op.LTS, width)
    state.check(_BAD_STEP, state.builder.negation(less(0, step)))
    # While the loop runs, stop - start is exact as an unsigned number.
    span = min(
        last - first, state.ranges.unsigned(state.builder.binary(Op.SUB, width, stop, start), width)[1]
    )
    trips = max(0, -(-span // max(least_step, 1)))
    if trips > state.budget.limits.iterations:
        raise state.builder.error(f"{_UNBOUNDED} below {trips:,}", _BOUND_IT)
    return _count_secretly(site, body, trips, less, (start, stop, step), values)


def _count_secretly(
    site: Site, body: Body, trips: int, less: Action, bounds: tuple[Word, Word, Word], values: Sequence[Value]
) -> Sequence[Value]:
    state, builder, width = site.state, site.builder, site.operand.width
    counter, stop, step = bounds
    region, going = PredicatedRegion(state), less(counter, stop)
    for _ in state.budget.rounds(trips, "this loop, whose trip count depends on secret data,"):
        if not (going := state.ranges.decide(going)):
            break
        if going < 0:
            region.proceed(going, values)
        values = body(counter, *values)
        builder.source = site.operation.source
        following = builder.binary(Op.ADD, width, counter, step)
        # Only a secret counter or step can carry the counter past the end of its type.
        going = builder.both(less(following, stop), state.ranges.decide(less(counter, following)))
        counter = following
    return region.finish(values, site.results)


@HANDLERS.of("scf.for")
def _for(site: Site) -> Action:
    return site.sequence(partial(_count, site, site.region(0)))


@HANDLERS.of("scf.parallel")
def _parallel(site: Site) -> Action:
    """As nested loops, reducing in the order of the iterations."""
    block = site.operation.regions[0]
    assert block
    body = site.body(block)
    reducers = [site.body(region) for region in block.operations[-1].regions] if site.results else []

    def nest(bounds: list[tuple[Word, ...]], counters: tuple[Word, ...], *totals: Value) -> Sequence[Value]:
        if not bounds:
            return [reduce(*pair)[0] for reduce, *pair in zip(reducers, totals, body(*counters), strict=True)]
        inner = lambda counter, *values: nest(bounds[1:], (*counters, counter), *values)  # noqa: E731
        return _count(site, inner, *bounds[0], *totals)

    def parallel(*operands: Word) -> Sequence[Value]:
        *bounds, totals = site.segments(operands)
        return nest(list(zip(*bounds, strict=True)), (), *totals)

    return site.sequence(parallel)


@HANDLERS.of("scf.reduce")
def _reduce(_: Site) -> Action:
    return lambda *_: None


@HANDLERS.of("scf.while")
def _while(site: Site) -> Action:
    state, before, after = site.state, site.region(0), site.region(1)

    def loop(*values: Value) -> Sequence[Value]:
        region, may_go_on, secret = PredicatedRegion(state), state.budget.open_ended(), False
        while True:
            going, *results = before(*values)
            if not (going := state.ranges.decide(going)):
                return region.finish(results, site.results)
            state.builder.source = site.operation.source
            if not may_go_on(going < 0):
                if secret:
                    raise state.builder.error(_UNBOUNDED, _BOUND_IT)
                raise state.builder.error(
                    "this loop does not end within the limit", "raise it with --max-iterations"
                )
            if going < 0:
                secret = True
                region.proceed(going, results)
            values = tuple(after(*results))

    return site.sequence(loop)


@HANDLERS.of("scf.if")
def _if(site: Site) -> Action:
    bodies, types = (site.region(0), site.region(1)), site.results
    return site.sequence(lambda condition: branch(site.state, condition, bodies, types))


@HANDLERS.of("scf.index_switch")
def _switch(site: Site) -> Action:
    default, *bodies = map(site.body, site.operation.regions)
    cases = [(case % 2**INDEX, body) for case, body in zip(site.attributes["cases"], bodies, strict=True)]

    def switch(index: Word, first: int = 0) -> Sequence[Value]:
        if index >= 0 or first == len(cases):
            return dict(cases).get(index, default)()
        matches = site.builder.compare(Op.EQ, INDEX, index, cases[first][0])
        return branch(site.state, matches, (cases[first][1], partial(switch, index, first + 1)), site.results)

    return site.sequence(switch)


@HANDLERS.of("scf.execute_region memref.alloca_scope")
def _scope(site: Site) -> Action:
    return site.sequence(site.region(0))


@HANDLERS.of("arith.select")
def _select(site: Site) -> Action:
    return partial(merge, site.builder, site.results[0])


@HANDLERS.of("cf.assert")
def _assert(site: Site) -> Action:
    return lambda holds: site.state.fault(
        f"assertion failed: {site.attributes['msg']}", site.builder.negation(holds)
    )
