"""Intervals for counts, as wide as a model's errors in the backtest call for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import betaln, nbdtrik

from fastcrime._engine.arrays import Floats

LEVEL = 0.9
_LOG_BOUNDS = (-10, 12), (-20, 8)  # The lower ends are as good as Poisson.


@dataclass(frozen=True)
class NegativeBinomial:
    """Counts with variance ``(1 + linear) * mean + quadratic * mean**2``.

    Incidents come in clusters, which decides a quiet cell's spread. The true rate is also off by some share
    of the forecast, which decides that of a busy one. Either term alone would have to stand in for the other.
    """

    linear: float
    quadratic: float

    @classmethod
    def of(cls, observed: ArrayLike, expected: ArrayLike) -> "NegativeBinomial":
        """Fit it by maximum likelihood to forecasts that did not see what was `observed`."""
        rows = pd.DataFrame({"seen": np.ravel(observed), "mean": np.ravel(expected)}, dtype=np.float64)
        rows = rows[rows["mean"] > 0]
        # Millions of forecasts make a few thousand groups, each of one count and means within a tenth.
        groups = rows.groupby(["seen", np.round(10 * np.log(rows["mean"]))])["mean"].agg(["mean", "sum"])
        # A forecast weighs as much as it expects, or the mass of quiet cells would decide for the busy ones.
        seen, (mean, weight) = groups.index.get_level_values("seen").to_numpy(), groups.to_numpy().T

        def loss(logs: Floats) -> float:
            size, odds = cls(*np.exp(logs))._shape(mean)
            ways = -np.log(size + seen) - betaln(size, seen + 1)
            return -np.sum(weight * (ways + seen * np.log(odds) - (size + seen) * np.log1p(odds)))

        return cls(*np.exp(minimize(loss, [-1, -3], method="Nelder-Mead", bounds=_LOG_BOUNDS).x).tolist())

    def interval(self, expected: ArrayLike) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The lowest and highest counts, both included, that hold the outcome at least 90% of the time."""
        size, odds = self._shape(np.array(expected, np.float64, ndmin=1))
        chance, ends = 1 / (1 + odds), np.zeros((2, len(size)), np.int64)
        for end, share in zip(ends, ((1 - LEVEL) / 2, (1 + LEVEL) / 2), strict=True):
            above_zero = chance**size < share
            end[above_zero] = np.ceil(nbdtrik(share, size[above_zero], chance[above_zero]))
        return ends[0], ends[1]

    def _shape(self, mean: Floats) -> tuple[Floats, Floats]:
        """The negative binomial's number of successes, and its odds against a success."""
        odds = self.linear + self.quadratic * mean
        return mean / odds, odds
