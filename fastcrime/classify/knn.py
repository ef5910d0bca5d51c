"""The vote of the nearest incidents in space and time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray

from fastcrime._engine.threads import thread_count
from fastcrime.classify.archive import Fields
from fastcrime.classify.calibration import calibrated_loss
from fastcrime.classify.encoding import MOST_METRES, Encoding, Examples
from fastcrime.classify.learner import Settings, with_prior_vote
from fastcrime.classify.split import evenly_spaced
from fastcrime.neighbors import KNeighborsClassifier

_KS, _METRES_PER_DAY = (5, 15, 50, 150, 500), (0.0, 0.1, 1.0, 10.0)  # The candidates, in geometric steps.
_TUNING_ROWS, _MOST_OFFENCES = 20_000, 20_000_000  # Conventions that bound time and memory.


@dataclass(frozen=True)
class Neighbours:
    """Manhattan distance over metres and days. All rows tied with the k-th vote, so order cannot matter."""

    savable: ClassVar[bool] = True
    holds_incidents: ClassVar[bool] = True

    points: NDArray[np.int32]
    labels: NDArray[np.int32]
    k: int
    metres_per_day: float
    n_classes: int

    @classmethod
    def tune(cls, past: Examples, validation: Examples, seed: int) -> tuple[Settings, NDArray[np.float64]]:
        """Choose the metres that a day counts as with a middling k, and then k. A large k is slow to search."""
        sample = validation.take(evenly_spaced(len(validation), _TUNING_ROWS))
        points, labels = _voters(past)
        ks = sorted({min(k, len(points)) for k in _KS})
        middling = [
            cls(points, labels, ks[len(ks) // 2], metres, past.n_classes) for metres in _METRES_PER_DAY
        ]
        losses = Parallel(thread_count(None), prefer="threads")(
            delayed(_losses)(model, [model.k], past.prior, sample) for model in middling
        )
        best = middling[np.argmin(losses)]
        best = replace(best, k=ks[np.argmin(_losses(best, ks, past.prior, sample))])
        return {"k": best.k, "metres_per_day": best.metres_per_day}, best.predict(validation.frame)

    @classmethod
    def fit(cls, examples: Examples, settings: Settings, seed: int) -> Self:
        points, labels = _voters(examples)
        return cls(points, labels, settings["k"], settings["metres_per_day"], examples.n_classes)

    def predict(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        return next(self._votes(frame, [self.k]))

    def _votes(self, frame: pd.DataFrame, ks: list[int]) -> Iterator[NDArray[np.float64]]:
        """The probabilities with each of `ks` in turn, from one tree."""
        prior = np.bincount(self.labels, minlength=self.n_classes) / len(self.labels)
        queries = _points(frame)
        queries[np.isnan(queries[:, 2]), 2] = self.points[:, 2].max()
        located = ~np.isnan(queries[:, 0])
        scale = np.array([1, 1, self.metres_per_day])[: 3 if self.metres_per_day else 2]
        voters = KNeighborsClassifier(metric="manhattan", ties="all")
        voters.fit(self.points[:, : len(scale)] * scale, self.labels)
        for k in ks:
            probabilities = np.tile(prior, (len(frame), 1))
            if located.any():
                voters.set_params(n_neighbors=min(k, len(self.labels)))
                votes = voters.predict_proba(queries[located, : len(scale)] * scale)
                probabilities[located] = with_prior_vote(votes, voters.classes_, prior, k)
            yield probabilities

    def codes_used(self, sizes: dict[str, int]) -> dict[str, int]:
        return {}

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("points", "labels", "k", "metres_per_day")}

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding, n_classes: int) -> Self:
        points = fields.array("points", np.int32, (None, 3), -MOST_METRES, MOST_METRES)
        if not len(points) or encoding.plane is None:
            raise ValueError("it has no incidents to vote")
        labels = fields.array("labels", np.int32, (len(points),), 0, n_classes - 1)
        k, metres_per_day = fields.integer("k", 1, 10_000), fields.number("metres_per_day", 0)
        return cls(points, labels, k, metres_per_day, n_classes)


def _losses(model: Neighbours, ks: list[int], prior: NDArray[np.float64], sample: Examples) -> list[float]:
    return [calibrated_loss(votes, prior, sample) for votes in model._votes(sample.frame, ks)]


def _voters(examples: Examples) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    offences = examples.take(np.flatnonzero(examples.frame["x"].notna())).one_by_one(_MOST_OFFENCES)
    return _points(offences.frame).astype(np.int32), offences.label


def _points(frame: pd.DataFrame) -> NDArray[np.float64]:
    days = (frame["time"].to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return np.column_stack([frame["x"], frame["y"], days])
