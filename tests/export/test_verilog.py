import random
import re

import pytest
from amaranth import Module, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from hwgen import tools
from hwgen.export.names import Names, legal
from hwgen.export.verilog import convert, to_verilog
from tests.export.checks import icarus, lint, write
from tests.export.designs import Memories, Tangle

STIMULUS = [random.Random(cycle).getrandbits(24) for cycle in range(60)]


def amaranth_trace(design):
    trace = []

    async def bench(ctx):
        for value in STIMULUS:
            ctx.set(design.a, value)
            trace.append(ctx.get(design.y))
            await ctx.tick()

    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return trace


def icarus_trace(verilog, folder):
    steps = "\n".join(f'a = {value}; #1 $display("%0d", y); clk = 1; #1 clk = 0;' for value in STIMULUS)
    bench = f"""module tb; reg clk = 0, rst = 1; reg [23:0] a = 0; wire [47:0] y;
        top top(.clk(clk), .rst(rst), .a(a), .y(y));
        initial begin #1 clk = 1; #1 clk = 0; rst = 0; {steps} end endmodule"""
    return [int(line) for line in icarus(write(folder, {**verilog.files, "tb.v": bench}), folder).split()]


@pytest.mark.parametrize("seed", range(12))
def test_random_designs_match_amaranths_simulator_and_pass_lint(seed, tmp_path):
    verilog = convert(Tangle(seed), "top")

    assert icarus_trace(verilog, tmp_path) == amaranth_trace(Tangle(seed))
    # Random expressions hold the likes of x * 0, in which Verilator sees x unused or a comparison constant.
    lint(["-Wno-UNUSEDSIGNAL", "-Wno-UNSIGNED", "-Wno-CMPCONST", *verilog.files], tmp_path)


@pytest.mark.parametrize("initial_values", [False, True])
def test_memories_match_amaranths_simulator_and_pass_lint(initial_values, tmp_path):
    verilog = convert(Memories(), "top", initial_values=initial_values)

    assert icarus_trace(verilog, tmp_path) == amaranth_trace(Memories())
    assert sorted(verilog.memories) == ["top_ram_4x8_1w3r", "top_rom_1x3", "top_rom_8x5"]
    assert ("initial" in "".join(verilog.modules.values())) == initial_values
    lint(list(verilog.files), tmp_path)


class Scale(wiring.Component):
    def __init__(self, factor):
        self.factor = factor
        super().__init__({"a": In(18), "b": In(18), "y": Out(36)})

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.y.eq(self.a.as_signed() * self.b.as_signed() + self.factor)
        return m


class Scales(Scale):
    def elaborate(self, platform):
        m = Module()
        total = 0
        for index, (factor, b) in enumerate([(1, self.b), (1, self.a), (1, 7), (2, self.b)]):
            m.submodules[f"scale{index}"] = scale = Scale(factor)
            m.d.comb += [scale.a.eq(self.a), scale.b.eq(b)]
            total += scale.y
        m.d.comb += self.y.eq(total)
        return m


def test_identical_modules_are_defined_once_whatever_they_are_connected_to():
    assert convert(Scales(0), "top").instances == {"top_scale": 3, "top_scale_2": 1}


def test_a_signed_product_fits_one_dsp_block(tmp_path):
    write(tmp_path, convert(Scale(0), "top").files)
    log = tools.yosys(["read_verilog top.v", "prep", "dump t:$mul"], tmp_path)

    assert re.findall(r"parameter \\[AB]_WIDTH (\d+)", log) == ["18", "18"]


def test_a_ram_may_not_count_on_its_initial_contents():
    class Preloaded(Scale):
        def elaborate(self, platform):
            m = Module()
            m.submodules.ram = ram = memory.Memory(shape=8, depth=2, init=[1, 2])
            m.d.comb += [ram.write_port().data.eq(Signal(8)), self.y.eq(ram.read_port().data)]
            return m

    with pytest.raises(ValueError, match="initial contents"):
        to_verilog(Preloaded(0), "top")


def test_names_are_legal_and_distinct():
    wishes = ["module", "x", "X", "x_2", "café", "名前", "9", "a); $finish; //\n`include", "x" * 5000, ""]
    names = Names()
    given = [names.fresh(wish) for wish in wishes]

    assert given[:5] == ["module_", "x", "X_2", "x_2_2", "cafe"]
    assert len({name.lower() for name in given}) == len(wishes)
    assert all(re.fullmatch(r"[A-Za-z]\w{0,99}", name, re.ASCII) and legal(name) == name for name in given)
