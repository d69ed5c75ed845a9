"""Ethernet frames, as bytes after the preamble, for a board at 192.0.2.7."""

import struct
import zlib

ADDRESS = bytes([192, 0, 2, 7])
MAC, EVERYONE, STRANGER = bytes.fromhex("0268") + ADDRESS, b"\xff" * 6, bytes.fromhex("020000000099")
NEIGHBOUR = bytes([192, 0, 2, 9])


def sealed(frame):
    return frame + zlib.crc32(frame).to_bytes(4, "little")


def frame(target, kind, payload, pad=60):
    return sealed((target + STRANGER + kind.to_bytes(2, "big") + payload).ljust(pad, b"\0"))


def udp(payload, mac=MAC, address=ADDRESS, port=1234, pad=60):
    header = struct.pack(">BBHIBBH4s4s", 0x45, 0, 28 + len(payload), 0, 64, 17, 0, NEIGHBOUR, address)
    header = header[:10] + (0xFFFF - int.from_bytes(header, "big") % 0xFFFF).to_bytes(2, "big") + header[12:]
    return frame(mac, 0x0800, header + struct.pack(">4H", 999, port, 8 + len(payload), 0) + payload, pad)


def arp(address):
    return frame(
        EVERYONE, 0x0806, bytes.fromhex("0001080006040001") + STRANGER + NEIGHBOUR + bytes(6) + address
    )


def write(data):
    """An Etherbone record that puts `data` at the window's start."""
    return bytes.fromhex("4e6f1044 00000000 000f") + struct.pack(">BBI", len(data) // 4 % 256, 0, 0) + data


def foreign(chance, count):
    """Frames that a board must ignore. Those that come nearest to being for it would write to its memory."""

    def damaged():
        whole = bytearray(udp(write(chance.randbytes(16))))
        whole[chance.randrange(58, len(whole))] ^= 1 << chance.randrange(8)
        return bytes(whole)

    kinds = [
        (6, lambda: udp(chance.randbytes(chance.randrange(100)), EVERYONE, EVERYONE[:4], 67)),
        (1, lambda: udp(chance.randbytes(1472), EVERYONE, EVERYONE[:4], 1234)),
        (8, lambda: arp(bytes([192, 0, 2, chance.randrange(10, 255)]))),
        (6, lambda: frame(b"\x33\x33\0\0\0\1", 0x86DD, b"\x60" + chance.randbytes(chance.randrange(39, 90)))),
        (4, lambda: sealed(udp(write(bytes(4)))[: chance.randrange(60)])),
        (3, lambda: chance.randbytes(chance.randrange(8))),
        (1, lambda: udp(write(chance.randbytes(chance.choice([1460, 2200]))))),
        (6, damaged),
        (2, lambda: udp(write(chance.randbytes(16)), mac=STRANGER)),
        (2, lambda: udp(write(chance.randbytes(16)), address=NEIGHBOUR)),
        (2, lambda: udp(write(chance.randbytes(16)), port=1235)),
    ]
    weights, makers = zip(*kinds, strict=True)
    return [make() for make in (*makers, *chance.choices(makers, weights, k=count - len(makers)))]
