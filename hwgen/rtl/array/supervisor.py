"""Starts, joins and stops an array's engines."""

import functools
import operator

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.registers import COUNTER_BITS, Control, Status
from hwgen.rtl.field import register

_ERRORS = (Status.BAD_INSTRUCTION | Status.READ_ERROR | Status.WRITE_ERROR).value


class Supervisor(wiring.Component):
    """Makes many engines' `statuses` and `orders` look like one's `status` and `control`.

    An error in one engine aborts all, and sets its bit of `failed`. `met` pulses once all are `meeting`.
    Any number of registers may lie on the way to the engines and back, if all have the same.
    """

    control: Signal
    status: Signal
    failed: Signal
    cycles: Signal
    ends: Signal
    orders: Signal
    statuses: data.View
    meeting: Signal
    met: Signal

    def __init__(self, engines: int) -> None:
        super().__init__(
            {"control": In(len(Control)), "status": Out(len(Status)), "failed": Out(engines)}
            | {"cycles": Out(COUNTER_BITS), "ends": Out(1), "orders": Out(len(Control))}
            | {"statuses": In(data.ArrayLayout(len(Status), engines))}
            | {"meeting": In(engines), "met": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        start, abort, acknowledge = ((self.control & flag.value).any() for flag in Control)
        statuses = [self.statuses[at] for at in range(len(self.failed))]
        merged = register(m, functools.reduce(operator.or_, statuses), "merged")
        failing = register(m, Cat((status & _ERRORS).any() for status in statuses), "failing")
        running = (merged & Status.RUNNING.value).any()
        errors, aborted, stopped = Signal.like(merged, reset_less=False), Signal(), Signal()

        m.d.sync += [self.orders.eq(0), self.ends.eq(0)]
        with m.If(acknowledge):
            m.d.sync += stopped.eq(0)
        with m.FSM() as fsm:
            with m.State("resting"), m.If(start):
                m.d.sync += Cat(errors, aborted, stopped, self.failed, self.cycles).eq(0)
                m.d.sync += self.orders.eq(Control.START.value)
                m.next = "starting"
            # Until the engines answer, their statuses are those of the run before.
            with m.State("starting"), m.If(running):
                m.next = "running"
            with m.State("running"):
                m.d.sync += [errors.eq(merged & _ERRORS), self.failed.eq(failing)]
                m.d.sync += self.orders.eq(Mux(aborted | errors.any(), Control.ABORT.value, 0))
                with m.If(~running):
                    m.d.sync += [stopped.eq(1), self.ends.eq(1)]
                    m.next = "resting"
        busy = ~fsm.ongoing("resting")
        with m.If(busy):
            m.d.sync += [aborted.eq(aborted | abort), self.cycles.eq(self.cycles + 1)]
        flags = {Status.RUNNING: busy, Status.STOPPED: stopped, Status.ABORTED: aborted}
        shown = (Mux(holds, flag.value, 0) for flag, holds in flags.items())
        m.d.comb += self.status.eq(functools.reduce(operator.or_, shown, errors))

        # All leave a meeting in the same cycle, so `gathered` falls between one meeting and the next.
        gathered, before = Signal(), Signal()
        m.d.sync += [gathered.eq(self.meeting.all()), before.eq(gathered), self.met.eq(gathered & ~before)]
        return m
