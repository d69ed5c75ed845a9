import itertools
import random

import pytest

from hwgen import tfhe
from hwgen.arch import size_engine
from hwgen.errors import HwgenError, UsageError
from hwgen.flow.board import open_board
from hwgen.progress import Progress
from hwgen.runtime.link import bridges as link_module
from hwgen.runtime.link import engine as link_engine
from hwgen.runtime.link.addresses import ROM_HEADER, Control
from hwgen.runtime.link.bridges import LinkError, open_ethernet, open_serial, parse_address
from hwgen.runtime.link.dram import DramSetup
from hwgen.runtime.link.engine import BoardTransport
from tests.runtime.mock_board import DESCRIPTION, LOOPBACK, MEMORY_BYTES, MockBoard

DATA = random.Random(0).randbytes(10_000)


@pytest.fixture
def board(monkeypatch):
    monkeypatch.setattr(link_engine, "CHUNK_BYTES", 4096)
    with MockBoard() as board:
        yield board


@pytest.fixture
def transport(board):
    with open_serial(board.port) as link:
        yield BoardTransport(link)


def once(at, fault):
    calls = itertools.count()
    return lambda value: fault(value) if next(calls) == at else value


def test_an_upload_shows_progress_and_is_not_repeated(board):
    seen = []
    progress = Progress()
    progress.advance = lambda *report: seen.append(report)
    with open_serial(f"{board.port}@115200") as link:
        BoardTransport(link, progress).write_memory(64, DATA)
        assert board.memory[64:][: len(DATA)] == DATA
        assert seen == [(4, 10, "kB"), (8, 10, "kB"), (10, 10, "kB")]
        board.memory[5000] ^= 1
        again = BoardTransport(link)
        again.write_memory(64, DATA)
        assert (again.bytes_sent, again.read_memory(64, len(DATA))) == (4096, DATA)


def test_a_damaged_word_is_sent_again(board, transport):
    board.spoil = once(1500, lambda word: word ^ 4)
    transport.write_memory(0, DATA)
    assert board.memory.startswith(DATA) and transport.bytes_sent == len(DATA) + 4096


def test_a_lost_byte_is_recovered_from(board, transport):
    # The last of the chunk, so that the bridge takes the next command for data.
    board.noise = lambda data: (
        data.replace(DATA[8:12][::-1], DATA[9:12][::-1]) if not transport.link.lost else data
    )
    transport.link.lost, resynchronise = False, transport.link.resynchronise

    def mended():
        transport.link.lost = True
        resynchronise()

    transport.link.resynchronise = mended
    transport.write_memory(0, DATA[:12])
    assert board.memory.startswith(DATA[:12]) and transport.link.lost


def test_a_stuck_bit_is_an_error(board, transport):
    board.spoil = lambda word: word | 1
    with pytest.raises(LinkError, match="failed its checksum"):
        transport.write_memory(0, DATA)


def test_too_much_for_the_memory_is_refused(board, transport):
    with pytest.raises(HwgenError, match="1,048,580 bytes of memory"):
        transport.write_memory(MEMORY_BYTES - 4, bytes(8))
    assert board.writes == 0


def test_ethernet_survives_lost_packets(board, transport):
    chance = random.Random(1)
    board.lose = lambda: chance.random() < 0.1
    with open_ethernet(LOOPBACK, board.udp_port) as ethernet:
        transport.use_ethernet(ethernet)
        transport.write_memory(128, DATA)
        assert board.memory[128:].startswith(DATA)
        assert transport.read_memory(128, len(DATA)) == DATA
    assert transport.link.get(Control.IP_ADDRESS) == 0x7F00_0001
    assert transport.link.get(Control.WINDOW_BYTES) == 0


def test_a_hung_ethernet_stack_is_reset_over_the_uart(board, transport, monkeypatch):
    monkeypatch.setattr(link_module, "UDP_ATTEMPTS", 2)
    with open_ethernet(LOOPBACK, board.udp_port) as ethernet:
        transport.use_ethernet(ethernet)
        board.lose = lambda: Control.ETHERNET_RESET not in board.registers
        transport.write_memory(64, b"late" * 8)
    assert board.memory[64:96] == b"late" * 8 and board.registers[Control.ETHERNET_RESET] == 0


def test_dead_ethernet_is_an_error(board, transport, monkeypatch):
    monkeypatch.setattr(link_module, "UDP_ATTEMPTS", 2)
    board.lose = lambda: True
    with open_ethernet(LOOPBACK, board.udp_port) as ethernet, pytest.raises(LinkError, match="not answer at"):
        transport.use_ethernet(ethernet)


def test_another_board_at_the_address_is_noticed(board, transport):
    board.memory[:16] = DATA[:16]
    with MockBoard() as other, open_ethernet(LOOPBACK, other.udp_port) as ethernet:
        with pytest.raises(LinkError, match="is not the board on"):
            transport.use_ethernet(ethernet)


def test_a_silent_board_is_an_error(board, hwgen, monkeypatch):
    monkeypatch.setattr(link_module, "SERIAL_TIMEOUT", 0.1)
    board.silent = True
    status, _, err = hwgen("selftest", "--link", board.port)
    assert status == 1 and f"the board on {board.port} does not answer" in err


def test_a_pulled_cable_is_an_error(board, transport):
    board.unplug()
    with pytest.raises(LinkError, match="broke"):
        transport.read_register(0)


def test_a_missing_or_busy_port_is_an_error(board, transport, tmp_path):
    for name in (str(tmp_path / "no such port"), board.port):
        with pytest.raises(LinkError, match="cannot open"), open_serial(name):
            pass


@pytest.mark.parametrize(
    ("rom", "message"),
    [
        (lambda rom: bytes(8), "not a bitstream of hwgen's"),
        (lambda rom: ROM_HEADER.pack(b"hwgn", 99, 0), "link version 99"),
        (lambda rom: rom[:20] + b"??" + rom[22:], "damaged"),
    ],
)
def test_a_foreign_bitstream_is_not_written_to(board, rom, message):
    board.rom = rom(board.rom)
    with pytest.raises(HwgenError, match=message), open_board(tfhe.named("toy"), board.port):
        pass
    assert board.writes == 0


def test_a_wrong_design_is_named():
    theirs = tfhe.named("slots2")
    engine = {**DESCRIPTION, "params": theirs.to_json(), "size": size_engine(theirs).to_json()}
    for description, message in [({"kind": "ntt"}, "kind ntt, not engine"), (engine, "slots is 2, not 4")]:
        with MockBoard(description) as board:
            with pytest.raises(HwgenError, match=message), open_board(tfhe.named("slots4"), board.port):
                pass
            assert board.writes == 0


def test_a_dram_that_never_reads_back_is_an_error(board, transport):
    names = ["dly_sel", "rdly_dq_rst", "rdly_dq_inc", "rdly_dq_bitslip_rst", "rdly_dq_bitslip"]
    description = {"registers": [*names, "burstdet_clr", "burstdet_seen"], "bitslips": 4, "delays": 8}
    with pytest.raises(HwgenError, match="no setting at which the DRAM's byte lane 0 works"):
        DramSetup(transport.link, description).level()


@pytest.mark.parametrize("text", ["", "board.local", "1.2.3", "0.0.0.0", "224.0.0.1", "255.255.255.255"])
def test_bad_addresses_are_refused(text):
    with pytest.raises(UsageError):
        parse_address(text)


@pytest.mark.parametrize("rate", ["", "fast", "0", "-9600", "99999999999"])
def test_bad_baud_rates_are_refused(board, rate):
    with pytest.raises(UsageError, match="baud rate"), open_serial(f"{board.port}@{rate}"):
        pass
