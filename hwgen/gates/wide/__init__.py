"""The mapper's side of wide sums, which `hwgen.ir.wide` defines.

Whatever the parameters: `forms` finds the sums with constant weights, `staircase` what follows each, and
`layers` groups them. For one set: `styles` says what its noise allows, `folding` and `chains` make each sum's
gates, and `planning` keeps those that beat a heap. `cutting` hands the rest of the graph to the ordinary
mapper, with the sums' digits as its inputs, and `splicing` joins the two.
"""
