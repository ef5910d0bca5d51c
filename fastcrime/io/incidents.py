"""The table of incidents that every job starts from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcrime.errors import InputError
from fastcrime.io.arguments import DateLike, days_named
from fastcrime.io.coverage import Coverage
from fastcrime.io.matching import values_matching
from fastcrime.io.quality import FileRead, Quality

Precision = Literal["month", "day", "minute"]

PRECISIONS: tuple[Precision, ...] = ("month", "day", "minute")
LABELS = ("type", "address", "premise")
MARKS = NO_CLOCK, SUPERSEDED = "no_clock", "superseded"
OUR_COLUMNS = ("time", "longitude", "latitude", *LABELS, "count")
LATER_TIMES = ("time_end", "reported")


@dataclass(frozen=True, eq=False, repr=False)
class Incidents:
    """Incidents as one clean table, with an account of how it was read.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each row of the source. `time` is local wall-clock time (NaT if unknown); `longitude`
        and `latitude` are WGS84 degrees (NaN if unknown). Then come `type`, `address` and `premise`
        (categoricals), `count`, `time_end` (the latest time at which it can have happened) and `reported`
        where the source has them, then its other columns. Two last columns are there only if needed:
        `no_clock` is 1 for rows that stand at 00:00 because their time of day is blank, and `superseded`
        for earlier copies of a record. A pandas frame keeps its index.
    quality : Quality
        What was read, set aside and assumed.
    precision : {"month", "day", "minute"} or None
        How exact `time` is. Months are held as their first day. None if no row has a time.
    coverage : Coverage
        The period that the source covers. Only `between` narrows it.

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

    @classmethod
    def from_table(
        cls, table: pd.DataFrame, *, precision: Precision | None = None, quality: Quality | None = None
    ) -> "Incidents":
        """Wrap a frame that already has our column names, local times and degrees.

        Nothing is recognised or repaired: `read_incidents` does that. Without `precision`, times that
        are all midnight count as days, and any others as minutes.
        """
        table = table.copy(deep=False)
        time = table.get("time", pd.Series(pd.NaT, index=table.index))
        table["time"] = pd.to_datetime(time, cache=False).dt.as_unit("us")
        for name in ("longitude", "latitude"):
            table[name] = table[name].astype(np.float64) if name in table else np.nan
        for name in LABELS:
            if name in table:  # astype would leave a categorical with read-only codes
                table[name] = pd.Categorical(table[name])
        ours = [name for name in (*OUR_COLUMNS, *LATER_TIMES) if name in table]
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
        return self._marked(NO_CLOCK)

    @property
    def no_clock(self) -> np.ndarray | None:
        """The index labels of the `clockless` rows, or None if the source has none."""
        return self.table.index[self.clockless].to_numpy() if NO_CLOCK in self.table else None

    @property
    def superseded(self) -> np.ndarray:
        """Which rows are earlier copies of a record that the source has again."""
        return self._marked(SUPERSEDED)

    def _marked(self, mark: str) -> np.ndarray:
        return (self.table[mark] == 1).to_numpy(bool) if mark in self.table else np.zeros(len(self), bool)

    @property
    def timed(self) -> np.ndarray:
        """Which rows have a time of day: not a blank one, nor one that the publisher has hidden."""
        timed = self.dated & (self.precision == "minute")
        if NO_CLOCK in self.table:  # A time that was filled in since counts.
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
        """The rows that a boolean mask, or an array of row numbers, picks; numbered afresh.

        A boolean Series is aligned with the table by its index, as pandas does.
        """
        if isinstance(mask, pd.Series) and pd.api.types.is_bool_dtype(mask):
            try:
                rows = self.table.loc[mask]
            except (pd.errors.IndexingError, ValueError):
                raise InputError("The index of `mask` does not match that of the table.") from None
        else:
            rows = self.table.iloc[np.asarray(mask)]
        return replace(self, table=rows.reset_index(drop=True))

    def renumbered(self) -> "Incidents":
        """The same rows, with an index that counts from 0."""
        return replace(self, table=self.table.reset_index(drop=True))

    def within(self, since: DateLike | None = None, until: DateLike | None = None) -> np.ndarray:
        """Which rows `between` keeps."""
        first, last = self._limits(since, until)
        time, rows = self.table["time"], np.ones(len(self), bool)
        if first is not None:
            rows &= (time >= first).to_numpy()
        if last is not None:
            rows &= (time < last + pd.Timedelta(days=1)).to_numpy()
        return rows

    def between(self, since: DateLike | None = None, until: DateLike | None = None) -> "Incidents":
        """The rows from `since` to `until`, both included: "2024", "2024-03", "2024-03-09" or a date."""
        if since is None and until is None:
            return self
        self.require("Limiting the dates", time="month")
        if not (rows := self.within(since, until)).any():
            span = "{:%Y-%m-%d} to {:%Y-%m-%d}".format(*self.table["time"].agg(["min", "max"]))
            raise InputError(
                f"No incident lies within `since` and `until`: the data runs from {span}.", "no_rows"
            )
        return replace(self.subset(rows), coverage=self.coverage.within(*self._limits(since, until)))

    def _limits(self, since: DateLike | None, until: DateLike | None) -> list[pd.Timestamp | None]:
        """The first and last day, widened to whole months where only months are known."""
        first = None if since is None else days_named(since, "since")[0]
        last = None if until is None else days_named(until, "until")[1]
        if first and last and first > last:
            raise InputError(f"`since={first}` is later than `until={last}`.")
        unit = "M" if self.precision == "month" else "D"
        return [
            first and pd.Period(first, unit).start_time,
            last and pd.Period(last, unit).end_time.normalize(),
        ]

    def matching(self, names: str | Iterable[str] | None) -> tuple[tuple[str, ...], np.ndarray]:
        """These types as the source spells them, and which rows `of_type` keeps."""
        wanted = [names] if isinstance(names, str) else list(names or ())
        if not wanted:
            return (), np.ones(len(self), bool)
        self.require("Choosing a type", type=True)
        rows = (
            self.table["type"].isin(values_matching(self.table["type"], wanted, "type", "types")).to_numpy()
        )
        return tuple(self.table["type"][rows].unique()), rows

    def of_type(self, names: str | Iterable[str] | None) -> "Incidents":
        """The rows of these types, whatever their letter case; `*` stands for any text. With no names, all rows."""
        names, rows = self.matching(names)
        return self.subset(rows) if names else self

    def require(
        self, job: str, *, place: bool = False, time: Precision | None = None, type: bool = False
    ) -> None:
        """Raise an InputError that says what `job` needs and these incidents lack."""
        lacking = []
        if place and not self.located.any():
            lacking.append(
                "coordinates, and no row has any. If the file has them, name them with "
                "`columns={'longitude': NAME, 'latitude': NAME}`."
            )
        if time and (self.precision is None or not self.dated.any()):
            lacking.append("dates, and no row has one. If the file has them, use `columns={'time': NAME}`.")
        elif time and self.precision and PRECISIONS.index(self.precision) < PRECISIONS.index(time):
            needed = "the time of day" if time == "minute" else "the day"
            lacking.append(f"{needed} of each incident, and this source gives only the {self.precision}.")
        if type and ("type" not in self.table or self.table["type"].isna().all()):
            lacking.append(
                "crime types, and no row has one. If the file has them, use `columns={'type': NAME}`."
            )
        if lacking:
            raise InputError(f"{job} needs " + " It also needs ".join(lacking), "missing_column")
