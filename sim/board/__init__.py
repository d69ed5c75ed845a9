"""A whole board top under cocotb, with its DRAM and its cables."""
