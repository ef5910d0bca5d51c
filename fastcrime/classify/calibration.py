"""Probabilities that mean what they say."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from fastcrime.classify.encoding import Examples

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Calibration:
    """Raise probabilities to a `power`, rescale them, and mix in `prior_share` of the overall shares.

    The power undoes overconfidence, such as Naive Bayes gets from inputs that repeat each other. The mixing
    keeps a class that no neighbour voted for possible.
    """

    power: float
    prior_share: float

    @classmethod
    def fit(cls, probabilities: Floats, prior: Floats, validation: Examples) -> "Calibration":
        """Find the two numbers that give the least log loss on rows that the model did not learn from."""

        def loss(values: Floats) -> float:
            # The penalty matters only on a few dozen rows, where it keeps the power near 1.
            calibrated = cls(*values).apply(probabilities, prior)
            return log_loss(calibrated, validation) + 2 * np.log(values[0]) ** 2 / len(validation)

        bounds = (0.05, 2.0), (1 / (len(validation) + 1), 1.0)
        return cls(*minimize(loss, (1.0, 0.1), bounds=bounds, method="SLSQP", tol=1e-7).x.tolist())

    def apply(self, probabilities: Floats, prior: Floats) -> Floats:
        raised = np.maximum(probabilities, 1e-100) ** self.power
        total = raised @ np.ones((len(prior), 1))
        return raised * ((1 - self.prior_share) / total) + self.prior_share * prior


def log_loss(probabilities: Floats, examples: Examples) -> float:
    """The mean surprise, in nats, at the recorded class."""
    given = probabilities[np.arange(len(examples)), examples.label]
    return float(np.average(-np.log(np.maximum(given, 1e-100)), weights=examples.weight))


def calibrated_loss(probabilities: Floats, prior: Floats, validation: Examples) -> float:
    """The log loss once calibrated, by which settings are compared."""
    return log_loss(Calibration.fit(probabilities, prior, validation).apply(probabilities, prior), validation)
