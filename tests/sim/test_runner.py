import pytest
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.errors import MismatchError
from hwgen.sim.runner import simulate
from hwgen.tools import ToolError

BENCH = "tests.sim.bench_increment"


class Increment(wiring.Component):
    def __init__(self, holds_its_offer=True):
        self.holds_its_offer = holds_its_offer
        super().__init__({"i": In(stream.Signature(8)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.i.ready.eq(self.o.ready | ~self.o.valid | (not self.holds_its_offer))
        with m.If(self.i.ready):
            m.d.sync += [self.o.valid.eq(self.i.valid), self.o.payload.eq(self.i.payload + 1)]
        return m


def test_counts_the_tests_that_ran_in_a_folder_with_spaces(tmp_path):
    assert simulate(Increment(), BENCH, settings={"step": 1}, workdir=tmp_path / "é b") == 2


def test_a_wrong_value_raises():
    with pytest.raises(MismatchError, match=r"adds.*assert"):
        simulate(Increment(), BENCH, settings={"step": 2})


def test_an_offer_that_is_withdrawn_raises():
    with pytest.raises(MismatchError, match="offer changed"):
        simulate(Increment(holds_its_offer=False), BENCH, settings={"step": 1})


def test_running_no_test_is_a_failure():
    with pytest.raises(ToolError, match="no test ran"):
        simulate(Increment(), BENCH, only="absent")


@pytest.mark.slow
def test_waves_are_kept(tmp_path):
    simulate(Increment(), BENCH, settings={"step": 1}, workdir=tmp_path, waves=True)
    assert "o_payload" in (tmp_path / "dump.vcd").read_text()
