"""The default model: boosted trees over the class shares among earlier neighbours."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from fastcrime.classify.archive import Fields
from fastcrime.classify.encoding import Encoding, Examples, input_groups, place_columns, withhold
from fastcrime.classify.history import History
from fastcrime.classify.learner import Settings, widened
from fastcrime.classify.pool import Pool
from fastcrime.classify.split import thinned
from fastcrime.classify.trees import Lesson, Trees

_LEAST_ROWS, _TRAINING_ROWS, _POOL_ROWS = 1_000, 400_000, 50_000
_WITHHELD = 0.01
_MOST_ROUNDS = 80


@dataclass(frozen=True)
class Boosted:
    """The `history` describes a row by its neighbours, the `pool` scores it, and the `trees` correct that."""

    title: ClassVar[str] = "Boosted neighbour shares"
    holds_incidents: ClassVar[bool] = True

    history: History
    pool: Pool
    trees: Trees

    @classmethod
    def tune(cls, past: Examples, validation: Examples, seed: int) -> tuple[Settings, NDArray[np.float64]]:
        model = cls._grown(past, _MOST_ROUNDS, seed, validation)
        rounds = len(model.trees.leaves) // len(model.history.classes)
        return {"rounds": rounds}, model.predict(validation.frame)

    @classmethod
    def fit(cls, examples: Examples, settings: Settings, seed: int) -> Self:
        return cls._grown(examples, settings["rounds"], seed)

    @classmethod
    def _grown(cls, examples: Examples, rounds: int, seed: int, validation: Examples | None = None) -> Self:
        """Fit, and with `validation` stop growing trees once they no longer help there."""
        history = History.of(examples)
        training = examples.take(np.flatnonzero(history.has_past(examples.frame))[-_TRAINING_ROWS:])
        shares, rows = history.describe(_with_gaps(training.frame, seed), as_past=True)
        label, weight = _targets(training, history)
        sample = thinned(len(training), _POOL_ROWS)
        pool = Pool.fit(shares[sample], history.prior, label[sample], weight[sample])
        if not rounds or len(history.classes) < 2 or len(training) < _LEAST_ROWS:
            return cls(history, pool, Trees.none())
        parts = [Lesson(*_start(pool, shares, rows), label, weight)]
        if validation and (
            later := validation.take(np.flatnonzero(np.isin(validation.label, history.classes)))
        ):
            parts.append(Lesson(*_start(pool, *history.describe(later.frame)), *_targets(later, history)))
        return cls(history, pool, Trees.grow(*parts, rounds=rounds, seed=seed))

    def predict(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        scores, rows = _start(self.pool, *self.history.describe(frame))
        self.trees.add_to(scores, rows)
        return widened(softmax(scores, axis=1), self.history.classes, self.history.past.n_classes)

    def state(self) -> dict[str, Any]:
        pool = {"weights": self.pool.weights, "intercepts": self.pool.intercepts}
        return {"history": self.history.state(), "pool": pool, "trees": asdict(self.trees)}

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding, n_classes: int) -> Self:
        history, stored = History.restore(fields.part("history"), encoding, n_classes), fields.part("pool")
        pool = Pool(
            history.prior,
            stored.array("weights", np.float64, (2 * len(history.circles),)),
            stored.array("intercepts", np.float64, history.prior.shape),
        )
        return cls(history, pool, Trees.restore(fields.part("trees"), history.width))


def _start(
    pool: Pool, shares: NDArray[np.float32], rows: NDArray[np.float32]
) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """The pool's scores, and the rows for the trees, in whose first columns they go."""
    scores = pool.scores(shares)
    rows[:, : scores.shape[1]] = scores
    return scores, rows


def _targets(examples: Examples, history: History) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each row's place among the history's classes, and its weight, where the mean weight is 1."""
    scale = len(examples) / max(examples.weight.sum(), 1)
    return history.classes.searchsorted(examples.label), examples.weight * scale


def _with_gaps(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Withhold each input from a few rows, so that the trees learn what to do for a file that lacks it."""
    random = np.random.default_rng(seed)
    calendar = [name for name in ("hour", "weekday", "day") if name in frame]
    for names in (*input_groups(frame).values(), place_columns(frame), calendar):
        frame = withhold(frame, names, random.random(len(frame)) < _WITHHELD)
    return frame
