"""Whether counts, or two models' scores, differ by more than chance.

These few lines stand on `scipy.special`, since importing `scipy.stats` takes a second.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, stdtr, stdtrit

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


@dataclass(frozen=True)
class PairedTest:
    """The mean `difference`, two two-sided tests of it, and the corrected test's 95% interval."""

    difference: float
    t: float
    p: float
    corrected_t: float
    corrected_p: float
    low: float
    high: float


def paired_test(differences: ArrayLike, test_to_training: float) -> PairedTest:
    """The paired t-test, and Nadeau and Bengio's correction of it.

    Folds share most of their training rows, so their scores are not independent, and the plain test finds
    differences too readily. The correction takes the variance of the mean as the folds' variance times
    ``1 / folds + test_to_training``.

    Parameters
    ----------
    differences : array-like of shape (folds,)
        One model's score less the other's. Folds with NaN are left out.
    test_to_training : float
        A fold's test rows over its training rows: 1/9 for ten folds.

    Examples
    --------
    >>> test = paired_test([0.01, 0.03, 0.02, 0.02], 1 / 3)
    >>> round(test.p, 3), round(test.corrected_p, 3)
    (0.016, 0.049)
    """
    values = np.asarray(differences, dtype=np.float64)
    values = values[~np.isnan(values)]
    if (n := len(values)) < 2:
        return PairedTest(*[np.nan] * 7)
    mean, errors = values.mean(), values.std(ddof=1) * np.sqrt([1 / n, 1 / n + test_to_training])
    with np.errstate(divide="ignore"):
        t = mean / errors if mean else np.zeros(2)
    p, reach = 2 * stdtr(n - 1, -np.abs(t)), stdtrit(n - 1, 0.975) * errors[1]
    return PairedTest(*map(float, (mean, t[0], p[0], t[1], p[1], mean - reach, mean + reach)))
