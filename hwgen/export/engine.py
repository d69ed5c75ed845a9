"""The engine, or an array of them, as a package."""

from hwgen.arch import EngineSize, registers
from hwgen.arch.array import registers as array
from hwgen.arch.blocks import ultrascale_tiles
from hwgen.export.driver import driver_files, register_header
from hwgen.export.engine_testbench import engine_testbench
from hwgen.export.package import Package, Target, verilog_for
from hwgen.export.render import render
from hwgen.export.verilog import Verilog
from hwgen.rtl.array import top_name, top_of
from hwgen.tfhe import Params


def engine_design(params: Params, size: EngineSize, target: Target) -> Verilog:
    """On an UltraScale+, each RAM says what sizing counted it as."""
    style = (lambda width, depth: ultrascale_tiles(width, depth)[0]) if size.ultra else None
    return verilog_for(top_of(params, size), top_name(size), target, style)


def engine_package(params: Params, size: EngineSize, target: Target) -> Package:
    verilog = engine_design(params, size, target)
    extras = {"hwgen_engine.h": register_header(params, size)}
    extras |= engine_testbench(verilog, params, size) | driver_files(verilog.top, params, size)
    table = registers.markdown_table(
        array.table(size.engines) if size.engines else registers.REGISTERS.values()
    )
    about = render("about_engine.md", top=verilog.top, params=params, size=size, registers=table)
    return Package(verilog, target, about, extras)
