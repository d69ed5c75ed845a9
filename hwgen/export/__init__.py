"""Verilog, headers and constraints for other people's flows."""
