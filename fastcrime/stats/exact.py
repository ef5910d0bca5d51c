"""Exact tests of counts, and control of false discoveries."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from fastcrime._engine.arrays import Floats
from fastcrime.errors import InputError


def poisson_test(current: ArrayLike, earlier: ArrayLike, exposure: float = 1.0) -> Floats:
    """The exact two-sided p-value that two Poisson counts have one rate.

    Given their sum, the first is binomial; this is twice its smaller tail.

    Parameters
    ----------
    current, earlier : array-like of counts
    exposure : float
        The length of the current period over that of the earlier.

    Examples
    --------
    >>> poisson_test([12, 1200], [10, 1000]).round(3).tolist()
    [0.832, 0.0]
    """
    current, earlier = np.asarray(current, dtype=np.float64), np.asarray(earlier, dtype=np.float64)
    if not 0 < exposure < np.inf:
        raise InputError(f"`exposure` must be a positive number, not {exposure!r}.")
    if not all(((counts >= 0) & (counts == np.floor(counts))).all() for counts in (current, earlier)):
        raise InputError("`current` and `earlier` must be counts: whole numbers, and not negative.")
    return binomial_test(current, current + earlier, exposure / (1 + exposure))


def binomial_test(hits: Floats, trials: Floats | float, chance: Floats | float) -> Floats:
    """Twice the smaller tail of the binomial distribution at `hits`, and at most 1."""
    at_most = np.where(hits < trials, betainc(trials - hits, hits + 1, 1 - chance), 1)
    at_least = np.where(hits > 0, betainc(hits, trials - hits + 1, chance), 1)
    return np.minimum(1, 2 * np.minimum(at_most, at_least))


def q_values(p: Floats) -> Floats:
    """Adjust p-values for their number, by Benjamini and Hochberg's method.

    It equals `scipy.stats.false_discovery_control`, whose package takes half a second to import.
    """
    falling, q = np.argsort(p)[::-1], np.empty(len(p))
    q[falling] = np.minimum.accumulate(p[falling] * (len(p) / np.arange(len(p), 0, -1)))
    return q
