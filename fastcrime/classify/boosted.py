"""The default model: three stages of boosting over the class shares among earlier neighbours."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from fastcrime._engine.threads import for_chunks, side_by_side, thread_count
from fastcrime.classify.archive import Fields
from fastcrime.classify.encoding import Encoding, Examples, input_groups, place_columns, withhold
from fastcrime.classify.incident_history import IncidentHistory
from fastcrime.classify.learner import Settings, with_all_classes
from fastcrime.classify.neighbour_features import NeighbourFeatures
from fastcrime.classify.network import HiddenLayer
from fastcrime.classify.pool import Pool
from fastcrime.classify.site_counts import ROWS_IN_CACHE
from fastcrime.classify.trees import TrainingSet, Trees

# The settings here and in the three stages were chosen on the training years of Chicago and Northern Ireland.
_MOST_VALUES = 80_000_000  # Rows times columns: 400,000 rows of a city with six classes and a premise.
_TREE_VALUES, _POOL_VALUES = (
    30_000_000,
    240_000,
)  # Their samples, in rows times columns and rows times classes.
_MOST_ROUNDS = 30
# With more rows the network leaves the trees too little: they gained under 0.0001 on Chicago's 750,000.
_LEAST_TREE_ROWS, _MOST_TREE_ROWS = 1_000, 500_000
_SHRINKAGES = 0.2, 0.4, 0.6, 0.8, 1.0  # The candidate weights of the network's correction.
_WITHHELD = 0.01  # The share of the training rows that lack each input.


@dataclass(frozen=True)
class Boosted:
    """A row is described by its neighbours in the `history`, and scored from that in three stages.

    The `pool` gives the first scores. The `network` and then the `trees` each correct what is left.
    """

    savable: ClassVar[bool] = True
    holds_incidents: ClassVar[bool] = False

    history: NeighbourFeatures
    pool: Pool
    network: HiddenLayer
    trees: Trees

    @classmethod
    def tune(
        cls, past: Examples, validation: Examples, seed: int, meanwhile: Callable[[], None] = lambda: None
    ) -> tuple[Settings, NDArray[np.float64]]:
        """`meanwhile` is called while the network trains, which leaves all cores but one idle."""
        rounds = _MOST_ROUNDS if len(past) <= _MOST_TREE_ROWS else 0
        model, settings = cls._fit(past, {"shrinkage": 1.0, "rounds": rounds}, seed, validation, meanwhile)
        return settings, model.predict(validation.frame)

    @classmethod
    def fit(cls, examples: Examples, settings: Settings, seed: int) -> Self:
        return cls._fit(examples, settings, seed)[0]

    @classmethod
    def _fit(
        cls,
        examples: Examples,
        settings: Settings,
        seed: int,
        validation: Examples | None = None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> tuple[Self, Settings]:
        """Fit on the latest rows. `validation` chooses the network's shrinkage, and stops the trees early."""
        history, training = _training_set(examples, seed)
        few = training.sample(_POOL_VALUES // len(history.classes))
        pool = Pool.fit(history.shares_in(few.rows), history.prior, few.label, few.weight)
        held_out = _validation_set(history, validation)
        for data in filter(None, (training, held_out)):
            data.scores[:] = pool.scores(history.shares_in(data.rows))

        grows = settings["rounds"] and len(history.classes) > 1 and len(training.rows) >= _LEAST_TREE_ROWS
        for_trees = training.sample(_TREE_VALUES // history.width) if grows else None
        # The network's inputs overwrite the rows, which are most of the job's memory.
        scores, inputs = training.scores.copy(), history.to_network_inputs(training.rows)
        train = partial(
            HiddenLayer.fit, inputs, scores, training.label, training.weight.astype(np.float32), seed
        )
        _, network = side_by_side(meanwhile, train)
        del training, inputs, train

        shrinkage = settings["shrinkage"]
        if held_out:
            correction = network.scores(history.to_network_inputs(held_out.rows.copy()))
            shrinkage = min(_SHRINKAGES, key=lambda share: held_out.log_loss(share * correction))
        model = cls(history, pool, replace(network, output=shrinkage * network.output), Trees.none())
        if for_trees:
            for data in filter(None, (for_trees, held_out)):
                model._add_network(data.rows)
            model = replace(model, trees=Trees.grow(for_trees, held_out, settings["rounds"], seed))
        return model, {"shrinkage": shrinkage, "rounds": len(model.trees.leaves) // len(history.classes)}

    def predict(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        if len(frame) > (most := _MOST_VALUES // self.history.width):
            return np.vstack([self.predict(frame.iloc[at : at + most]) for at in range(0, len(frame), most)])
        rows = self.history.transform(frame)
        rows[:, : len(self.history.classes)] = self.pool.scores(self.history.shares_in(rows))
        scores = self._add_network(rows)
        self.trees.add_to(scores, rows)
        return with_all_classes(softmax(scores, axis=1), self.history.classes, self.history.n_classes)

    def _add_network(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """Correct the scores so far, which each stage finds in the first columns of the rows."""
        scores = rows[:, : len(self.history.classes)]

        def correct(_: int, start: int, stop: int) -> None:
            correction = self.network.scores(self.history.to_network_inputs(rows[start:stop].copy()))
            scores[start:stop] = log_softmax(scores[start:stop] + correction, axis=1)

        for_chunks(correct, len(rows), chunk=ROWS_IN_CACHE, threads=thread_count(None))
        return scores.astype(np.float64)

    def codes_used(self, sizes: dict[str, int]) -> dict[str, int]:
        return sizes

    def state(self) -> dict[str, Any]:
        return {
            "history": self.history.state(),
            "pool": {"weights": self.pool.weights, "intercepts": self.pool.intercepts},
            "network": asdict(self.network),
            "trees": asdict(self.trees),
        }

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding, n_classes: int) -> Self:
        kind = IncidentHistory if encoding.version == 1 else NeighbourFeatures
        history = kind.restore(fields.part("history"), encoding, n_classes)
        return cls(
            history,
            Pool.restore(fields.part("pool"), history.prior, len(history.circles)),
            HiddenLayer.restore(fields.part("network"), history.network_width, len(history.classes)),
            Trees.restore(fields.part("trees"), history.width),
        )


def _training_set(examples: Examples, seed: int) -> tuple[NeighbourFeatures, TrainingSet]:
    """The counts of all the examples, and the latest examples as counted before their own periods."""
    ends, known = NeighbourFeatures.by_period(examples, _MOST_VALUES)
    history, first = known[-1], ends[0]
    latest = examples.take(np.arange(first, len(examples)))
    frame, rows = _with_gaps(latest.frame, seed), np.zeros((len(latest), history.width), np.float32)
    for earlier, (start, stop) in zip(known, pairwise(end - first for end in ends), strict=False):
        earlier.transform(frame.iloc[start:stop], rows[start:stop])
    return history, _labelled(history, latest, rows)


def _validation_set(history: NeighbourFeatures, validation: Examples | None) -> TrainingSet | None:
    """The validation rows of the classes that were counted, if there are any."""
    seen = validation and validation.take(np.flatnonzero(np.isin(validation.label, history.classes)))
    return _labelled(history, seen, history.transform(seen.frame)) if seen else None


def _labelled(history: NeighbourFeatures, examples: Examples, rows: NDArray[np.float32]) -> TrainingSet:
    weight = examples.weight.astype(np.float64) * float(len(examples) / max(examples.weight.sum(), 1))
    return TrainingSet(rows, history.classes.searchsorted(examples.label), weight, len(history.classes))


def _with_gaps(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Withhold each input from a few rows, so that the model learns what to do for a file that lacks it."""
    random = np.random.default_rng(seed)
    calendar = [name for name in ("hour", "weekday", "day") if name in frame]
    for names in (*input_groups(frame).values(), place_columns(frame), calendar):
        frame = withhold(frame, names, random.random(len(frame)) < _WITHHELD)
    return frame
