"""What kinds of incident came before, here and in places like this.

A share of neighbours is made of labels, so a row must never count itself, nor anything that could not
have been known before it. A model is used on a period that starts where its history ends. Training rows
are therefore cut into a few such periods, and each sees only what came before its own began.

Neighbours are counted by *site*: a square of the map, or a set of equal categories. All incidents at a site
are then one row of a table, and a wide neighbourhood is a few large sites, so every scale costs the same.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.errors import InputError
from fastcrime.neighbors import NearestNeighbors

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

_PERIOD_STARTS = 0.125, 0.25, 0.5, 0.75  # Quantiles of the dates; a convention.
CATEGORY_GAP = 1e9  # Between sites of different categories, in cells: more than any distance on the map.
_SITES_AT_ONCE = 100_000  # A convention, to bound memory.
_GROUPS_AT_ONCE = 4  # A convention: each holds several arrays as long as the history.


@dataclass(frozen=True)
class Circle:
    """Which earlier incidents count as a row's neighbours.

    Parameters
    ----------
    same : tuple of str
        Columns in which a neighbour has the row's value.
    cell_m : float, optional
        A neighbour lies in the row's square of this width, or in one of the nearest. By default anywhere.
    cells : int
        How many of the nearest squares with incidents count, the nearer the more. With 0, only the row's own.
    half_life_days : float
        An incident that is this much older than another counts half as much.

    Examples
    --------
    >>> Circle(same=("premise",), cell_m=100, cells=12).name
    'premise, 12 cells of 100 m'
    """

    same: tuple[str, ...] = ()
    cell_m: float | None = None
    cells: int = 0
    half_life_days: float = 365.0

    def __post_init__(self) -> None:
        if self.cell_m is not None and not 1 <= self.cell_m < np.inf:
            raise InputError(f"`cell_m` must be at least 1 metre, not {self.cell_m!r}.")
        if not 0 <= self.cells <= 100 or (self.cells and self.cell_m is None):
            raise InputError(f"`cells` must be from 0 to 100, and needs `cell_m`; it is {self.cells!r}.")
        if not self.half_life_days >= 1:
            raise InputError(f"`half_life_days` must be at least 1, not {self.half_life_days!r}.")

    @property
    def name(self) -> str:
        """A phrase that tells this circle from any other."""
        parts = list(self.same)
        if self.cell_m:
            parts.append(f"{f'{self.cells} cells' if self.cells else 'cell'} of {self.cell_m:g} m")
        if self.half_life_days != 365:
            parts.append(f"half-life {self.half_life_days:g} days")
        return ", ".join(parts) or "all"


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
        # Circles that differ only in cells or half-life have the same sites.
        sharing: dict[Circle, list[int]] = {}
        for at, circle in enumerate(self.circles):
            sharing.setdefault(Circle(circle.same, circle.cell_m), []).append(at)
        groups = list(sharing.items())

        def describe(_: int, group: int, __: int) -> None:
            kind, members = groups[group]
            site, positions = _sites(both, kind)
            keys = site[:n_past] * n_classes + self._labels
            for period, (rows, known, _age) in enumerate(periods):
                which, asked = pd.factorize(site[n_past + rows])
                seen = keys[known]
                for at in members:
                    cells, weights = self.circles[at].cells, decays[self.circles[at].half_life_days][period]
                    tally = np.bincount(seen, weights, len(positions) * n_classes).reshape(-1, n_classes)
                    tally[0] = 0
                    if cells:
                        counts = sum_nearest(tally, positions, positions[asked], cells, self.n_jobs)
                        counts[asked == 0] = 0
                    else:
                        counts = tally[asked]
                    total = counts @ np.ones((n_classes, 1))
                    shares = (counts + self.smoothing * self.prior_) / (total + self.smoothing)
                    out[rows, at] = np.hstack([shares, total], dtype=np.float32).take(which, axis=0)

        for_chunks(describe, len(groups), chunk=1, threads=min(thread_count(self.n_jobs), _GROUPS_AT_ONCE))
        return out.reshape(len(X), len(self.circles) * (n_classes + 1))

    def _periods(self, days: Floats, earlier_only: bool) -> Iterator[tuple[Rows, Rows, Floats]]:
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

    def _decayed(self, known: Rows, age: Floats, half_life: float) -> Floats:
        """Weigh recent incidents more, with the total kept, so that a count still says how much is known."""
        weights = self._weights[known]
        decayed = weights * np.exp2((age.min() - age) / half_life)
        return decayed * (weights.sum() / decayed.sum())


def period_starts(days: NDArray[Any]) -> NDArray[Any]:
    """The first day of each period of these incidents but the first."""
    starts = np.unique(np.quantile(days, _PERIOD_STARTS, method="higher"))
    return starts[starts > days.min()] if starts[-1] > days.min() else np.unique(days[days > days.min()])[:1]


def sum_nearest(
    tally: NDArray[Any], positions: Floats, wanted: Floats, cells: int, n_jobs: int | None = None
) -> Floats:
    """Sum the tallies of the sites nearest to each wanted position.

    The weights fall to 0 at the first site that is left out. Sites at that distance thus all weigh nothing,
    and the order of the rows cannot matter.
    """
    counts = np.zeros((len(wanted), tally.shape[1]))
    filled = np.flatnonzero(tally @ np.ones(tally.shape[1]))
    if not len(filled):
        return counts
    k = min(cells + 1, len(filled))
    search = NearestNeighbors(n_neighbors=k, n_jobs=n_jobs).fit(positions[filled])
    tally = tally[filled]
    for start in range(0, len(wanted), _SITES_AT_ONCE):
        part = slice(start, start + _SITES_AT_ONCE)
        distance, site = search.kneighbors(wanted[part])
        reach = distance[:, -1:] if k > cells else np.full((1, 1), CATEGORY_GAP)
        weights = np.maximum(1 - distance / np.minimum(reach, CATEGORY_GAP / 2), 0)
        spans = np.arange(0, site.size + 1, k)
        counts[part] = csr_array((weights.ravel(), site.ravel(), spans), (len(site), len(tally))) @ tally
    return counts


def _sites(columns: dict[str, NDArray[Any]], circle: Circle) -> tuple[Rows, Floats]:
    """Number each row's site, with 0 for none, and give the position of each site in cells."""
    n = len(columns["time"])
    group, known = np.zeros(n, np.int64), np.ones(n, dtype=bool)
    for at, name in enumerate(circle.same):
        codes = columns[name].astype(np.int64)
        known &= codes >= 0
        group = pd.factorize(group * (codes.max() + 1) + codes)[0] if at else codes
    cells = []
    if circle.cell_m:
        cells = [np.floor(columns[axis] / circle.cell_m) for axis in "xy"]
        known &= (np.abs(cells[0]) < 2**25) & (np.abs(cells[1]) < 2**25)
        cells = [np.where(known, axis, 0) for axis in cells]
        square = (cells[0] * 2**26 + cells[1]).astype(np.int64)
        key = group * n + pd.factorize(square)[0] if circle.same else square
    else:
        key = group
    site, distinct = pd.factorize(key)
    site = (site + 1) * known
    if not circle.cell_m:
        return site, np.empty((len(distinct) + 1, 0))
    example = np.zeros(len(distinct) + 1, np.intp)
    example[site] = np.arange(n)
    axes = [*cells, group * CATEGORY_GAP] if circle.same else cells
    return site, np.column_stack([axis[example] for axis in axes])
