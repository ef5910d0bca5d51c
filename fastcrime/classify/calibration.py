"""Calibration of class probabilities by a power (temperature scaling) and a mixture with the prior."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from fastcrime._engine.arrays import Floats
from fastcrime.classify.encoding import Examples


@dataclass(frozen=True)
class PowerCalibration:
    """Raise probabilities to a `power`, rescale them, and mix in `prior_share` of the overall shares.

    The power undoes overconfidence, such as Naive Bayes gets from inputs that repeat each other. The mixing
    keeps a class that no neighbour voted for possible.
    """

    power: float
    prior_share: float

    @classmethod
    def fit(cls, probabilities: Floats, prior: Floats, validation: Examples) -> "PowerCalibration":
        """Find the two numbers that give the least log loss on rows that the model did not learn from."""
        rows, label = np.arange(len(validation)), validation.label

        @lru_cache(2)  # The search varies one number at a time, and the power is the costly one.
        def recorded(power: float) -> tuple[Floats, Floats]:
            raised, total = _raised(probabilities, power)
            return raised[rows, label], total[:, 0]

        def loss(values: Floats) -> float:
            given = cls(*values)._mixed(*recorded(values[0]), prior[label])
            # The penalty matters only on a few dozen rows, where it keeps the power near 1.
            return _mean_log_loss(given, validation) + 2 * np.log(values[0]) ** 2 / len(validation)

        bounds = (0.05, 2.0), (1 / (len(validation) + 1), 1.0)
        return cls(*minimize(loss, (1.0, 0.1), bounds=bounds, method="SLSQP", tol=1e-7).x.tolist())

    def apply(self, probabilities: Floats, prior: Floats) -> Floats:
        return self._mixed(*_raised(probabilities, self.power), prior)

    def _mixed(self, raised: Floats, total: Floats, prior: Floats) -> Floats:
        return raised * ((1 - self.prior_share) / total) + self.prior_share * prior


def _raised(probabilities: Floats, power: float) -> tuple[Floats, Floats]:
    raised = np.maximum(probabilities, 1e-100) ** power
    return raised, raised @ np.ones((raised.shape[1], 1))


def _mean_log_loss(given: Floats, examples: Examples) -> float:
    return float(np.average(-np.log(np.maximum(given, 1e-100)), weights=examples.weight))


def log_loss(probabilities: Floats, examples: Examples) -> float:
    """The mean of minus the log of the recorded class's probability."""
    return _mean_log_loss(probabilities[np.arange(len(examples)), examples.label], examples)


def calibrated_loss(probabilities: Floats, prior: Floats, validation: Examples) -> float:
    """The log loss once calibrated, by which settings are compared."""
    calibration = PowerCalibration.fit(probabilities, prior, validation)
    return log_loss(calibration.apply(probabilities, prior), validation)
