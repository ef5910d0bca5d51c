"""Whether two models' scores on the same folds differ by more than chance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit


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
    p, margin = 2 * stdtr(n - 1, -np.abs(t)), stdtrit(n - 1, 0.975) * errors[1]
    return PairedTest(*map(float, (mean, t[0], p[0], t[1], p[1], mean - margin, mean + margin)))
