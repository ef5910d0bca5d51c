"""Intervals for counts, as wide as a model's errors in the backtest call for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import nbdtrik

LEVEL = 0.9
_NEARLY_POISSON = 1e-6


@dataclass(frozen=True)
class Scatter:
    """Counts are negative binomial, with variance ``mean + excess * mean**2``."""

    excess: float

    @classmethod
    def of(cls, observed: ArrayLike, expected: ArrayLike) -> "Scatter":
        """Estimate it from forecasts that did not see what was `observed`."""
        seen, mean = (np.asarray(values, dtype=np.float64).ravel() for values in (observed, expected))
        # Weighted so that neither the busiest cell nor a mass of empty ones decides alone.
        weights = 1 / (1 + mean) ** 2
        excess = weights @ ((seen - mean) ** 2 - seen) / max(float(weights @ mean**2), _NEARLY_POISSON)
        return cls(max(float(excess), _NEARLY_POISSON))

    def interval(self, expected: ArrayLike) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The lowest and highest counts, both included, that hold the outcome at least 90% of the time."""
        chance = np.atleast_1d(1 / (1 + self.excess * np.asarray(expected, dtype=np.float64)))
        ends = np.zeros((2, len(chance)), np.int64)
        for end, share in zip(ends, ((1 - LEVEL) / 2, (1 + LEVEL) / 2), strict=True):
            above_zero = chance ** (1 / self.excess) < share
            end[above_zero] = np.ceil(nbdtrik(share, 1 / self.excess, chance[above_zero]))
        return ends[0], ends[1]
