"""Reads any spelling of a program and lowers it to affine, memref and arith."""
