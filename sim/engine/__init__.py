"""The engine under cocotb, driven by the host's driver."""
