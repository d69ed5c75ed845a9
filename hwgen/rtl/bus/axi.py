"""AXI4 and AXI4-Lite, as their master sees them. Members have the standard's names."""

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.arch.size import ADDRESS_BITS

INCR = 1


def _channel(prefix: str, forward: bool, **widths: int) -> dict[str, wiring.Member]:
    along, against = (Out, In) if forward else (In, Out)
    members = {prefix + name: along(width) for name, width in {**widths, "valid": 1}.items()}
    return {**members, f"{prefix}ready": against(1)}


def channels(data_bits: int, address_bits: int, *names: str) -> wiring.Signature:
    """Some of the five channels of AXI4."""
    address = {"id": 1, "addr": address_bits, "len": 8, "size": 3, "burst": 2}
    every = {
        "aw": _channel("aw", True, **address),
        "w": _channel("w", True, data=data_bits, strb=data_bits // 8, last=1),
        "b": _channel("b", False, id=1, resp=2),
        "ar": _channel("ar", True, **address),
        "r": _channel("r", False, id=1, data=data_bits, resp=2, last=1),
    }
    return wiring.Signature({port: member for name in names for port, member in every[name].items()})


def axi_signature(data_bits: int, address_bits: int = ADDRESS_BITS) -> wiring.Signature:
    return channels(data_bits, address_bits, "aw", "w", "b", "ar", "r")


def axi_lite_signature(address_bits: int) -> wiring.Signature:
    return wiring.Signature(
        _channel("aw", True, addr=address_bits)
        | _channel("w", True, data=32, strb=4)
        | _channel("b", False, resp=2)
        | _channel("ar", True, addr=address_bits)
        | _channel("r", False, data=32, resp=2)
    )
