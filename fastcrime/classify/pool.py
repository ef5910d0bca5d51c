"""A logarithmic opinion pool of the class shares in several circles: where boosting starts.

Trees are slow to learn a sum of many smooth terms, and on a small file they learn nothing. A few dozen
weights that all classes have in common do both, and leave the later stages only the interactions.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from fastcrime._engine.arrays import Floats
from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.classify.archive import LARGEST_WEIGHT, Fields

_PRIOR_COUNT, _PENALTY = 40.0, 20.0  # Chosen with the settings in boosted.py.
_ROWS_AT_ONCE = 1024  # About 1 MB of ratios, which stays in the cache.


@dataclass(frozen=True)
class Pool:
    """Scores are `intercepts` plus `weights` times each circle's log ratio of its shares to the `prior`.

    A circle enters twice: as it is, and pulled further towards the prior the fewer its incidents are. The
    two weights together thus set how much a handful of neighbours counts.
    """

    prior: Floats
    weights: Floats
    intercepts: Floats

    @classmethod
    def fit(
        cls, shares: NDArray[np.float32], prior: Floats, label: NDArray[np.intp], weight: Floats
    ) -> "Pool":
        """Fit on `shares` of shape (rows, circles, classes + 1). With few rows, it stays near their mean."""
        ratios = _log_ratios(shares, prior)
        n_terms, n_classes = len(ratios), len(prior)
        ratios = ratios.reshape(n_terms, n_classes * len(label))
        guess = np.concatenate([np.full(n_terms, 1 / max(n_terms, 1)), np.log(prior)])
        truth = (label == np.arange(n_classes)[:, np.newaxis]) * weight

        def loss(values: Floats) -> tuple[float, Floats]:
            sums = (values[:n_terms].astype(np.float32) @ ratios).reshape(truth.shape)
            logs = log_softmax(sums + values[n_terms:, np.newaxis], axis=0)
            error = np.exp(logs) * weight - truth
            slope = np.concatenate([ratios @ error.astype(np.float32).ravel(), error.sum(axis=1)])
            moved = values - guess
            return _PENALTY / 2 * moved @ moved - np.vdot(truth, logs), slope + _PENALTY * moved

        values = minimize(loss, guess, jac=True, method="L-BFGS-B", options={"ftol": 1e-6, "maxcor": 30}).x
        return cls(prior, values[:n_terms], values[n_terms:])

    def scores(self, shares: NDArray[np.float32]) -> Floats:
        """Log probabilities."""
        scores = np.empty((len(shares), len(self.prior)))

        def score(_: int, start: int, stop: int) -> None:
            sums = np.einsum("t,tcr->cr", self.weights, _log_ratios(shares[start:stop], self.prior))
            scores[start:stop] = log_softmax(sums + self.intercepts[:, np.newaxis], axis=0).T

        for_chunks(score, len(shares), chunk=_ROWS_AT_ONCE, threads=thread_count(None))
        return scores

    @classmethod
    def restore(cls, fields: Fields, prior: Floats, n_circles: int) -> "Pool":
        limits = -LARGEST_WEIGHT, LARGEST_WEIGHT
        weights = fields.array("weights", np.float64, (2 * n_circles,), *limits)
        return cls(prior, weights, fields.array("intercepts", np.float64, prior.shape, *limits))


def _log_ratios(shares: NDArray[np.float32], prior: Floats) -> NDArray[np.float32]:
    """By term, class and row: NumPy is slow along a short last axis."""
    by_circle = np.ascontiguousarray(shares.transpose(1, 2, 0))
    terms = np.empty((2 * len(by_circle), len(prior), len(shares)), np.float32)
    ratios, pulled = terms[: len(by_circle)], terms[len(by_circle) :]
    np.divide(by_circle[:, :-1], prior.astype(np.float32)[:, np.newaxis], out=ratios)
    np.maximum(ratios, 1e-12, out=ratios)
    credibility = by_circle[:, -1:] / (by_circle[:, -1:] + _PRIOR_COUNT)
    np.multiply(credibility, ratios, out=pulled)
    pulled += np.maximum(1 - credibility, 1e-12)
    return np.log(terms, out=terms)
