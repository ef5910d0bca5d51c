"""The study's baselines: scikit-learn's defaults with balanced class weights, fitted afresh in each window."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastcrime.ensemble import RandomForestClassifier
from fastcrime.errors import Note
from fastcrime.io.context.streets import STREET_CLASSES
from fastcrime.progress import track
from fastcrime.streets.inputs import Inputs, Rows, Sample
from fastcrime.streets.models import FitOptions, Fitted, forest_log_odds

STUDY_CLASSES = tuple(name for name in STREET_CLASSES if name != "unclassified")
_PERIODS_IN = 2  # The study's windows: two periods in, one out.
_MOST_SVM_ROWS = 10_000  # An exact SVM's time grows with the square of the rows. The study had 8,042.

Scorer = Callable[[Rows], np.ndarray]


def _logistic(rows: Rows, label: NDArray[np.bool_], seed: int) -> Scorer:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(class_weight="balanced").fit(rows, label).decision_function


def _forest(rows: Rows, label: NDArray[np.bool_], seed: int) -> Scorer:
    model = RandomForestClassifier(class_weight="balanced", random_state=seed).fit(rows, label)
    return lambda asked: forest_log_odds(model, asked)


def _svm(rows: Rows, label: NDArray[np.bool_], seed: int) -> Scorer:
    from sklearn.svm import SVC

    if len(rows) > _MOST_SVM_ROWS:
        sample = Sample(rows, label, np.ones(len(rows))).balanced(_MOST_SVM_ROWS, seed)
        rows, label = sample.rows, sample.label
    return SVC(class_weight="balanced").fit(rows, label).decision_function


BASELINES = {"logistic": _logistic, "forest": _forest, "svm": _svm}


def refit_baseline(name: str, inputs: Inputs, options: FitOptions) -> Fitted:
    """Score each period with a model that has learned from the two periods before it, and from no others."""
    scores = []
    for period in track(inputs.ahead, f"Refitting {name}"):
        known = range(max(period - _PERIODS_IN, 1), period)
        *earlier, latest = inputs.after(range(known.start - 1, period))
        label = inputs.snapshots.labels(known).ravel()
        if label.all() or not label.any():  # One class tells no segment from another.
            scores.append(np.full(len(latest), 1.0 if label[0] else -1.0))
        else:
            scores.append(BASELINES[name](np.concatenate(earlier), label, options.seed)(latest))
    sampled = name == "svm" and _PERIODS_IN * len(inputs.snapshots.graph) > _MOST_SVM_ROWS
    note = Note(f"svm learns from at most {_MOST_SVM_ROWS:,} rows a window.", "sampled")
    return Fitted(
        np.stack(scores).astype(np.float32), notes=(note,) if sampled else (), margins=name == "svm"
    )
