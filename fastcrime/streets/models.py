"""The models that need no PyTorch. Each learns from the training part, and scores every later period."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from fastcrime._engine.boosting import require_lightgbm
from fastcrime._engine.threads import thread_count
from fastcrime.ensemble import RandomForestClassifier
from fastcrime.errors import Note
from fastcrime.streets.inputs import Inputs, Rows, Sample

_ROUNDS, _PATIENCE = 200, 15  # Conventions, as are the other settings and sample sizes here.
_BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.1,
    "min_data_in_leaf": 200,
    "lambda_l2": 50.0,
    "feature_fraction": 0.4,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class FitOptions:
    seed: int
    device: str
    epochs: int | None
    window: int | None
    literal: bool = False


@dataclass(frozen=True)
class Fitted:
    """`scores` has a row for each period of `Inputs.ahead`: log odds, right in order if not in size.

    With `margins` they are an SVM's distances from its boundary, and imply no probability.
    """

    scores: NDArray[np.float32]
    curves: pd.DataFrame | None = None
    best_epoch: int | None = None
    notes: tuple[Note, ...] = ()
    margins: bool = False


def past_share(inputs: Inputs, options: FitOptions) -> Fitted:
    """The share of all earlier periods in which the segment had an incident."""
    first, positive = inputs.ahead.start, inputs.snapshots.counts > 0
    times, rows = positive[: first - 1].sum(axis=0), []
    for period in inputs.ahead:
        times = times + positive[[period - 1]].sum(axis=0)
        # Shrunk towards 1/2, by as much in every period, so that 0 and 1 have log odds.
        rows.append(logit((times / period * first + 0.25) / (first + 0.5)).astype(np.float32))
    return Fitted(np.stack(rows))


def boosted(inputs: Inputs, options: FitOptions) -> Fitted:
    """The mean of two sets of boosted trees: one corrects a logistic regression, and one starts afresh.

    The first is smooth where incidents are few, and the second finds what no straight line does.
    """
    lightgbm = require_lightgbm(instead="logistic")
    linear = _logistic(inputs.sample)
    # With one value a period, these would let a tree memorise periods.
    local = [at for at, name in enumerate(inputs.names) if not name.startswith(("citywide ", "weather: "))]

    def columns(rows: Rows) -> tuple[Rows, NDArray[np.float32]]:
        start = linear.decision_function(rows).astype(np.float32)
        return np.column_stack([rows[:, local], start]), start

    samples = inputs.sample, inputs.sample_of(inputs.split.validation)
    tables = [columns(sample.rows) for sample in samples]
    threads = thread_count(None)

    def grow(correcting: bool) -> Any:
        training, validation = (
            lightgbm.Dataset(
                table, sample.label, weight=sample.weight, init_score=start if correcting else None
            )
            for sample, (table, start) in zip(samples, tables, strict=True)
        )
        run = {"num_leaves": 8 if correcting else 16, "seed": options.seed % 2**31, "num_threads": threads}
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        return lightgbm.train(_BOOSTING | run, training, _ROUNDS, [validation], callbacks=[stop])

    both = grow(correcting=True), grow(correcting=False)

    def score(rows: Rows) -> np.ndarray:
        table, start = columns(rows)
        return (start + sum(trees.predict(table, raw_score=True, num_threads=threads) for trees in both)) / 2

    return _scored(inputs, score)


def logistic(inputs: Inputs, options: FitOptions) -> Fitted:
    return _scored(inputs, _logistic(inputs.sample.balanced(200_000, options.seed)).decision_function)


def forest(inputs: Inputs, options: FitOptions) -> Fitted:
    # Inputs that never change come as two rows a segment, and resampling those would drop one of the two.
    sample = inputs.sample.balanced(30_000 if inputs.time_varying else 400_000, options.seed)
    model = RandomForestClassifier(
        60 if inputs.time_varying else 20,
        min_samples_leaf=20 if inputs.time_varying else 1,
        bootstrap=inputs.time_varying,
        random_state=options.seed,
    ).fit(sample.rows, sample.label, sample.weight)
    return _scored(inputs, partial(forest_log_odds, model))


def forest_log_odds(model: Any, rows: Rows) -> np.ndarray:
    """A forest's votes as log odds, shrunk towards 1/2 so that a unanimous vote has them too."""
    return logit(0.001 + 0.998 * model.predict_proba(rows)[:, 1])


def svm(inputs: Inputs, options: FitOptions) -> Fitted:
    """An RBF kernel through 100 landmarks: the exact machine would take hours on a city."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.svm import LinearSVC

    sample = inputs.sample.balanced(30_000, options.seed)
    gamma, landmarks = 0.5 / len(inputs.names), min(100, len(sample.rows))
    kernel = Nystroem(gamma=gamma, n_components=landmarks, random_state=options.seed)
    mapped = kernel.fit_transform(sample.rows)
    model = LinearSVC(dual=False, tol=1e-3).fit(mapped, sample.label, sample.weight)
    return replace(
        _scored(inputs, lambda rows: model.decision_function(kernel.transform(rows))), margins=True
    )


def _logistic(sample: Sample) -> Any:
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings():
        # On collinear inputs the solver says that it has turned to L-BFGS, which serves as well.
        warnings.simplefilter("ignore")
        model = LogisticRegression(C=0.1, solver="newton-cholesky")
        return model.fit(sample.rows, sample.label, sample.weight)


def _scored(inputs: Inputs, score: Callable[[Rows], np.ndarray]) -> Fitted:
    periods = inputs.ahead
    if not inputs.time_varying:
        return Fitted(np.tile(score(next(inputs.after([0]))).astype(np.float32), (len(periods), 1)))
    before = range(periods.start - 1, periods.stop - 1)
    return Fitted(np.stack([score(rows).astype(np.float32) for rows in inputs.after(before)]))
