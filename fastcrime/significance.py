"""Whether counts differ by more than chance.

These few lines stand on `scipy.special`, since importing `scipy.stats` takes a second.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc

from fastcrime.errors import InputError

Floats = NDArray[np.float64]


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
        raise InputError(f"exposure must be a positive number, not {exposure!r}.")
    if not all(((counts >= 0) & (counts == np.floor(counts))).all() for counts in (current, earlier)):
        raise InputError("current and earlier must be counts: whole numbers, and not negative.")
    return binomial_test(current, current + earlier, exposure / (1 + exposure))


def binomial_test(hits: Floats, trials: Floats | float, chance: Floats | float) -> Floats:
    """Twice the smaller tail of the binomial distribution at `hits`, and at most 1."""
    at_most = np.where(hits < trials, betainc(trials - hits, hits + 1, 1 - chance), 1)
    at_least = np.where(hits > 0, betainc(hits, trials - hits + 1, chance), 1)
    return np.minimum(1, 2 * np.minimum(at_most, at_least))


def q_values(p: Floats) -> Floats:
    """Adjust p-values for their number, by Benjamini and Hochberg's method."""
    falling, q = np.argsort(p)[::-1], np.empty(len(p))
    q[falling] = np.minimum.accumulate(p[falling] * (len(p) / np.arange(len(p), 0, -1)))
    return q


def clumping(incident: pd.Series | None, sizes: NDArray[np.int64]) -> float:
    """How many times the Poisson variance a sum of `sizes` has, because they come together.

    Rows with one value in `incident` come together. Those without a value each come alone.
    """
    clumps = sizes.astype(np.float64)
    if incident is not None:
        number = pd.factorize(incident)[0]
        clumps = np.append(np.bincount(number[number >= 0], clumps[number >= 0]), clumps[number < 0])
    return max(float(np.square(clumps).sum() / max(clumps.sum(), 1)), 1.0)
