"""How well probabilities predicted which segments had incidents."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import digamma

from fastcrime.metrics import surveillance_curve
from fastcrime.report.streets import BAND_EDGES, SUREST_SHARE

COVERAGES = np.array(
    [0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5]
)  # Of length.
_EDGES = [0, 0.01, 0.03, 0.1, 0.2, 1 / 3, 0.5, 2 / 3, 0.85, 1]  # Of the reliability diagram's bins.

Labels = NDArray[np.bool_]


@dataclass(frozen=True)
class BinaryScores:
    """One model on one part, pooled over its periods. `quiet_` figures are for the class without incidents."""

    precision: float
    recall: float
    f1: float
    quiet_precision: float
    quiet_recall: float
    quiet_f1: float
    average_precision: float
    brier: float

    @classmethod
    def of(cls, labels: Labels, probabilities: np.ndarray, threshold: float) -> "BinaryScores":
        flagged = probabilities >= threshold
        return cls(
            *_class_scores(labels, flagged),
            *_class_scores(~labels, ~flagged),
            average_precision(labels, probabilities),
            float(np.mean((probabilities - labels) ** 2)),
        )


@dataclass(frozen=True)
class Certainty:
    """How many predictions a model leaves uncertain, and whether the others come true. All are shares.

    Attributes
    ----------
    uncertain, high : float
        Of all predictions, those from 1/3 to under 2/3, and those from 2/3 up. The rest are low.
    high_wrong, low_wrong : float
        Of the high ones, those without an incident; of the low ones, those with one.
    confident_wrong : float
        The same for both together.
    surest_wrong : float
        The errors among the 80% of predictions that lie farthest from 1/2 (the selective risk at that coverage).
        Making every probability more extreme lowers `uncertain`, and leaves this as it was.
    """

    uncertain: float
    high: float
    high_wrong: float
    low_wrong: float
    confident_wrong: float
    surest_wrong: float

    @classmethod
    def of(cls, labels: Labels, probabilities: np.ndarray) -> "Certainty":
        low, high = probabilities < BAND_EDGES[0], probabilities >= BAND_EDGES[1]
        wrong, confidence = (probabilities > 0.5) != labels, np.abs(probabilities - 0.5)
        least = np.quantile(confidence, 1 - SUREST_SHARE, method="inverted_cdf")
        above, wanted = confidence > least, SUREST_SHARE * labels.size
        among_ties = wrong[confidence == least].mean()
        errors = wrong[above].sum() + (wanted - above.sum()) * among_ties

        def share_wrong(rows: Labels) -> float:
            return float(wrong[rows].mean()) if rows.any() else np.nan

        return cls(
            uncertain=float(1 - (high | low).mean()),
            high=float(high.mean()),
            high_wrong=share_wrong(high),
            low_wrong=share_wrong(low),
            confident_wrong=share_wrong(high | low),
            surest_wrong=float(errors / wanted),
        )


def f1_score(labels: Labels, flagged: Labels) -> float:
    """The F1 of the class with an incident."""
    return _class_scores(labels, flagged)[2]


def average_precision(labels: Labels, scores: np.ndarray) -> float:
    """The mean precision at the ranks of the rows with an incident, averaged over all orders of tied rows.

    scikit-learn gives each tied row the precision at the end of its tie. That is too low on average, so a past
    share, which has few distinct values, would lose to itself with its ties broken at random.
    """
    of_hits, of_all = np.sort(scores[labels]), np.sort(scores, axis=None)
    hits_above, rows_above, hits, rows = (
        len(ranked) - ranked.searchsorted(of_hits, side)
        for side in ("right", "left")
        for ranked in (of_hits, of_all)
    )
    tied = rows - rows_above
    # At place j of its tie, a hit can expect 1 + others * (j - 1) of the tie's hits up to itself.
    others = (hits - hits_above - 1) / np.maximum(tied - 1, 1)
    mean_inverse_rank = (digamma(rows + 1) - digamma(rows_above + 1)) / tied
    precision = others + (hits_above + 1 - others * (rows_above + 1)) * mean_inverse_rank
    return float(precision.mean()) if len(hits) else np.nan


def pseudo_values(labels: Labels, scores: np.ndarray) -> NDArray[np.float64]:
    """Jackknife values of average precision, one for each of up to ten runs of periods.

    Their mean is the pooled figure, which that of the periods' own figures is not, and their spread gives its error.
    """
    whole, runs = average_precision(labels, scores), np.array_split(range(len(labels)), min(len(labels), 10))
    if len(runs) == 1:
        return np.array([whole])
    without = np.array([average_precision(np.delete(labels, r, 0), np.delete(scores, r, 0)) for r in runs])
    return whole + (len(runs) - 1) * (without.mean() - without)


def best_threshold(labels: Labels, scores: np.ndarray) -> float:
    """The least score to flag for the highest F1."""
    of_hits, of_all = np.sort(scores[labels]), np.sort(scores, axis=None)
    hits, flagged = (len(ranked) - ranked.searchsorted(of_hits) for ranked in (of_hits, of_all))
    return float(of_hits[np.argmax(hits / (flagged + len(of_hits)))])


def risk_per_metre(probabilities: np.ndarray, length_m: np.ndarray) -> np.ndarray:
    """The Poisson rate that gives this chance of an incident, for each metre of street."""
    return -np.log1p(-probabilities) / np.maximum(length_m, 1)


def hit_rates(counts: np.ndarray, probabilities: np.ndarray, length_m: np.ndarray) -> pd.Series:
    """The share of all offences that fell on each period's riskiest share of the street length."""
    sizes, caught = np.maximum(length_m, 1), np.zeros(len(COVERAGES))
    for offences, chances in zip(counts, probabilities, strict=True):
        if offences.any():
            curve = surveillance_curve(offences, risk_per_metre(chances, sizes), sizes=sizes)
            caught += offences.sum() * np.interp(COVERAGES, *curve)
    return pd.Series(caught / (counts.sum() or np.nan), pd.Index(COVERAGES, name="share_of_length"))


def reliability(labels: Labels, probabilities: np.ndarray) -> pd.DataFrame:
    """For each range of probabilities that occurs, their mean beside the share observed."""
    group = np.searchsorted(_EDGES[1:-1], probabilities.ravel(), side="right")
    rows, predicted, observed = (
        np.bincount(group, w, len(_EDGES) - 1) for w in (None, probabilities.ravel(), labels.ravel())
    )
    table = pd.DataFrame({"from": _EDGES[:-1], "to": _EDGES[1:], "rows": rows})
    return table.assign(predicted=predicted / table["rows"], observed=observed / table["rows"])[rows > 0]


def _class_scores(actual: Labels, called: Labels) -> tuple[float, float, float]:
    hits, n_actual, n_called = int((actual & called).sum()), int(actual.sum()), int(called.sum())
    precision, recall = hits / (n_called or np.nan), hits / (n_actual or np.nan)
    return precision, recall, 2 * hits / (n_actual + n_called or np.nan)
