"""The attributes from which Vivado's IP packager takes a design's interfaces."""

from hwgen.export.module import Pin

_BUSES = {"awvalid": "xilinx.com:interface:aximm:1.0", "tvalid": "xilinx.com:interface:axis:1.0"}


def buses(pins: list[Pin]) -> dict[str, str]:
    """Each AXI interface's type, by the prefix of its ports."""
    parts = (pin.name.rpartition("_") for pin in pins if pin.name.startswith(("s_axi", "m_axi")))
    return {prefix: _BUSES[signal] for prefix, _, signal in parts if signal in _BUSES}


def attributes(pins: list[Pin]) -> dict[str, dict[str, str]]:
    interfaces = buses(pins)
    clocked = f"ASSOCIATED_BUSIF {':'.join(interfaces)}, " * bool(interfaces) + "ASSOCIATED_RESET rst"
    signals = {
        "clk": ("xilinx.com:signal:clock:1.0 clk CLK", clocked),
        "rst": ("xilinx.com:signal:reset:1.0 rst RST", "POLARITY ACTIVE_HIGH"),
        "irq": ("xilinx.com:signal:interrupt:1.0 irq INTERRUPT", "SENSITIVITY LEVEL_HIGH"),
    }
    found = {
        name: {"X_INTERFACE_INFO": info, "X_INTERFACE_PARAMETER": text}
        for name, (info, text) in signals.items()
    }
    for pin in pins:
        prefix, _, signal = pin.name.rpartition("_")
        if prefix in interfaces:
            found[pin.name] = {"X_INTERFACE_INFO": f"{interfaces[prefix]} {prefix} {signal.upper()}"}
    return found
