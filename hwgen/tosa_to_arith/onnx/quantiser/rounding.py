"""Chooses the grids of activations, and rounds weights, for the least squared error on the calibration rows.

Weights are rounded one input at a time, and each error is made up for by the weights that are still to be
rounded, as far as the inputs' covariance allows: the method of GPTQ (Frantar and others, 2022).
"""

from dataclasses import dataclass

import numpy as np

from hwgen.ir.coding import Array

# The shares of a tensor's range, or of a channel's largest weight, that are tried.
_SHARES = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
_WEIGHT_SHARES = (1.0, 0.85, 0.7, 0.55)
_DAMPING = 0.01
_MOST_COMPENSATED_INPUTS = 1024


@dataclass(frozen=True)
class Grid:
    """The values `low` + `scale` u, for the codes u from 0 to `top`. Each array is a number or a row."""

    low: Array
    scale: Array
    top: int

    def codes(self, x: Array) -> Array:
        return np.rint((x - self.low) / self.scale).clip(0, self.top)

    @property
    def zero(self) -> Array:
        return np.rint(-self.low / self.scale)


def feature_grid(rows: Array, bits: int) -> Grid:
    """A grid for each column."""
    return _best_grid(rows, bits, holds_zero=False)


def tensor_grid(values: Array, bits: int) -> Grid:
    """One grid, on which 0 lies exactly, as padding needs."""
    found = _best_grid(values.reshape(-1, 1), bits, holds_zero=True)
    return Grid(found.low[0], found.scale[0], found.top)


def _best_grid(rows: Array, bits: int, holds_zero: bool) -> Grid:
    top, least, most = 2**bits - 1, rows.min(axis=0), rows.max(axis=0)
    if holds_zero:
        least, most = np.minimum(least, 0), np.maximum(most, 0)
    # A range shrinks towards the mean, except where a ReLU has fixed its lower end.
    centre = np.where(holds_zero | (least == 0), 0, rows.mean(axis=0))
    grids = []
    for share in _SHARES:
        low, width = centre + (least - centre) * share, (most - least) * share
        scale = np.where(width > 1e-30, width / top, 1).astype(np.float32)
        grids.append(
            Grid((np.rint(low / scale) * scale if holds_zero else low).astype(np.float32), scale, top)
        )
    errors = [np.square(grid.low + grid.scale * grid.codes(rows) - rows).sum(axis=0) for grid in grids]
    best = np.argmin(errors, axis=0)
    return Grid(best.choose([grid.low for grid in grids]), best.choose([grid.scale for grid in grids]), top)


def round_weights(
    weights: Array, codes: Array, bits: int, least_scale: Array, shared: bool
) -> tuple[Array, Array]:
    """Integers, and a scale for each column of `weights`. `codes` are the rows that those multiply.

    With `shared`, all the columns have one scale.
    """
    top, centred = 2 ** (bits - 1) - 1, codes - codes.mean(axis=0)
    # An input that never varied is left to the bias.
    weights = weights * centred.any(axis=0)[:, None]
    spread = np.square(centred).mean(axis=0)
    damping = _DAMPING * spread.mean() + 1 / 12
    order, carried = np.argsort(-spread), None
    if len(weights) <= _MOST_COMPENSATED_INPUTS:
        covariance = (centred.T @ centred / len(codes))[np.ix_(order, order)] + damping * np.eye(len(order))
        carried = np.linalg.cholesky(np.linalg.inv(covariance)).T
    tries, errors = [], []
    for share in _WEIGHT_SHARES:
        scale = np.maximum(abs(weights).max(axis=0) * share / top, least_scale).astype(np.float32)
        scale = np.full_like(scale, scale.max()) if shared else scale
        whole = np.empty_like(weights)
        whole[order] = _rounded(weights[order] / scale, carried, top)
        missed = weights - whole * scale
        error = np.square(centred @ missed).mean(axis=0) + damping * np.square(missed).sum(axis=0)
        tries.append((whole, scale))
        errors.append(np.full_like(error, error.sum()) if shared else error)
    best = np.argmin(errors, axis=0)
    return best.choose([whole for whole, _ in tries]), best.choose([scale for _, scale in tries])


def _rounded(weights: Array, carried: Array | None, top: int) -> Array:
    """`carried` is the upper Cholesky factor of the inverse covariance."""
    if carried is not None:
        for row in range(len(weights) - 1):
            missed = weights[row] - np.rint(weights[row]).clip(-top, top)
            weights[row + 1 :] -= np.outer(carried[row, row + 1 :] / carried[row, row], missed)
    return np.rint(weights).clip(-top, top)
