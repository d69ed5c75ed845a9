"""NTT cores and the polynomial accelerator: their rings, sizes, orders and cycles."""
