"""An array of engines under cocotb."""
