"""NTT cores and polynomial accelerators under cocotb."""
