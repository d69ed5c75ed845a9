from pathlib import Path

import pytest

from hwgen import tools
from hwgen.arch import instructions, registers

MANUAL = Path(__file__).parents[2] / "docs" / "engine-interface.md"


def test_the_header_compiles_to_the_first_formats_offsets(tmp_path):
    (tmp_path / "engine.h").write_text(registers.c_header())
    facts = "HWGEN_CONTROL == 12 && HWGEN_STATUS_READ_ERROR == 8 && HWGEN_CYCLES_HIGH == 0x44"
    (tmp_path / "use.cc").write_text(f'#include "engine.h"\nstatic_assert({facts}, "");\n')
    assert not tools.run([tools.CXX.require(), "-Wall", "-Werror", "-fsyntax-only", "use.cc"], cwd=tmp_path)


def test_no_two_registers_overlap():
    offsets = [offset for register in registers.REGISTERS.values() for offset in register.offsets]
    assert len(set(offsets)) == len(offsets) and max(offsets) < 1 << registers.OFFSET_BITS


@pytest.mark.parametrize("table", [registers.markdown_table, instructions.markdown_table])
def test_the_manual_has_the_generated_tables(table):
    assert table() in MANUAL.read_text(encoding="utf-8")


def test_instructions_keep_their_encoding():
    word = instructions.encode(instructions.Op.TAP, negate=1, count=2, index=3, address=0x1200)
    assert word.tolist() == [0x00001200_0003_0224]
    with pytest.raises(ValueError, match="count"):
        instructions.encode(instructions.Op.ADD, count=256)
