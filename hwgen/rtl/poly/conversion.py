"""Into helper primes and back. `hwgen.arch.poly.helpers` has the method and its bounds."""

from collections.abc import Sequence

from amaranth import Cat, Const, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.field import Field
from hwgen.arch.poly.arithmetic import recombine
from hwgen.arch.poly.helpers import Conversion, WeightedSum
from hwgen.rtl.field import delay, register
from hwgen.rtl.field.reduce import Reduce
from hwgen.rtl.field.sums import Term, add_terms, multiply_tiles
from hwgen.rtl.poly.arithmetic import constant_for, multiply, residues
from hwgen.rtl.poly.parts import delay_flag
from hwgen.rtl.values import split


def _weighted(m: Module, plan: WeightedSum, operands: Sequence[Value], offset: Value, name: str) -> Value:
    terms = [Term(register(m, offset, f"{name}_offset"))]
    for number, (operand, weight, rows) in enumerate(zip(operands, plan.weights, plan.rows, strict=True)):
        terms += multiply_tiles(m, operand, Const(weight), rows, f"{name}_{number}")
    return add_terms(m, terms, plan.width, name)


def _reduced(m: Module, field: Field, x: Value, name: str) -> Value:
    m.submodules[name] = reduce = Reduce(field)
    m.d.comb += reduce.x.eq(x)
    return reduce.y


class Lift(wiring.Component):
    """`y` has the helper primes' residues of the integer nearest zero that is `x` modulo Q."""

    x: Signal
    y: Signal

    def __init__(self, conversion: Conversion) -> None:
        self.conversion, self.latency = conversion, conversion.lift_latency
        super().__init__({"x": In(conversion.width), "y": Out(conversion.helpers.width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        conversion, q = self.conversion, self.conversion.modulus
        half = -(-q // 2)
        # x is below 2Q, so Q is taken off twice at most.
        once, twice = self.x >= half, self.x >= q + half
        results = []
        for number, (field, plan) in enumerate(zip(conversion.helpers.fields, conversion.lifts, strict=True)):
            offset = Mux(twice, field.factor(-2 * q), Mux(once, field.factor(-q), 0))
            total = _weighted(m, plan, split(self.x, plan.bits[0]), offset, f"total_{number}")
            wait = self.latency - plan.latency - field.reduce_latency
            results.append(delay(m, _reduced(m, field, total, f"reduce_{number}"), wait, f"residue_{number}"))
        m.d.comb += self.y.eq(Cat(results))
        return m


class Recombine(wiring.Component):
    """`y` is, modulo Q, the integer nearest zero that has the helper primes' residues `x`."""

    x: Signal
    y: Signal

    def __init__(self, conversion: Conversion) -> None:
        self.conversion, self.latency = conversion, conversion.recombine_latency
        super().__init__({"x": In(conversion.helpers.width), "y": Out(conversion.width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        conversion, helpers = self.conversion, self.conversion.helpers
        inverses = [
            pow(each, -1, prime) for each, prime in zip(conversion.cofactors, helpers.primes, strict=True)
        ]
        factor = Const(helpers.factor(recombine(inverses, helpers.primes), 0), helpers.width)
        shares = multiply(m, helpers, Cat(), self.x, factor, "multiplier")

        point, most = 2 * conversion.estimate_bits - 1, len(helpers.primes)
        terms = [Term(Const(1), point - 1)]
        for share, (dropped, digits) in zip(
            residues(helpers, shares), conversion.estimate_terms, strict=True
        ):
            terms += [Term(share[dropped:], shift, negative) for shift, negative in digits]
        turns = add_terms(m, terms, point + most.bit_length(), "turns")[point:]

        offsets = [-count * helpers.moduli[0] % conversion.modulus for count in range(most + 1)]
        shares = residues(helpers, delay(m, shares, conversion.estimate_latency, "shares"))
        total = _weighted(
            m, conversion.total, shares, constant_for(turns, offsets, conversion.width), "total"
        )
        if barrett := conversion.barrett:
            shift = barrett.width - conversion.width
            total = _reduced(m, barrett, total.shift_left(shift), "reduce")[shift:]
        m.d.comb += self.y.eq(total)
        return m


def convert(
    m: Module, unit: type[Lift | Recombine], conversion: Conversion, lanes: Sequence[Value]
) -> list[Value]:
    """A lane may be wider than its unit's `x`, whose bits it has lowest."""
    results: list[Value] = []
    for number, lane in enumerate(lanes):
        m.submodules[f"{unit.__name__.lower()}_{number}"] = converter = unit(conversion)
        m.d.comb += converter.x.eq(lane)
        results.append(converter.y)
    return results


class Converting(wiring.Component):
    """Passes a stream of words, through `unit` if they are `chosen`. A residue is a word's low bits."""

    i: stream.Interface
    chosen: Signal
    o: stream.Interface

    def __init__(self, beats: stream.Signature, unit: type[Lift | Recombine], conversion: Conversion) -> None:
        self.unit, self.conversion = unit, conversion
        super().__init__({"i": In(beats), "chosen": In(1), "o": Out(beats)})

    def elaborate(self, platform: object) -> Module:
        m, pipeline = Module(), Module()
        m.submodules.pipeline = EnableInserter(self.i.ready)(pipeline)
        conversion, width, layout = self.conversion, self.conversion.helpers.width, self.i.payload.shape()
        latency = conversion.lift_latency if self.unit is Lift else conversion.recombine_latency
        taken = register(pipeline, Value.cast(self.i.payload), "taken")
        converted = convert(pipeline, self.unit, conversion, split(layout(taken).data, width))
        m.d.comb += [
            self.i.ready.eq(self.o.ready | ~self.o.valid),
            self.o.valid.eq(delay_flag(pipeline, self.i.valid, 1 + latency, "valid")),
            self.o.payload.eq(delay(pipeline, taken, latency, "passing")),
        ]
        with m.If(delay(pipeline, self.chosen, 1 + latency, "chosen")):
            lanes = zip(split(self.o.p.data, width), converted, strict=True)
            m.d.comb += [lane.eq(result) for lane, result in lanes]
        return m
