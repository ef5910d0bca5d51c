"""The table of incidents that every job starts from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcrime.errors import InputError
from fastcrime.io.coverage import Coverage
from fastcrime.io.date_arguments import DateLike, days_named
from fastcrime.io.quality import FileRead, Quality
from fastcrime.io.values import value_key

Precision = Literal["month", "day", "minute"]

PRECISIONS: tuple[Precision, ...] = ("month", "day", "minute")
LABELS = ("type", "address", "premise")
OUR_COLUMNS = ("time", "longitude", "latitude", *LABELS, "count")
NO_CLOCK = "no_clock"  # The column that holds `Incidents.clockless` in a saved file.


@dataclass(frozen=True, eq=False, repr=False)
class Incidents:
    """Incidents as one clean table, with an account of how it was read.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each row of the source. `time` is local wall-clock time (NaT if unknown); `longitude`
        and `latitude` are WGS84 degrees (NaN if unknown). Then come `type`, `address` and `premise`
        (categoricals) and `count` where the source has them, then its other columns.
    quality : Quality
        What was read, set aside and assumed.
    precision : {"month", "day", "minute"} or None
        How exact `time` is. Months are held as their first day. None if no row has a time.
    coverage : Coverage
        The period that the source covers. Only `between` narrows it.
    no_clock : ndarray of int, or None
        The index labels of the rows that stand at 00:00 because their time of day is blank. See `timed`.

    Examples
    --------
    >>> table = pd.DataFrame({"time": ["2024-01-05", "2024-03-09"], "type": ["Theft", "Arson"]})
    >>> incidents = Incidents.from_table(table)
    >>> len(incidents.of_type("theft")), incidents.precision
    (1, 'day')
    >>> [str(month) for month in incidents.covered_months()]
    ['2024-01', '2024-03']
    """

    table: pd.DataFrame
    quality: Quality
    precision: Precision | None
    coverage: Coverage
    no_clock: np.ndarray | None = None

    @classmethod
    def from_table(
        cls, table: pd.DataFrame, *, precision: Precision | None = None, quality: Quality | None = None
    ) -> "Incidents":
        """Wrap a frame that already has our column names, local times and degrees.

        Nothing is recognised or repaired: `read_incidents` does that. Without `precision`, times that
        are all midnight count as days, and any others as minutes.
        """
        table = table.reset_index(drop=True)
        time = table.get("time", pd.Series(pd.NaT, index=table.index))
        table["time"] = pd.to_datetime(time, cache=False).dt.as_unit("us")
        for name in ("longitude", "latitude"):
            table[name] = table[name].astype(np.float64) if name in table else np.nan
        for name in LABELS:
            if name in table:  # astype would leave a categorical with read-only codes
                table[name] = pd.Categorical(table[name])
        ours = [name for name in OUR_COLUMNS if name in table]
        table = table[ours + [name for name in table if name not in ours]]
        known = table["time"].dropna()
        if known.empty:
            precision = None
        elif precision is None:
            precision = "day" if known.dt.normalize().equals(known) else "minute"
        quality = quality or Quality(files=(FileRead("data frame", len(table)),))
        return cls(table, quality, precision, Coverage.of(known, whole_months=precision == "month"))

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        period = f", {self.first_day:%Y-%m-%d} to {self.last_day:%Y-%m-%d}" if self.coverage.months else ""
        return f"<Incidents: {len(self):,} rows, {self.located.sum():,} located{period}>"

    @property
    def located(self) -> np.ndarray:
        """Which rows have a place."""
        return (self.table["longitude"].notna() & self.table["latitude"].notna()).to_numpy(copy=True)

    @property
    def dated(self) -> np.ndarray:
        """Which rows have a time, of whatever precision."""
        return self.table["time"].notna().to_numpy(copy=True)

    @property
    def clockless(self) -> np.ndarray:
        """Which rows stand at 00:00 because their time of day is blank."""
        return np.zeros(len(self), bool) if self.no_clock is None else self.table.index.isin(self.no_clock)

    @property
    def timed(self) -> np.ndarray:
        """Which rows have a time of day: not a blank one, nor one that the publisher has hidden."""
        timed = self.dated & (self.precision == "minute")
        if self.no_clock is not None:  # A time that was filled in since counts.
            timed &= ~self.clockless | (self.table["time"] != self.table["time"].dt.normalize()).to_numpy()
        if self.quality.hidden_hour_types and "type" in self.table:
            timed &= ~self.table["type"].isin(self.quality.hidden_hour_types).to_numpy()
        return timed

    @property
    def weights(self) -> np.ndarray:
        """The number of offences that each row stands for, as int64."""
        if "count" in self.table:
            return self.table["count"].to_numpy(np.int64, copy=True)
        return np.ones(len(self), np.int64)

    @property
    def first_day(self) -> pd.Timestamp | None:
        """The first day that the source covers."""
        return self.coverage.first_day

    @property
    def last_day(self) -> pd.Timestamp | None:
        """The last day that the source covers: the end of the month, where it gives only months."""
        return self.coverage.last_day

    def covered_months(self) -> pd.PeriodIndex:
        """The months that the source covers. Any other month is missing, not free of crime.

        A month with under a twentieth of the usual rows holds strays, and does not count.
        """
        return pd.PeriodIndex(self.coverage.months, freq="M")

    def subset(self, mask: ArrayLike) -> "Incidents":
        """The rows that a boolean mask, or an array of row numbers, picks; numbered afresh."""
        rows = np.asarray(mask)
        no_clock = None if self.no_clock is None else np.flatnonzero(self.clockless[rows])
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True), no_clock=no_clock)

    def between(self, since: DateLike | None = None, until: DateLike | None = None) -> "Incidents":
        """The rows from `since` to `until`, both included: "2024", "2024-03", "2024-03-09" or a date."""
        if since is None and until is None:
            return self
        self.require("Limiting the dates", time="month")
        first = None if since is None else pd.Timestamp(days_named(since, "since")[0])
        last = None if until is None else pd.Period(days_named(until, "until")[1], "D").end_time
        if first is not None and last is not None and first > last:
            raise InputError(f"--since {first:%Y-%m-%d} is later than --until {last:%Y-%m-%d}.")
        if first is not None and self.precision == "month":
            first = first.replace(day=1)
        time = self.table["time"]
        mask = time.between(time.min() if first is None else first, time.max() if last is None else last)
        if not mask.any():
            raise InputError(
                "No incident lies within --since and --until: "
                f"the data runs from {time.min():%Y-%m-%d} to {time.max():%Y-%m-%d}."
            )
        if last is not None and self.precision == "month":
            last = last.to_period("M").end_time
        coverage = self.coverage.within(first, None if last is None else last.normalize())
        return replace(self.subset(mask), coverage=coverage)

    def of_type(self, names: str | Iterable[str] | None) -> "Incidents":
        """The rows of these types, whatever their letter case. With no names, all rows."""
        wanted = [names] if isinstance(names, str) else list(names or ())
        if not wanted:
            return self
        self.require("Choosing a type", type=True)
        known = self.table["type"].value_counts().loc[lambda rows: rows > 0].index
        folded = [value_key(name) for name in known]
        for name in wanted:
            if value_key(name) not in folded:
                raise InputError(_unknown_type(name, dict(zip(folded, known, strict=True))))
        chosen = known[np.isin(folded, [value_key(name) for name in wanted])]
        return self.subset(self.table["type"].isin(chosen))

    def require(
        self, job: str, *, place: bool = False, time: Precision | None = None, type: bool = False
    ) -> None:
        """Raise an InputError that says what `job` needs and these incidents lack."""
        lacking = []
        if place and not self.located.any():
            lacking.append(
                "coordinates, and no row has any. If the file has them, name them with "
                "--column longitude=NAME --column latitude=NAME."
            )
        if time and (self.precision is None or not self.dated.any()):
            lacking.append("dates, and no row has one. If the file has them, use --column time=NAME.")
        elif time and self.precision and PRECISIONS.index(self.precision) < PRECISIONS.index(time):
            needed = "the time of day" if time == "minute" else "the day"
            lacking.append(f"{needed} of each incident, and this source gives only the {self.precision}.")
        if type and ("type" not in self.table or self.table["type"].isna().all()):
            lacking.append("crime types, and no row has one. If the file has them, use --column type=NAME.")
        if lacking:
            raise InputError(f"{job} needs " + " It also needs ".join(lacking))


def _unknown_type(name: str, known: dict[str, object]) -> str:
    near = [key for key in known if value_key(name) in key] or get_close_matches(value_key(name), known, 5)
    listed = ", ".join(repr(known[key]) for key in (near or list(known))[:8])
    return f"No incident has the type {name!r}. The {'nearest' if near else 'commonest'} types are {listed}."
