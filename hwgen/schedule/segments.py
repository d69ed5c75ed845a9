"""Arrays that are cut into runs."""

import numpy as np

from hwgen.compiled import Array


def segment_sums(values: Array, start: Array) -> Array:
    """The total of `values[start[i]:start[i + 1]]`, for each i."""
    totals = np.zeros(len(values) + 1, np.int64)
    totals[1:] = values
    return np.diff(np.cumsum(totals, out=totals)[start])


def runs(lengths: Array) -> tuple[Array, Array]:
    """For runs of these lengths, one after another: each element's run, and its place in it."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]
