"""Sizes, latencies, formats and the cycle model of the hardware, without any HDL."""
