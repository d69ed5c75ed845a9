"""For an ASIC flow: the RAMs to order, and a worked example of macros in their wrappers."""

from hwgen.export.memories import Memory
from hwgen.export.render import render
from hwgen.export.verilog import Verilog

# In bits. A smaller RAM is not worth a macro's periphery.
LARGEST_FLIP_FLOP_RAM = 4096
_FOLDER = "macros"


def macro_files(verilog: Verilog) -> dict[str, str]:
    """`macros/files.f` is the design with each large RAM made of one example macro."""
    large = {
        name: memory
        for name, memory in verilog.memories.items()
        if memory.writes and memory.depth * memory.width > LARGEST_FLIP_FLOP_RAM
    }
    if not large:
        return {}
    by_size = sorted(large.items(), key=lambda item: (-item[1].depth * item[1].width, item[0]))
    rows = [["module", "instances", "words", "bits", "write_ports", "read_ports", "read_during_write"]]
    rows += [
        [
            name,
            verilog.instances[name],
            ram.depth,
            ram.width,
            len(ram.writes),
            len(ram.reads),
            _collision(ram),
        ]
        for name, ram in by_size
    ]
    example = {
        f"{name}.v": render("macro_wrapper.v", name=name, memory=ram) for name, ram in by_size if _tiles(ram)
    }
    example |= {"tiled_ram.v": render("macro_tiles.v"), "sram_1rw1r_32x256.v": render("macro_model.v")}
    sources = [f"{_FOLDER}/{name}" for name in example] + [
        name for name in verilog.files if name not in example
    ]
    example["files.f"] = "".join(f"{name}\n" for name in sources)
    return {
        "rams.csv": "".join(",".join(map(str, row)) + "\n" for row in rows),
        **{f"{_FOLDER}/{name}": text for name, text in example.items()},
    }


def _collision(ram: Memory) -> str:
    return "any" if ram.any_collision else "new" if any(port.sees for port in ram.reads) else "old"


def _tiles(ram: Memory) -> bool:
    """Whether the example's macro can stand for it."""
    ports = [(port.clock, port.enables) for port in ram.writes], [port.clock for port in ram.reads]
    return ram.any_collision and ports == ([("clk", 1)], ["clk"])
