"""The plain circuit of a program."""
