"""A row of butterflies with their twiddle factors."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.poly.core import NttSize
from hwgen.arch.poly.order import Order
from hwgen.rtl.field import add_mod, delay, halve_mod, register, sub_mod
from hwgen.rtl.poly.arithmetic import modular, multiply
from hwgen.rtl.poly.ports import job_bits, job_parts
from hwgen.rtl.poly.twiddles import TwiddleSource
from hwgen.rtl.values import split


class TwoWayButterfly(wiring.Component):
    """Takes `a`, `b` and a `job` every cycle, and `w` a cycle after them.

    Forward (Cooley-Tukey): x, y = a + b w, a - b w. Inverse (Gentleman-Sande): x, y = (a + b) / 2, (a - b) w.
    """

    job: Signal
    a: Signal
    b: Signal
    w: Signal
    x: Signal
    y: Signal

    def __init__(self, size: NttSize) -> None:
        self.size = size
        i, o = In(size.width), Out(size.width)
        super().__init__({"job": In(job_bits(size)), "a": i, "b": i, "w": i, "x": o, "y": o})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        arithmetic, latency = self.size.arithmetic, self.size.arithmetic.multiply_latency
        inverse, limb = job_parts(self.job)
        total, difference = (modular(each, arithmetic, limb, self.a, self.b) for each in (add_mod, sub_mod))
        upper = register(m, Mux(inverse, total, self.a), "upper")
        lower = register(m, Mux(inverse, difference, self.b), "lower")
        job = register(m, self.job, "job_taken")

        lower = multiply(m, arithmetic, job_parts(job)[1], lower, self.w, "multiplier")
        upper, (inverse, limb) = delay(m, upper, latency, "upper"), job_parts(delay(m, job, latency, "job"))

        total, difference = (modular(each, arithmetic, limb, upper, lower) for each in (add_mod, sub_mod))
        half = modular(halve_mod, arithmetic, limb, upper)
        m.d.comb += self.x.eq(register(m, Mux(inverse, half, total), "total"))
        m.d.comb += self.y.eq(register(m, Mux(inverse, lower, difference), "difference"))
        return m


class Stage(wiring.Component):
    """Works in any one of `orders`. `order`, `job` and `beat` come `lead` cycles before their data."""

    order: Signal
    job: Signal
    beat: Signal
    i: Signal
    o: Signal

    def __init__(self, size: NttSize, orders: list[Order]) -> None:
        self.size, self.orders = size, orders
        self.latency, self.lead = size.butterfly_latency, size.twiddle_latency - 1
        bits = 2 * size.abreast * size.width
        control = {
            "order": In(range(len(orders))),
            "job": In(job_bits(size)),
            "beat": In(range(size.stage_beats)),
        }
        super().__init__({**control, "i": In(bits), "o": Out(bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        size, (inverse, limb) = self.size, job_parts(self.job)
        tables = [table for order in self.orders for table in size.stage_tables(order)]
        m.submodules.twiddles = twiddles = TwiddleSource(size, tables, size.stage_beats)
        m.d.comb += [
            twiddles.table.eq(Cat(inverse, self.order)),
            twiddles.limb.eq(limb),
            twiddles.beat.eq(self.beat),
        ]

        job = delay(m, self.job, self.lead, "job")
        i, o = split(self.i, size.width), split(self.o, size.width)
        for lane, twiddle in enumerate(split(twiddles.w, size.width)):
            m.submodules[f"butterfly_{lane}"] = butterfly = TwoWayButterfly(size)
            m.d.comb += [
                butterfly.job.eq(job),
                butterfly.a.eq(i[lane]),
                butterfly.b.eq(i[size.abreast + lane]),
                butterfly.w.eq(twiddle),
                o[lane].eq(butterfly.x),
                o[size.abreast + lane].eq(butterfly.y),
            ]
        return m
