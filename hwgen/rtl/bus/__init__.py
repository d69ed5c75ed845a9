"""AXI interfaces."""
