"""The commands, by family: each one's flags, and a handler that calls one function of the flow and prints.

A handler imports the flow only when it runs, so that --help is quick.
"""
