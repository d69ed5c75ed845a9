"""Each level of a program, as plain data."""
