"""Getis-Ord Gi*: cells whose neighbourhood holds more, or less, than chance would put there."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, special

from fastcrime._engine.arrays import Floats
from fastcrime.errors import InputError
from fastcrime.stats.exact import binomial_test, q_values

MAX_RADIUS = 50


@dataclass(frozen=True)
class GiStar:
    """Maps of the shape of the counts. Outside the study area they hold NaN or False.

    Attributes
    ----------
    z : ndarray
        Gi* as a standard score.
    p : ndarray
        Two-sided p-values.
    q : ndarray
        Those, adjusted for the number of cells by Benjamini and Hochberg's method.
    hot, cold : ndarray of bool
        Cells with `q` at most `alpha`, and `z` above or below zero.
    """

    z: Floats
    p: Floats
    q: Floats
    hot: NDArray[np.bool_]
    cold: NDArray[np.bool_]


def gi_star(
    counts: ArrayLike, *, radius: int = 1, mask: ArrayLike | None = None, alpha: float = 0.05
) -> GiStar:
    """Test each cell's neighbourhood, itself included, against the whole study area.

    The null hypothesis is that all cells have one expected count. A hot cell lies among high counts; that
    does not show that high cells lie together more than a shuffle of the cells would put them.

    The usual p-value takes Gi* to be normal. Where counts are sparse, that calls two incidents side by side
    a hot spot. So whole counts must also pass an exact test against the same incidents scattered evenly,
    and `p` is the larger of the two p-values.

    Parameters
    ----------
    counts : array-like of shape (rows, columns)
        Not negative. Masked cells are outside the study area.
    radius : int
        The neighbourhood is the square that reaches this many cells each way.
    mask : array-like of bool, optional
        The study area. Other cells are neither tested nor anyone's neighbours.
    alpha : float
        The share of flagged cells that may be false discoveries.

    Examples
    --------
    >>> counts = np.ones((20, 20))
    >>> counts[4:7, 4:7] = 9
    >>> result = gi_star(counts)
    >>> bool(result.hot[5, 5]), bool(result.cold.any())
    (True, False)
    """
    counts, mask = _checked(counts, mask)
    if not isinstance(radius, Integral) or not 0 <= radius <= MAX_RADIUS:
        raise InputError(f"`radius` must be a whole number of cells from 0 to {MAX_RADIUS}, not {radius!r}.")
    if not 0 < alpha < 1:
        raise InputError(f"`alpha` must lie between 0 and 1, not {alpha!r}.")
    sums = neighbourhood_sums(np.where(mask, counts, 0), radius)[mask]
    z, p = gi_scores(counts[mask], sums, neighbourhood_sums(mask, radius)[mask])
    maps = np.full((3, *counts.shape), np.nan)
    maps[:, mask] = z, p, q_values(p)
    found = maps[2] <= alpha
    return GiStar(maps[0], maps[1], maps[2], found & (maps[0] > 0), found & (maps[0] < 0))


def gi_scores(values: Floats, sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Gi* and its p-value for cells with these `values`, whose neighbourhoods have these `sums` and `sizes`."""
    kind, distinct = pd.factorize(sums + 1j * sizes)  # Whole counts give few.
    sums, sizes, n = distinct.real, distinct.imag, len(values)
    spread = (values.std() if np.ptp(values) else 0.0) * np.sqrt(sizes * (n - sizes) / max(n - 1, 1))
    z = np.divide(sums - sizes * values.mean(), spread, out=np.zeros(len(sums)), where=spread > 0)
    p = 2 * special.ndtr(-np.abs(z))
    if (values == values.round()).all():  # Scattered evenly, the incidents in a neighbourhood are binomial.
        p = np.maximum(p, binomial_test(sums, values.sum(), sizes / n))
    return z[kind], p[kind]


def neighbourhood_sums(values: NDArray[np.generic], radius: int) -> Floats:
    """The sum over the square around each cell."""
    sums, window = values.astype(np.float64), np.ones(2 * radius + 1)
    for axis in (0, 1):
        sums = ndimage.correlate1d(sums, window, axis, mode="constant")
    return sums


def _checked(counts: ArrayLike, mask: ArrayLike | None) -> tuple[Floats, NDArray[np.bool_]]:
    hidden, counts = np.ma.getmaskarray(np.ma.asarray(counts)), np.asarray(counts, dtype=np.float64)
    if counts.ndim != 2:
        raise InputError(f"`counts` must be a map of shape (rows, columns), not {counts.shape}.")
    mask = (
        np.ones(counts.shape, bool) if mask is None else np.ma.filled(np.ma.asarray(mask, dtype=bool), False)
    )
    if mask.shape != counts.shape:
        raise InputError(f"`mask` must have the shape of counts, {counts.shape}, not {mask.shape}.")
    if not (mask := mask & ~hidden).any():
        raise InputError("The study area holds no cell.")
    if (bad := mask & ~((counts >= 0) & (counts < 1e15))).any():
        raise InputError(f"`counts` must be from 0 to 1e15, but holds {counts[bad][0]}. Mask it out.")
    return counts, mask
