"""What is known on a given day. A model sees nothing else, so it cannot look ahead."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime.forecast.area import StudyArea
from fastcrime.model_selection import Unit, Window, rolling_windows

Days = NDArray[np.datetime64]

DAY = np.timedelta64(1, "D")
# Classes of the days since an address's last incident: a week, a month, four months, and never.
QUIET_DAYS = (7, 30, 120, 1_000_000)


def tally(table: pd.DataFrame, area: StudyArea, points: Floats | None = None) -> pd.DataFrame:
    """Reduce rows of ``Incidents.table`` to what a forecast counts. This step learns nothing.

    The tallies of any parts of a table can be concatenated, in any order, and rows that agree in all but
    ``count`` can be added up.

    Parameters
    ----------
    table : pandas.DataFrame
    area : StudyArea
    points : ndarray of shape (n, 2), optional
        The rows' places in the area's metres, if they are already projected. NaN leaves a row out.

    Returns
    -------
    pandas.DataFrame
        ``day``, ``cell``, ``x``, ``y``, ``count``, and ``type`` and ``premise`` if the table has them, for
        the dated rows in the area.

    Examples
    --------
    >>> import shapely
    >>> from fastcrime.datasets import synthetic_city
    >>> area = StudyArea.within(shapely.box(-35.1, 39.9, -34.9, 40.1), cell_m=500)
    >>> int(tally(synthetic_city(100).table, area)["count"].sum())
    100
    """
    if points is None:
        points = area.projection.to_metres(table["longitude"], table["latitude"])
    rows = table.filter(["type", "premise"]).assign(
        day=table["time"].to_numpy().astype("datetime64[D]"),
        cell=area.cell_of(points),
        x=points[:, 0],
        y=points[:, 1],
        count=table.get("count", 1),
    )
    return rows[rows["day"].notna() & (rows["cell"] >= 0) & (rows["count"] > 0)]


@dataclass(frozen=True, eq=False)
class Events:
    """Incidents in the study area, in order of day.

    Attributes
    ----------
    day : ndarray of datetime64[D]
        The first of the month, where only months are known.
    cell : ndarray of int
    points : ndarray of shape (n, 2)
        Metres.
    count : ndarray of float
    marks : ndarray of int, shape (n, 3)
        Codes for the type, the premise and how long the address had been quiet.
    repeat : ndarray of bool
        Whether the address had an incident of the forecast types on an earlier day.
    """

    day: Days
    cell: NDArray[np.int32]
    points: Floats
    count: Floats
    marks: NDArray[np.int32]
    repeat: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.day)

    def __getitem__(self, rows: Any) -> "Events":
        return Events(*(getattr(self, field.name)[rows] for field in fields(self)))

    def between(self, start: np.datetime64 | None, stop: np.datetime64 | None) -> "Events":
        """Those from `start` up to, but not including, `stop`."""
        return self[slice(*(None if day is None else self.day.searchsorted(day) for day in (start, stop)))]


@dataclass(frozen=True, eq=False)
class History:
    """All that is known before the day `stop`.

    Attributes
    ----------
    area : StudyArea
    events : Events
        The incidents of the types being forecast.
    others : Events
        Those of all other types.
    covered : ndarray of datetime64[D]
        The days for which the source has data. Any other day is unknown, not free of crime.
    stop : datetime64
    length : int
        How long a window is, in units.
    unit : {"day", "month"}
    posts, weather, places : pandas.DataFrame or None
        As `read_posts` and `read_places` give them, and ``Weather.days``.
    """

    area: StudyArea
    events: Events
    others: Events
    covered: Days
    stop: np.datetime64
    length: int
    unit: Unit
    posts: pd.DataFrame | None = None
    weather: pd.DataFrame | None = None
    places: pd.DataFrame | None = None

    @classmethod
    def of(
        cls,
        counts: pd.DataFrame,
        area: StudyArea,
        covered: Days,
        *,
        types: Collection[Any] = (),
        length: int = 28,
        unit: Unit = "day",
    ) -> "History":
        """Build it from a `tally`, for these `types` (by default all), spelled as in the tally."""
        day = counts["day"].to_numpy().astype("datetime64[D]")
        rows = np.flatnonzero(np.isin(day.view(np.int64), covered.view(np.int64)))
        rows = rows[np.argsort(day.view(np.int64)[rows], kind="stable")]
        counts, day = counts.iloc[rows], day[rows]
        points = np.ascontiguousarray(counts[["x", "y"]], dtype=np.float64)
        chosen = counts["type"].isin(types).to_numpy() if types else np.ones(len(counts), bool)
        address = pd.factorize(points.view(np.complex128)[:, 0])[0]
        marks = np.zeros((len(counts), 3), np.int32)
        for column, name in enumerate(("type", "premise")):
            if name in counts:
                marks[:, column] = pd.factorize(counts[name], use_na_sentinel=False)[0]
        marks[:, 2] = np.digitize(_quiet_days(address, day), QUIET_DAYS)
        first = np.full(len(counts), np.iinfo(np.int64).max)
        np.minimum.at(first, address[chosen], day.view(np.int64)[chosen])
        repeat = first[address] < day.view(np.int64)
        every = day, counts["cell"].to_numpy(), points, counts["count"].to_numpy(float), marks, repeat
        events, others = (
            Events(*(part.compress(kept, axis=0) for part in every)) for kept in (chosen, ~chosen)
        )
        return cls(area, events, others, covered, covered[-1] + DAY, length, unit)

    def before(self, day: np.datetime64) -> "History":
        """What was known when `day` began."""
        posts, weather = self.posts, self.weather
        return replace(
            self,
            events=self.events.between(None, day),
            others=self.others.between(None, day),
            covered=self.covered[self.covered < day],
            stop=min(day, self.stop),
            posts=None if posts is None else posts[posts["time"] < day],
            weather=None if weather is None else weather[weather.index < day],
        )

    def counts(self, start: np.datetime64 | None = None, stop: np.datetime64 | None = None) -> Floats:
        """The incidents in each cell, from `start` up to but not including `stop`."""
        events = self.events.between(start, stop)
        return np.bincount(events.cell, events.count, len(self.area)).astype(np.float64)

    def latest(self, days: int | None) -> Days:
        """The last `days` covered days (None: all), widened to whole months where only months are known."""
        first = self.covered[0 if days is None else -min(days, len(self.covered))]
        return self.covered[
            self.covered >= (first.astype("datetime64[M]") if self.unit == "month" else first)
        ]

    def windows(self) -> list[Window]:
        """The wholly covered windows that lead up to `stop`, earliest first."""
        return covered_windows(self.covered, self.length, self.unit, self.stop)


def covered_windows(covered: Days, length: int, unit: Unit, anchor: Any) -> list[Window]:
    """The rolling windows that have no day missing."""
    windows = rolling_windows(covered[0], covered[-1], length, unit=unit, anchor=anchor)
    return [w for w in windows if covered.searchsorted(w.stop) - covered.searchsorted(w.start) == w.days]


def _quiet_days(address: NDArray[np.intp], day: Days) -> NDArray[np.int64]:
    """The days since each address's last incident on an earlier day, so the order of rows does not count."""
    order = np.argsort(address.astype(np.int64) * len(day) + np.arange(len(day)))
    # Addresses are set so far apart on one line that the first gap of each lands in the last class.
    moment = address[order] * (4 * QUIET_DAYS[-1]) + day.view(np.int64)[order]
    gaps = np.diff(moment, prepend=-4 * QUIET_DAYS[-1])
    quiet = np.empty(len(day), np.int64)
    quiet[order] = gaps[gaps > 0][np.cumsum(gaps > 0) - 1]
    return quiet
