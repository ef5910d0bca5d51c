"""Target encoding by neighbourhood: the share of each class among the earlier incidents near a row.

The shares are made of labels, so a row must never count itself, nor anything that happened after it.
Training rows are therefore cut into a few periods, and each sees only what came before its own began, as
the rows to be predicted will.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from fastcrime._engine.arrays import Floats, Indices
from fastcrime.errors import InputError
from fastcrime.features.sites import Circle, for_like_circles, shares_and_total, sites_of, sum_nearest

_PERIOD_STARTS = 0.125, 0.25, 0.5, 0.75  # Quantiles of the dates; a convention.
# A convention: the address, its surroundings, and the neighbourhood.
SCALES = Circle(cell_m=1), Circle(cell_m=100, cells=16), Circle(cell_m=400, cells=16)


class NeighbourShares(TransformerMixin, BaseEstimator):
    """Give each class's share of a row's neighbours, and how many they are, for several circles.

    `X` is a frame with ``time`` (dates), the columns that the circles name (integer codes, as from
    `CategoryCodes`; -1 is unknown) and, for circles on the map, ``x`` and ``y`` in metres. A row that
    lacks what a circle needs has no neighbours in it.

    As with scikit-learn's ``TargetEncoder``, `fit_transform` is not `fit` then `transform`: it gives a row
    only incidents from before its period, and the first eighth of the rows therefore none.

    Parameters
    ----------
    circles : sequence of Circle
    smoothing : float
        Each circle is given this many pseudo-counts, split as the overall shares.
    n_jobs : int, optional

    Attributes
    ----------
    classes_ : ndarray
    prior_ : ndarray
        The overall shares.
    starts_ : ndarray
        The first day of each period but the first, counted from 1970-01-01.

    Examples
    --------
    >>> past = pd.DataFrame({"time": pd.to_datetime(["2024-01-01"] * 4), "street": [0, 0, 0, 1]})
    >>> shares = NeighbourShares([Circle(same=("street",))], smoothing=1).fit(past, list("aaab"))
    >>> shares.transform(pd.DataFrame({"time": pd.to_datetime(["2024-02-01"]), "street": [1]})).tolist()
    [[0.375, 0.625, 1.0]]
    """

    def __init__(
        self, circles: Sequence[Circle] = SCALES, *, smoothing: float = 4.0, n_jobs: int | None = None
    ) -> None:
        self.circles = circles
        self.smoothing = smoothing
        self.n_jobs = n_jobs

    def fit(self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Remember these incidents and their classes. Every one needs a time."""
        if not 0 < self.smoothing < np.inf:
            raise InputError(f"`smoothing` must be a positive number, not {self.smoothing!r}.")
        self._past = self._columns(X)
        self._weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        check_consistent_length(X, y, self._weights)
        self._labels, classes = pd.factorize(column_or_1d(y), sort=True)
        days = self._past["time"]
        if not len(days) or np.isnan(days).any() or (self._labels < 0).any():
            raise InputError("`X` needs at least one row, and every row needs a time and a class.")
        if not (self._weights > 0).all() or np.isinf(self._weights).any():
            raise InputError("`sample_weight` must hold positive numbers.")
        self.classes_ = np.asarray(classes)
        self.prior_ = np.bincount(self._labels, self._weights) / self._weights.sum()
        self.starts_ = period_starts(days)
        return self

    def transform(self, X: pd.DataFrame) -> NDArray[np.float32]:
        """For each circle, give a share for each class and then the number of neighbours.

        A row after the fitted incidents, or without a time, draws on all of them. A row from among them
        draws on the periods other than its own, so that it cannot meet its own label.
        """
        return self._shares(X, earlier_only=False)

    def fit_transform(self, X: pd.DataFrame, y: Any = None, **fit_params: Any) -> NDArray[np.float32]:
        """Fit, and describe each row by the incidents from before its period."""
        return self.fit(X, y, **fit_params).transform_as_past(X)

    def transform_as_past(self, X: pd.DataFrame) -> NDArray[np.float32]:
        """Describe each row by the incidents from before its period, as training rows must be."""
        return self._shares(X, earlier_only=True)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns."""
        check_is_fitted(self)
        names = [f"{what} ({circle.name})" for circle in self.circles for what in (*self.classes_, "count")]
        return np.array(names, dtype=object)

    def _columns(self, X: pd.DataFrame) -> dict[str, NDArray[Any]]:
        codes = {name for circle in self.circles for name in circle.same}
        metres = {"x", "y"} if any(circle.cell_m for circle in self.circles) else set()
        if absent := sorted({"time", *codes, *metres}.difference(getattr(X, "columns", ()))):
            raise InputError(f"`X` must be a frame with the columns {', '.join(absent)}.", "missing_column")
        columns = {name: np.asarray(X[name]) for name in ("time", *codes)}
        for name, column in columns.items():
            if column.dtype.kind not in ("M" if name == "time" else "iu"):
                needed = "dates" if name == "time" else "integer codes, as from CategoryCodes"
                raise InputError(f"The column {name!r} of `X` must hold {needed}, not {column.dtype}.")
        days = (columns["time"].astype("M8[D]") - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        return columns | {"time": days} | {name: np.asarray(X[name], np.float64) for name in metres}

    def _shares(self, X: pd.DataFrame, *, earlier_only: bool) -> NDArray[np.float32]:
        check_is_fitted(self)
        columns, n_past, n_classes = self._columns(X), len(self._labels), len(self.classes_)
        both = {name: np.concatenate([past, columns[name]]) for name, past in self._past.items()}
        periods = list(self._periods(columns["time"], earlier_only))
        decays = {
            half_life: [self._decayed(known, age, half_life) for _, known, age in periods]
            for half_life in {circle.half_life_days for circle in self.circles}
        }
        out = np.empty((len(X), len(self.circles), n_classes + 1), np.float32)
        out[:] = np.append(self.prior_, 0)

        def count(members: list[int]) -> None:
            site, sites = sites_of(both, self.circles[members[0]])
            keys, size = site[:n_past] * n_classes + self._labels, (len(sites) + 1) * n_classes
            for period, (rows, known, _) in enumerate(periods):
                rows = rows[site[n_past + rows] < len(sites)]
                which, asked = pd.factorize(site[n_past + rows])
                for at in members:
                    cells, weights = self.circles[at].cells, decays[self.circles[at].half_life_days][period]
                    tally = np.bincount(keys[known], weights, size).reshape(-1, n_classes)[:-1]
                    near = (
                        sum_nearest(tally, sites, sites[asked], cells, self.n_jobs) if cells else tally[asked]
                    )
                    out[rows, at] = shares_and_total(near, self.prior_, self.smoothing).take(which, axis=0)

        for_like_circles(count, self.circles, self.n_jobs)
        return out.reshape(len(X), len(self.circles) * (n_classes + 1))

    def _periods(self, days: Floats, earlier_only: bool) -> Iterator[tuple[Indices, Indices, Floats]]:
        """Yield the rows of a period, the fitted incidents that they may see, and those incidents' ages."""
        past = self._past["time"]
        end = past.max() + 1
        days = np.where(np.isnan(days), end, days)
        if not earlier_only and not len(self.starts_):
            days = np.full(len(days), end)  # One period only: there is no other to draw on.
        for first, after in pairwise([-np.inf, *self.starts_, end, np.inf]):
            rows = np.flatnonzero((days >= first) & (days < after))
            if len(rows):
                age = first - past if earlier_only else np.maximum(first - past, past - after + 1)
                if len(known := np.flatnonzero(age > 0)):
                    yield rows, known, age[known]

    def _decayed(self, known: Indices, age: Floats, half_life: float) -> Floats:
        """Weigh recent incidents more, with the total kept, so that a count still says how much is known."""
        weights = self._weights[known]
        decayed = weights * np.exp2((age.min() - age) / half_life)
        return decayed * (weights.sum() / decayed.sum())


def period_starts(days: NDArray[Any]) -> NDArray[Any]:
    """The first day of each period of these incidents but the first."""
    starts = np.unique(np.quantile(days, _PERIOD_STARTS, method="higher"))
    return starts[starts > days.min()] if starts[-1] > days.min() else np.unique(days[days > days.min()])[:1]
