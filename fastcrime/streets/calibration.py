"""From a model's scores to probabilities, whatever class weights it was trained with."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

_BINS, _LEAST_SLOPE, _ROUGHNESS_PENALTY = 2_000, 1e-3, 10.0  # Conventions.


@dataclass(frozen=True)
class SplineCalibration:
    """Log odds that rise with the score along a linear spline.

    Platt's straight line fits forests and hinge losses badly, and isotonic steps would tie segments that
    the model tells apart. With few incidents the penalty makes it straight.
    """

    knots: NDArray[np.float64]
    weights: NDArray[np.float64]

    @classmethod
    def fit(cls, scores: np.ndarray, labels: NDArray[np.bool_]) -> "SplineCalibration":
        """Fit by maximum likelihood. Both labels must occur."""
        scores, labels = scores.ravel().astype(np.float64), labels.ravel()
        knots = np.quantile(scores[labels], [0.05, 0.25, 0.5, 0.75])
        bins = ((scores - scores.min()) / (np.ptp(scores) or 1) * _BINS).astype(np.intp)
        rows, hits, sums = (np.bincount(bins, weights) for weights in (None, labels, scores))
        used = rows > 0
        basis = _basis(sums[used] / rows[used], knots)
        rows, hits = rows[used], hits[used]
        # As Platt does, smooth each class's labels by one row, so that a clean separation does not give certainty.
        misses = rows - hits
        hits = hits * (1 - 1 / (hits.sum() + 2)) + misses / (misses.sum() + 2)
        slope_changes = np.diff(np.eye(len(knots) + 2)[1:], axis=0)
        penalty = _ROUGHNESS_PENALTY * slope_changes.T @ slope_changes

        def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
            odds = basis @ weights
            loss = rows @ np.logaddexp(0, odds) - hits @ odds + weights @ penalty @ weights / 2
            return loss, basis.T @ (rows * expit(odds) - hits) + penalty @ weights

        bounds = [(None, None), *[(_LEAST_SLOPE, None)] * (len(knots) + 1)]
        return cls(knots, minimize(cost, np.r_[0, np.ones(len(knots) + 1)], jac=True, bounds=bounds).x)

    def __call__(self, scores: np.ndarray) -> NDArray[np.float64]:
        """The probabilities for scores of any shape."""
        corners = np.r_[self.knots[0] - 1e3, self.knots, self.knots[-1] + 1e3]
        return expit(np.interp(scores, corners, _basis(corners, self.knots) @ self.weights).clip(-30, 30))


def _basis(scores: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A constant, then how far each score reaches into each stretch between knots."""
    low, high = np.r_[-np.inf, knots], np.r_[knots, np.inf]
    return np.column_stack([np.ones(len(scores)), scores[:, None].clip(low, high) - np.r_[knots[0], knots]])
