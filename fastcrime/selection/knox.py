"""The Knox test: do incidents that are close in space follow each other closely in time?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.knox import MAX_DAYS, count_pairs
from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError
from fastcrime.geo.projection import Projection, as_points
from fastcrime.io import Incidents
from fastcrime.selection.rows import Selection
from fastcrime.selection.selecting import select
from fastcrime.stats.change import ALPHA

MAX_PERMUTATIONS = 9_999
MAX_BANDS = 32
LEAST_RATIO = 1.2  # A convention. Slow drift between districts gives ratios of about 1.05.
MOST_TYPES, LEAST_EVENTS_A_TYPE = 10, 50  # That are tested apart; conventions, which keep a table short.


@dataclass(frozen=True, repr=False)
class KnoxTable:
    """Pairs of events, with a row for each band of distance and a column for each band of time.

    The labels say which ends are closed: a band holds its upper end, and only the first holds its lower.

    Attributes
    ----------
    observed : pandas.DataFrame
    expected : pandas.DataFrame
        The mean over every order of the dates.
    p : pandas.DataFrame
        The share of the orders tried, the true one among them, that give at least the observed pairs.
    events : int
    permutations : int
        The orders tried besides the true one.
    scores : ndarray of shape (distances, times, orders)
        The standard score of each band's pairs under each order, the true one first.
    """

    observed: pd.DataFrame
    expected: pd.DataFrame
    p: pd.DataFrame
    events: int
    permutations: int
    scores: NDArray[np.float64]

    @property
    def ratio(self) -> pd.DataFrame:
        """Observed over expected pairs."""
        return self.observed / self.expected

    @property
    def p_table(self) -> pd.DataFrame:
        """`p` allowing for the number of bands, by Westfall and Young's maximum statistic."""
        return pd.DataFrame(family_p(self.scores), self.p.index, self.p.columns).clip(lower=self.p)

    @property
    def marked(self) -> pd.DataFrame:
        """The bands with a `p_table` of 5% or less, and at least a fifth more pairs than expected."""
        return (self.p_table <= ALPHA) & (self.ratio >= LEAST_RATIO)

    def to_frame(self) -> pd.DataFrame:
        """A row for each pair of bands."""
        parts = {"observed": self.observed, "expected": self.expected, "ratio": self.ratio, "p": self.p}
        parts |= {"p_table": self.p_table, "marked": self.marked}
        return pd.DataFrame({name: part.stack() for name, part in parts.items()}).reset_index()

    def __repr__(self) -> str:
        rows = self.to_frame().round(3).to_string(index=False)
        return f"Knox table of {self.events:,} events, {self.permutations:,} permutations\n{rows}"


def knox_table(
    points: Incidents | Selection | ArrayLike,
    times: ArrayLike | None = None,
    *,
    distances_m: Sequence[float] | float = (0, 100, 200, 400),
    days: Sequence[int] | int = (0, 7, 14, 28),
    permutations: int = 99,
    seed: int = 0,
    incident: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> KnoxTable:
    """Count near repeats, and compare them with what shuffled dates give.

    Parameters
    ----------
    points : Incidents, Selection, or array-like of shape (n, 2) in metres
        Incidents bring their own times and incident numbers; rows without a place or date are left out.
    times : array-like of shape (n,)
        Dates, or numbers of days. Only the calendar day counts: 23:50 and 00:10 are one day apart.
    distances_m : number or sequence
        The upper ends of the bands of distance, rising. A first end of 0 makes a band of the same place.
    days : int or sequence
        The same for the bands of time.
    permutations : int
        At most 9,999. If the events have no more orders than that, each is tried once and `p` is exact.
    seed : int
    incident : array-like of shape (n,), optional
        Rows with one value here are one event. Rows where it is missing each stand alone.
    n_jobs : int, optional

    Examples
    --------
    >>> knox_table([[0, 0], [10, 0], [1000, 0], [1010, 0]], [0, 1, 50, 51], distances_m=10, days=1)
    Knox table of 4 events, 23 permutations
     distance        time  observed  expected  ratio     p  p_table  marked
    [0, 10] m [0, 1] days         2     0.667    3.0 0.333    0.333   False
    """
    metres, lags = _ends(distances_m, "distances_m"), _ends(days, "days")
    if (lags % 1).any() or lags[-1] >= MAX_DAYS:
        raise InputError(f"`days` must be whole numbers below {MAX_DAYS:,}, not {days!r}.")
    check_permutations(permutations, 0)
    if isinstance(points, Incidents | Selection):
        if times is not None or incident is not None:
            raise InputError("Incidents bring their own times and incident numbers: leave both out.")
        _, points, day = dated_events(points if isinstance(points, Selection) else select(points))
    else:
        points, day = _checked(points, times)
    if incident is not None:
        points, day = _once_each(points, day, incident)
    if len(day) < 2:
        raise InputError(
            f"A Knox table needs two events with a place and a date, and there are {len(day)}.",
            "too_few_rows",
        )

    pairs = count_pairs(points, day, metres, lags.astype(np.int64), permutations, seed, thread_count(n_jobs))
    observed = pairs.both[..., 0]
    expected = np.outer(pairs.near, pairs.soon / (len(day) * (len(day) - 1) / 2))
    p = (pairs.both >= observed[..., np.newaxis]).mean(axis=2)
    axes = _labels(metres, "m", "distance"), _labels(lags, "days", "time")
    first, second, third = (pd.DataFrame(values, *axes) for values in (observed, expected, p))
    roots = np.sqrt(pairs.both)  # On this scale, bands with few pairs have tails like those with many.
    scores = (roots - roots.mean(axis=2, keepdims=True)) / roots.std(axis=2, keepdims=True).clip(0.5)
    return KnoxTable(first, second, third, len(day), pairs.both.shape[2] - 1, scores)


def family_p(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each true score, the share of the orders, along the last axis, whose greatest score reaches it."""
    return (scores.reshape(-1, scores.shape[-1]).max(axis=0) >= scores[..., :1] - 1e-9).mean(axis=-1)


def check_permutations(permutations: int, least: int) -> None:
    """Refuse a number of shuffles that is under `least` or over the limit."""
    if not isinstance(permutations, Integral) or not least <= permutations <= MAX_PERMUTATIONS:
        raise InputError(
            f"`permutations` must be from {least} to {MAX_PERMUTATIONS:,}, not {permutations!r}."
        )


def dated_events(selection: Selection) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.int64]]:
    """The rows that a Knox table counts, with their places in metres and their days as numbers."""
    incidents = selection.incidents
    incidents.require("A near-repeat (Knox) table", place=True, time="day")
    if selection.on_area_centres:
        raise InputError(
            "A near-repeat (Knox) table needs places, and these are the centres of areas.", "area_centres"
        )
    rows = np.flatnonzero(
        selection.used & selection.having("place") & incidents.dated & selection.events.is_event
    )
    day = incidents.table["time"].to_numpy()[rows].astype("datetime64[D]").view(np.int64)
    degrees = [incidents.table[axis].to_numpy()[rows] for axis in ("longitude", "latitude")]
    return rows, Projection.around(*degrees).to_metres(*degrees), day


def _checked(points: ArrayLike, times: ArrayLike | None) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    points = as_points(points)
    if np.shape(times) != (len(points),):  # type: ignore[arg-type]
        raise InputError(
            f"`times` must hold a date or a number of days for each of the {len(points)} points."
        )
    when = pd.Series(times).infer_objects()
    if not (np.abs(points) < 1e150).all() or when.isna().any():
        raise InputError(
            "`points` or `times` holds NaN or infinity. Leave out rows without a place or a date."
        )
    if pd.api.types.is_numeric_dtype(when):
        if not (when.abs() < 1e7).all():
            raise InputError(f"`times` holds {when.abs().max():g}, which is not a number of days.")
        return points, np.floor(when.to_numpy(np.float64)).astype(np.int64)
    try:
        when = when.dt.to_timestamp() if isinstance(when.dtype, pd.PeriodDtype) else when
        when = pd.to_datetime(when, format="ISO8601", cache=False).dt.tz_localize(None)
    except (TypeError, ValueError):
        raise InputError("`times` must be dates, such as 2024-03-09, or numbers of days.") from None
    day = when.to_numpy().astype("datetime64[D]")
    if when.nunique() > 1 and (when.to_numpy() == day.astype("datetime64[M]")).all():
        raise InputError(
            "A near-repeat (Knox) table needs the day of each event, and `times` gives only months."
        )
    return points, day.view(np.int64)


def _once_each(
    points: NDArray[np.float64], day: NDArray[np.int64], incident: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    if np.shape(incident) != day.shape:
        raise InputError(f"`incident` must have the shape {day.shape}, not {np.shape(incident)}.")
    earliest_first = np.lexsort((*points.T, day))
    number = pd.Series(pd.Series(incident).factorize()[0][earliest_first])
    rows = earliest_first[(number < 0) | ~number.duplicated()]
    return points[rows], day[rows]


def _ends(values: Sequence[float] | float, name: str) -> NDArray[np.float64]:
    ends = np.array(values, dtype=np.float64, ndmin=1)
    sized = ends.ndim == 1 and 0 < len(ends) <= MAX_BANDS
    if not (sized and ends[0] >= 0 and ends[-1] < np.inf and (np.diff(ends) > 0).all()):
        raise InputError(f"`{name}` must be 1 to {MAX_BANDS} rising numbers from 0 up, not {values!r}.")
    return ends


def _labels(ends: NDArray[np.float64], unit: str, name: str) -> pd.Index:
    labels = [f"[0, {ends[0]:g}] {unit}", *(f"({low:g}, {high:g}] {unit}" for low, high in pairwise(ends))]
    return pd.Index(labels, name=name)
