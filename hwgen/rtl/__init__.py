"""All hardware, in Amaranth."""
