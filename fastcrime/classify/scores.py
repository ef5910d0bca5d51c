"""How good predictions are, and whether they beat the baseline by more than chance."""

from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime.io import Incidents
from fastcrime.metrics import Difference
from fastcrime.report.score_tables import BASELINE

_LEAST_CLUSTERS, _BINS = 10, 10  # Conventions: for a cluster-robust interval, and for calibration error.
# Student's t makes up for few blocks: 2.6 standard errors with six, 4.3 with three, but 12.7 with two.
_BLOCKS, _LEAST_BLOCKS = 6, 3
# Of a gain between seasons, over its standard deviation between rows. The least of those tried that held false alarms
# to 5% in each of Chicago in 2013, Vancouver in 2021 and Northern Ireland in 2016.
_SEASONAL_DEVIATION = 0.04


@dataclass(frozen=True)
class Truth:
    """The recorded class and the offences of each test row.

    Intervals take each `block` of rows as independent; `units` names the blocks. The test spans so many `days`.
    """

    label: NDArray[np.int32]
    weight: NDArray[np.int64]
    block: NDArray[np.intp]
    units: str = "rows"
    days: float = 365

    @classmethod
    def of(cls, incidents: Incidents, rows: NDArray[np.intp | np.bool_], label: NDArray[np.int32]) -> "Truth":
        """For these `rows` of the incidents, which have these labels."""
        test = incidents.subset(rows)
        first, last = test.table["time"].min().normalize(), test.table["time"].max().normalize()
        days = (last - first).days + (last.days_in_month if test.precision == "month" else 1)
        return cls(label, test.weights, *_blocks(test), days)

    def take(self, rows: NDArray[np.intp | np.bool_]) -> "Truth":
        return replace(self, label=self.label[rows], weight=self.weight[rows], block=self.block[rows])

    def right(self, probabilities: Floats) -> Floats:
        """For each row, 1 if its class is the predicted one, or its share of a tie."""
        return _chosen(probabilities)[np.arange(len(self.label)), self.label]

    def log_loss(self, probabilities: Floats) -> Floats:
        """For each row, minus the log of its class's probability."""
        return -np.log(probabilities[np.arange(len(self.label)), self.label])

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weight))

    def interval(self, values: Floats) -> tuple[float, float, float]:
        """The mean of `values`, and a 95% interval for their mean over a year.

        Its error has two parts. One is seen in how the blocks differ. The other is that of the seasons which a
        shorter test does not cover, and is taken as a fixed share of the rows' standard deviation.
        """
        sums, offences = (np.bincount(self.block, part) for part in (values * self.weight, self.weight))
        mean, low, _ = astuple(Difference.of(sums / np.maximum(offences, 1), offences))
        deviation = np.sqrt(self.mean((values - mean) ** 2))
        seasonal = 1.96 * _SEASONAL_DEVIATION * deviation * np.sqrt(max(1 - self.days / 365, 0))
        margin = float(np.hypot(mean - low, seasonal))
        return mean, mean - margin, mean + margin


def _blocks(test: Incidents) -> tuple[NDArray[np.intp], str]:
    """Group the test rows that may err together, and name the groups.

    A season, a campaign or a change in recording moves a model's gain for weeks on end, so single days are
    far from independent. The dates are cut into a few long blocks (the method of batch means). With one or two
    dates, the rows at one place are the most alike, as the same history describes them.
    """
    table = test.table
    date, dates = pd.factorize(table["time"].dt.floor("D"), sort=True)
    if len(dates) > _BLOCKS:
        return date * _BLOCKS // len(dates), "sixths of the test period"
    if len(dates) >= _LEAST_BLOCKS:
        return date, "months" if test.precision == "month" else "dates"
    ways = {"places": table["longitude"] + 1j * table["latitude"]}
    for name, column in (("addresses", "address"), ("incidents", test.quality.incident_column)):
        if column in table:
            ways[name] = table[column]
    for name, values in ways.items():
        codes, distinct = pd.factorize(values)
        if len(distinct) >= _LEAST_CLUSTERS:
            return np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes), name
    return np.arange(len(table)), "rows"


def compare(predicted: dict[str, Floats], prior: Floats, truth: Truth) -> pd.DataFrame:
    """Score the baseline, which gives every row the `prior`, and each model's probabilities beside it."""
    baseline = np.tile(prior, (len(truth.label), 1))
    rows = {name: _score(values, prior, truth) for name, values in {BASELINE: baseline, **predicted}.items()}
    return pd.DataFrame(rows).T.rename_axis("model")


def compare_without_other(predicted: dict[str, Floats], prior: Floats, truth: Truth) -> pd.DataFrame:
    """As `compare`, on the rows of the commonest types, with the probabilities rescaled over those."""
    rows = truth.label < len(prior) - 1
    if not rows.any():
        return pd.DataFrame()

    def rescaled(probabilities: Floats) -> Floats:
        return probabilities[..., :-1] / probabilities[..., :-1].sum(axis=-1, keepdims=True)

    kept = {name: rescaled(values[rows]) for name, values in predicted.items()}
    return compare(kept, rescaled(prior), truth.take(rows))


def _score(probabilities: Floats, prior: Floats, truth: Truth) -> dict[str, float]:
    right, loss = truth.right(probabilities), truth.log_loss(probabilities)
    classes = by_class(probabilities, truth)
    bins = reliability(probabilities, truth)
    figures = {
        "accuracy": truth.mean(right),
        "macro_f1": classes.loc[classes["offences"] > 0, "f1"].mean(),
        "log_loss": truth.mean(loss),
        "auc": classes["auc"].mean(),
        "calibration_error": np.average((bins["stated"] - bins["observed"]).abs(), weights=bins["offences"]),
    }
    gains = {
        "accuracy": right - _chosen(prior[np.newaxis])[0, truth.label],
        "log_loss": -np.log(prior)[truth.label] - loss,
    }
    for name, gain in gains.items():
        keys = f"{name}_gain", f"{name}_gain_low", f"{name}_gain_high"
        figures |= zip(keys, truth.interval(gain), strict=True)
    return figures


def confusion(probabilities: Floats, truth: Truth) -> Floats:
    """Offences by recorded class (rows) and predicted class (columns)."""
    n_classes = probabilities.shape[1]
    chosen = _chosen(probabilities).T
    return np.column_stack([np.bincount(truth.label, truth.weight * column, n_classes) for column in chosen])


def by_class(probabilities: Floats, truth: Truth) -> pd.DataFrame:
    """Each class's offences, precision, recall, F1 and AUC against the rest; NaN where undefined."""
    table = pd.DataFrame(confusion(probabilities, truth))
    right, recorded, predicted = pd.Series(np.diag(table)), table.sum(axis=1), table.sum(axis=0)
    auc = [_auc(column, truth.label == at, truth.weight) for at, column in enumerate(probabilities.T)]
    return pd.DataFrame(
        {
            "offences": recorded.round().astype(np.int64),
            "precision": right / predicted,
            "recall": right / recorded,
            "f1": 2 * right / (recorded + predicted),
            "auc": auc,
        }
    )


def reliability(probabilities: Floats, truth: Truth) -> pd.DataFrame:
    """For each tenth of the scale: the probability stated for the predicted class, and how often it held."""
    stated = probabilities.max(axis=1)
    rows = pd.DataFrame({"offences": 1, "stated": stated, "observed": truth.right(probabilities)})
    sums = rows.mul(truth.weight, axis=0).groupby(np.minimum(stated * _BINS, _BINS - 1).astype(int)).sum()
    means = sums[["stated", "observed"]].div(sums["offences"], axis=0)
    return means.assign(offences=sums["offences"]).reset_index(drop=True)


def _auc(scores: Floats, positive: NDArray[np.bool_], weight: NDArray[np.int64]) -> float:
    """The chance that a positive offence scores above a negative one, where a tie counts half."""
    if positive.all() or not positive.any():
        return np.nan
    rank = np.unique(scores, return_inverse=True)[1]
    positives, negatives = np.bincount(rank, weight * positive), np.bincount(rank, weight * ~positive)
    return float(positives @ (negatives.cumsum() - negatives / 2) / (positives.sum() * negatives.sum()))


def _chosen(probabilities: Floats) -> Floats:
    """The predicted class of each row. Classes that tie share the row."""
    by_class = np.ascontiguousarray(probabilities.T)  # NumPy is slow along a short last axis.
    best = by_class == by_class.max(axis=0)
    return (best / best.sum(axis=0)).T
