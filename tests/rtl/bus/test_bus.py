import numpy as np
import pytest

from hwgen.arch.layout import Packing
from hwgen.arch.registers import REGISTERS
from hwgen.rtl.bus.register_file import RegisterFile
from hwgen.rtl.bus.unpack import Unpacker
from hwgen.rtl.storage import Fifo
from hwgen.runtime.driver_keys import pack
from hwgen.sim.runner import simulate

BENCH = "tests.rtl.bus.bench_bus"


@pytest.mark.parametrize(
    ("words", "bits", "bus", "beats"),
    [(8, 36, 64, 144), (8, 24, 64, 96), (2, 24, 256, 8), (3, 50, 128, 40), (2, 50, 64, 64)],
)
def test_unpacker_undoes_the_hosts_packing(words, bits, bus, beats):
    rows = np.random.default_rng(0).integers(1 << bits, size=(32, words))
    packing = Packing(words * bits, bus, len(rows))
    data = pack(rows, bits, packing)
    assert len(data) * 8 // bus == packing.beats == beats

    settings = {
        "beats": [int.from_bytes(data[at : at + bus // 8], "little") for at in range(0, len(data), bus // 8)],
        "rows": [sum(word << bits * i for i, word in enumerate(row)) for row in rows.tolist()],
        "cycles": packing.cycles,
    }
    assert simulate(Unpacker(packing), BENCH, settings=settings, only="unpacks") == 2


def test_fifo_has_its_slack():
    assert simulate(Fifo(16, 16, slack=7), BENCH, settings=7, only="queue") == 2


def test_register_file():
    assert simulate(RegisterFile(REGISTERS.values()), BENCH, only="registers") == 1
