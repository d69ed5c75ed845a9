import random

from amaranth.sim import Simulator

from hwgen.boards.frame_filter import FrameFilter
from tests.boards import frames


def passed(sent, pace):
    """The frames that come out, to a reader that takes a byte every `pace` cycles."""
    dut, received = FrameFilter(), [b""]

    async def bench(ctx):
        ctx.set(dut.ip_address, int.from_bytes(frames.ADDRESS, "big"))
        wire = [byte for frame in sent for byte in (*[0x55] * 7, 0xD5, *frame, *[None] * 12)]
        for cycle, byte in enumerate(wire + [None] * 2048 * pace):
            ctx.set(dut.i.valid, byte is not None)
            ctx.set(dut.i.payload, byte or 0)
            ctx.set(dut.o.ready, cycle % pace == 0)
            *_, taken, beat = await ctx.tick().sample(dut.o.valid & dut.o.ready, dut.o.payload)
            if taken:
                received[-1] += bytes([beat.data])
                received.extend([b""] * beat.last)

    simulator = Simulator(dut)
    simulator.add_clock(8e-9)
    simulator.add_testbench(bench)
    simulator.run()
    assert received.pop() == b"" and all(frame[0] == 0xD5 for frame in received)
    return [frame[1:] for frame in received]


def test_only_frames_for_the_board_pass():
    longest = frames.udp(frames.write(bytes(1456)))
    ours = [frames.arp(frames.ADDRESS), frames.udp(frames.write(b"word")), longest]
    assert (len(ours[0]), len(longest)) == (64, 1518)
    just_outside = [frames.sealed(ours[0][:59]), frames.sealed(longest[:-4] + b"\0")]
    others = frames.foreign(random.Random(0), 12)
    assert passed([ours[0], *others, ours[1], *just_outside, ours[2]], pace=1) == ours


def test_what_does_not_fit_is_dropped_whole():
    chance = random.Random(1)
    sent = [frames.udp(frames.write(chance.randbytes(size))) for size in (1400, 1400, 100, 1400, 100)]
    assert passed(sent, pace=5) == [sent[0], sent[2], sent[4]]
