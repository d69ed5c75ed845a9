"""A board top whose engine is replaced by pins, so that a bench can be the engine."""

import logging
from typing import Any

from amaranth import Cat, ClockSignal, Instance, IOBufferInstance, IOPort, Module, ResetSignal, Signal
from amaranth.build.res import PortMetadata
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from cocotbext.axi import AxiBus, AxiMaster

from hwgen.arch.registers import OFFSET_BITS
from hwgen.boards.board import Board
from hwgen.boards.clocks import CoreClock
from hwgen.boards.engine_top import EngineTop
from hwgen.rtl.bus.axi import axi_lite_signature, axi_signature
from hwgen.sim.board.top import SUBSTITUTES


class _Probe(wiring.Component):
    def __init__(self, bus_bits: int) -> None:
        super().__init__(
            {"m_axi": Out(axi_signature(bus_bits)), "s_axi": In(axi_lite_signature(OFFSET_BITS))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ports: list[tuple[str, Any, Any]] = [
            ("_".join(map(str, path)), member.flow, value)
            for path, member, value in self.signature.flatten(self)
        ]
        seen = {"rst": ResetSignal(), **{name: value for name, flow, value in ports if flow == In}}
        held = Signal(data.StructLayout({name: len(value) for name, value in seen.items()}))
        m.submodules += Instance("held_past_edge", p_WIDTH=len(Cat(held)), i_i=Cat(seen.values()), o_o=held)
        m.submodules += IOBufferInstance(_pins("clk", 1), o=ClockSignal())
        m.submodules += [IOBufferInstance(_pins(name, len(held[name])), o=held[name]) for name in seen]
        m.submodules += [
            IOBufferInstance(_pins(name, len(value)), i=value) for name, flow, value in ports if flow == Out
        ]
        return m


def _pins(name: str, width: int) -> IOPort:
    return IOPort(width, name=name, metadata=[PortMetadata(name, {})] * width)


def probed_top(board: Board, bus_bits: int = 64) -> EngineTop:
    """Besides the board's pins it has the engine's `clk`, `rst`, `m_axi_*` and `s_axi_*`."""
    clock = CoreClock(board, board.clock_mhz)
    return EngineTop(board, _Probe(bus_bits), {"kind": "engine"}, clock, SUBSTITUTES)


def memory_master(dut: Any, burst_beats: int) -> AxiMaster:
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
    return AxiMaster(AxiBus.from_prefix(dut, "m_axi"), dut.clk, dut.rst, max_burst_len=burst_beats)
