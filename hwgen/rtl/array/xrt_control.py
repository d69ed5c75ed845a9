"""The control protocol that XRT expects of a kernel: `ap_ctrl_hs`, of AMD's UG1393."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class KernelControl(wiring.Component):
    """The ports that are named as in `arch.array.registers.KERNEL` are those registers.

    `ends` pulses at the end of a run. `state_read` pulses in the cycle in which `kernel_state` is sampled.
    """

    running: Signal
    ends: Signal
    state_read: Signal
    kernel_state: Signal
    global_enable: Signal
    event_enable: Signal
    toggle_events: Signal
    events: Signal
    irq: Signal

    def __init__(self) -> None:
        super().__init__(
            {"running": In(1), "ends": In(1), "state_read": In(1), "kernel_state": Out(4)}
            | {"global_enable": In(1), "event_enable": In(2), "toggle_events": In(2)}
            | {"events": Out(2), "irq": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        done = Signal()
        # `ap_start` stays high until the kernel is ready for another run, which is when this one is done.
        started = self.running | self.ends
        m.d.comb += self.kernel_state.eq(Cat(started, done, ~started, done))
        m.d.sync += [
            done.eq(self.ends | done & ~self.state_read & ~self.running),
            self.events.eq(self.events ^ self.toggle_events | Mux(self.ends, self.event_enable, 0)),
            self.irq.eq(self.global_enable & self.events.any()),
        ]
        return m
