"""Mann and Kendall's test for a trend, on many series at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from fastcrime._engine.arrays import Floats
from fastcrime._engine.floats import as_floats
from fastcrime.errors import InputError

MAX_PAIRS = 10**10  # About a minute.


@dataclass(frozen=True)
class MannKendall:
    """Arrays with an item for each series.

    Attributes
    ----------
    s : ndarray
        The pairs of periods in which the later value is higher, less those in which it is lower.
    variance : ndarray
        Of `s` without a trend, allowing for ties.
    z, p : ndarray
        The standard score with a continuity correction, and its two-sided p-value.
    """

    s: Floats
    variance: Floats
    z: Floats
    p: Floats


def mann_kendall(series: ArrayLike) -> MannKendall:
    """Test whether values tend to rise or fall from period to period.

    Parameters
    ----------
    series : array-like of shape (..., periods)
        The oldest period first. The p-values need about ten periods. At most 1e10 pairs of values in all.

    Examples
    --------
    >>> test = mann_kendall([0.2, -0.1, 0.8, 0.8, 1.5, 2.3, 2.1, 3.0])
    >>> print(f"S = {test.s:.0f}, variance {test.variance:.2f}, Z = {test.z:.3f}, p = {test.p:.4f}")
    S = 23, variance 64.33, Z = 2.743, p = 0.0061
    """
    values = as_floats(series, "series")
    if values.ndim == 0 or (n := values.shape[-1]) < 2 or np.isnan(values).any():
        raise InputError("`series` needs at least two periods along its last axis, and no NaN.")
    if (pairs := values.size * (n - 1) // 2) > MAX_PAIRS:
        text = f"`series` has {pairs:,} pairs of values, and the limit is {MAX_PAIRS:,}. Use longer periods."
        raise InputError(text, "over_limit")
    values = np.ascontiguousarray(np.moveaxis(values, -1, 0))
    s, ties = np.zeros((2, *values.shape[1:]))
    for period in range(1, n):
        higher, lower = (
            compare(values[period], values[:period]).sum(axis=0) for compare in (np.greater, np.less)
        )
        equal = period - higher - lower
        # Over a group of t equal values, these terms add up to t(t - 1)(2t + 5).
        s, ties = s + higher - lower, ties + 6 * equal * (equal + 2)
    variance = (n * (n - 1) * (2 * n + 5) - ties) / 18
    z = (s - np.sign(s)) / np.sqrt(np.maximum(variance, 1))
    return MannKendall(s, variance, z, 2 * ndtr(-np.abs(z)))
