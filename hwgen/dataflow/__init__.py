"""Runs a lowered program's loops symbolically, giving a word graph."""
