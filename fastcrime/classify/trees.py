"""Gradient-boosted trees, grown by LightGBM and kept as plain arrays.

A saved model thus hands nothing to another library's parser, and `predict` does not need LightGBM.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from fastcrime._engine.backend import compiled
from fastcrime._engine.boosting import require_lightgbm
from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.classify.archive import LARGEST, Fields
from fastcrime.classify.split import evenly_spaced

_MOST_DEPTH, _MOST_TREES = 12, 100_000  # Limits on a loaded file, far above what is grown.
_DEPTH, _PATIENCE = 6, 5  # These and the rest were chosen with those in boosted.py.
_LEAST_GAIN = 1e-4  # In log loss. Less is not worth binning all the rows again for each later fit.
_SETTINGS = {
    "objective": "multiclass",
    "learning_rate": 0.15,
    "max_depth": _DEPTH,
    "max_bin": 31,
    "num_leaves": 15,
    "min_data_in_leaf": 300,
    "lambda_l2": 100.0,
    "feature_fraction": 0.2,
    "bin_construct_sample_cnt": 10_000,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class TrainingSet:
    """Rows to learn from, with each one's `label` and `weight`. The weights have a mean of 1."""

    rows: NDArray[np.float32]
    label: NDArray[np.intp]
    weight: NDArray[np.float64]
    n_classes: int

    @property
    def scores(self) -> NDArray[np.float32]:
        """The scores to correct: a view of the first columns."""
        return self.rows[:, : self.n_classes]

    def sample(self, most: int) -> "TrainingSet":
        """A copy of at most so many rows."""
        rows = evenly_spaced(len(self.rows), most)
        return TrainingSet(self.rows[rows], self.label[rows], self.weight[rows], self.n_classes)

    def log_loss(self, correction: NDArray[Any] | float = 0.0) -> float:
        """Of the scores, with a `correction` added."""
        logs = log_softmax(self.scores + correction, axis=1)
        return float(-logs[np.arange(len(logs)), self.label] @ self.weight / self.weight.sum())


@dataclass(frozen=True)
class Trees:
    """Complete binary trees of one depth, each a row in heap order. Tree t adds to class t % n_classes."""

    columns: NDArray[np.int32]
    thresholds: NDArray[np.float64]
    leaves: NDArray[np.float64]

    @classmethod
    def none(cls) -> "Trees":
        return cls(np.zeros((0, 1), np.int32), np.zeros((0, 1)), np.zeros((0, 2)))

    @classmethod
    def grow(cls, training: TrainingSet, validation: TrainingSet | None, rounds: int, seed: int) -> "Trees":
        """Grow a tree for each class, `rounds` times, or for as long as that helps on `validation`."""
        lightgbm = require_lightgbm(instead="knn,bayes")
        first, *held_out = (
            lightgbm.Dataset(part.rows, part.label, weight=part.weight, init_score=part.scores)
            for part in filter(None, (training, validation))
        )
        run = {"num_class": training.n_classes, "num_threads": thread_count(None), "seed": seed % 2**31}
        stops = [lightgbm.early_stopping(_PATIENCE, verbose=False)] if held_out else []
        booster = lightgbm.train(_SETTINGS | run, first, rounds, held_out, callbacks=stops)
        trees = cls.from_booster(booster, _DEPTH)
        if validation:
            correction = np.zeros(validation.scores.shape)
            trees.add_to(correction, validation.rows)
            if validation.log_loss() - validation.log_loss(correction) < _LEAST_GAIN:
                return cls.none()
        return trees

    @classmethod
    def from_booster(cls, booster: Any, depth: int) -> "Trees":
        """Copy a LightGBM model without categorical splits or missing values, and no deeper than `depth`."""
        dumped = booster.dump_model()["tree_info"]
        splits = len(dumped), 2**depth - 1
        trees = cls(np.zeros(splits, np.int32), np.zeros(splits), np.zeros((len(dumped), 2**depth)))
        for number, tree in enumerate(dumped):
            level = [tree["tree_structure"]]
            for first in (2**above - 1 for above in range(depth)):
                for at, node in enumerate(level, first):
                    trees.columns[number, at] = node.get("split_feature", 0)
                    trees.thresholds[number, at] = min(max(node.get("threshold", 0), -LARGEST), LARGEST)
                # A leaf above the last level becomes both of its own children.
                level = [node.get(side, node) for node in level for side in ("left_child", "right_child")]
            trees.leaves[number] = [node["leaf_value"] for node in level]
        return trees

    def add_to(self, scores: NDArray[np.float64], rows: NDArray[np.float32]) -> None:
        """Add each row's leaves to its `scores`."""
        if len(scores) != len(rows) or self.columns.max(initial=-1) >= rows.shape[1]:
            raise ValueError(f"These trees cannot score {len(scores)} rows from an array of {rows.shape}.")
        depth = self.columns.shape[1].bit_length()
        arrays = rows, self.columns, self.thresholds, self.leaves

        def task(_: int, start: int, stop: int) -> None:
            compiled("boosting").add_leaves(*arrays, depth, start, stop, scores)

        for_chunks(task, len(rows), chunk=2048, threads=thread_count(None))

    @classmethod
    def restore(cls, fields: Fields, n_columns: int) -> "Trees":
        columns = fields.array("columns", np.int32, (None, None), 0, n_columns - 1)
        n_trees, splits = columns.shape
        if n_trees > _MOST_TREES or splits not in 2 ** np.arange(1, _MOST_DEPTH + 1) - 1:
            raise ValueError("its trees are too many, too deep or not complete")
        thresholds = fields.array("thresholds", np.float64, columns.shape)
        return cls(columns, thresholds, fields.array("leaves", np.float64, (n_trees, splits + 1)))
