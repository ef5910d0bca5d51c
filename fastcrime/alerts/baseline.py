"""The events that are scanned: of which types, on which days, and with which others each may swap dates."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Integers, Mask
from fastcrime.errors import InputError, Note
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.messages.wording import counted, days_in_words, listed
from fastcrime.selection import Selection
from fastcrime.selection.calendar import Period
from fastcrime.selection.knox import LEAST_EVENTS_A_TYPE, MOST_TYPES
from fastcrime.selection.period_counts import reports_known_by
from fastcrime.selection.periods import RECENT_DAYS
from fastcrime.selection.places import LEAST_INCIDENTS, on_one_point
from fastcrime.selection.recording import SURE_ROWS

BASELINE_DAYS, MOST_BASELINE_DAYS = 365, 3_660  # A year holds every season.
LEAST_DAYS, LEAST_MONTHS = 21, 2  # With under three of each weekday, no cluster on one day can be rare.
RECENT_MONTHS = 3  # A convention, for sources that give only months.
BACKTEST_DAYS = 26 * 7  # Half a year, as for the hotspots.
_MOST_EVENTS = 20_000_000  # That a `count` column may add up to: 7 times ten years of Chicago.
_MONTH_DAYS = 365.25 / 12


@dataclass(frozen=True, eq=False)
class Events:
    """The events of one type, or of all that were chosen. Arrays have an item for each.

    Attributes
    ----------
    name : str
    rows : ndarray of int
        Among the selection's incidents.
    points : ndarray of shape (n, 2)
        In metres.
    ages, reported_ages : ndarray of int
        The days, or months, before the last one at which it happened, and at which that became known.
    strata : ndarray of int
        Events swap dates only with those of their own stratum.
    """

    name: str
    rows: Integers
    points: NDArray[np.float64]
    ages: Integers
    reported_ages: Integers
    strata: Integers

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, kept: Mask) -> "Events":
        """Only these."""
        arrays = self.rows, self.points, self.ages, self.reported_ages, self.strata
        return Events(self.name, *(array.compress(kept, axis=0) for array in arrays))

    def known_at(self, age: int, span: int) -> "Events":
        """Those of the `span` periods up to this `age` that had been reported by then."""
        return self.where((self.reported_ages >= age) & (self.ages < age + span))


@dataclass(frozen=True, eq=False)
class Baseline:
    """The periods that are scanned, and their events.

    Attributes
    ----------
    selection : Selection
        It uses the rows of `types`.
    last_day : pandas.Timestamp
    unit : {"day", "month"}
    span, longest : int
        The periods in the baseline, and in the longest cluster.
    types : tuple of Events
    history : tuple of Events
        The same, with half a year more for the backtest.
    notes : tuple of Note
    """

    selection: Selection
    last_day: pd.Timestamp
    unit: str
    span: int
    longest: int
    types: tuple[Events, ...]
    history: tuple[Events, ...]
    notes: tuple[Note, ...]

    def first_day(self, length: int) -> pd.Timestamp:
        """The start of the last `length` periods."""
        return (self.last_day.to_period(self.unit[0].upper()) - (int(length) - 1)).start_time


def find_baseline(selection: Selection, baseline_days: int) -> Baseline:
    """Take the last `baseline_days` that can be counted by place."""
    if not isinstance(baseline_days, Integral) or not LEAST_DAYS <= baseline_days <= MOST_BASELINE_DAYS:
        raise InputError(
            f"`baseline_days` must be from {LEAST_DAYS} to {MOST_BASELINE_DAYS:,}, not {baseline_days!r}."
        )
    incidents, job = selection.incidents, "Scanning for alerts"
    incidents.require(job, place=True, time="month")
    points = selection.require_exact_places(job).points
    if fault := on_one_point(incidents, incidents.located):
        raise InputError(f"{job} needs the places of incidents. {fault}", "one_point")
    unit, days = "month" if incidents.precision == "month" else "day", selection.mappable_days
    wanted = round(baseline_days / _MONTH_DAYS) if unit == "month" else baseline_days
    span = _span(days, wanted, unit)
    time = incidents.table["time"]
    ages = _ages(time, days[-1], unit)
    dated = reports_known_by(incidents) is not None
    reported = _ages(incidents.table["reported"].fillna(time), days[-1], unit) if dated else ages
    # Rows that were entered after the last day are known today.
    reported = np.minimum(reported.clip(0), ages)

    selection = selection.needing("count", "day", "place").without(not_mappable=~Period(days).holds(time))
    rows, kinds, names = _by_type(selection, selection.used & (ages < wanted + BACKTEST_DAYS), ages < span)
    strata = _strata(
        selection, rows, days[_ages(days, days[-1], unit) < span], ages[rows] % 7 * (unit == "day")
    )
    every = Events("", rows, points[rows], ages[rows], reported[rows], strata)
    history = tuple(replace(every.where(kinds == kind), name=name) for kind, name in names.items())
    types = tuple(events.known_at(0, span) for events in history)
    selection = _accounted(selection.without(before_baseline=ages >= span), types)
    longest, notes = _longest(selection, days[-1], unit, span)
    notes += _on_days(selection, span, unit) + _on_types(selection, ages < span, types)
    return Baseline(selection, days[-1], unit, span, longest, types, history, tuple(notes))


def _ages(times: pd.Series | pd.DatetimeIndex, last_day: pd.Timestamp, unit: str) -> Integers:
    period = f"datetime64[{unit[0].upper()}]"
    return (last_day.to_datetime64().astype(period) - np.asarray(times).astype(period)).view(np.int64)


def _span(days: pd.DatetimeIndex, wanted: int, unit: str) -> int:
    """The periods from the first usable one among the `wanted` to the last."""
    ages = np.unique(_ages(days, days[-1], unit)) if len(days) else np.zeros(0, np.int64)
    ages, least = ages[ages < wanted], LEAST_MONTHS if unit == "month" else LEAST_DAYS
    if len(ages) < least:
        raise InputError(
            f"Scanning for alerts compares the latest {unit}s with earlier ones, so it needs {least} whole {unit}s "
            f"with coordinates, and there {'is' if len(ages) == 1 else 'are'} {len(ages)}. A year of data is best.",
            "too_little_history",
        )
    return int(ages[-1]) + 1


def _by_type(
    selection: Selection, usable: Mask, in_baseline: Mask
) -> tuple[Integers, Integers, dict[int, str]]:
    """A row for each event, the code of its type, and the names of the codes to scan."""
    table, events = selection.incidents.table, selection.events
    if "type" in table and not selection.types:
        rows = np.flatnonzero(usable & selection.having("type"))
        codes = table["type"].cat.codes.to_numpy().astype(np.int64)
        rows = _once_each(selection, rows, codes[rows], events.evidence_by_type[rows])
        sizes = np.bincount(codes[rows[in_baseline[rows]]])
        common = [
            k for k in np.argsort(-sizes, kind="stable")[:MOST_TYPES] if sizes[k] >= LEAST_EVENTS_A_TYPE
        ]
        if common:
            return rows, codes[rows], {kind: str(table["type"].cat.categories[kind]) for kind in common}
    rows = np.flatnonzero(usable)
    rows = _once_each(selection, rows, np.zeros(len(rows), np.int64), events.evidence[rows])
    if (found := int(in_baseline[rows].sum())) < LEAST_INCIDENTS:
        raise InputError(
            f"Scanning for alerts needs at least {LEAST_INCIDENTS} incidents with a usable place and date in its "
            f"baseline, and there are {found:,}. Take more types, a larger area or more `baseline_days`.",
            "too_few_rows",
        )
    return rows, np.zeros(len(rows), np.int64), {0: ", ".join(map(str, selection.types)) or "All incidents"}


def _once_each(selection: Selection, rows: Integers, kinds: Integers, evidence: Integers) -> Integers:
    """The rows, once for each piece of evidence.

    Reports of one type at one point and recorded time are one: a raid on ten storage units, each with its own
    number, is no cluster. That rule is not for month-only data, nor for rows that give a count of incidents.
    """
    if selection.events.aggregated:
        if evidence.sum() > _MOST_EVENTS:
            raise InputError(
                f"The counts add up to {evidence.sum():,}, and the limit is {_MOST_EVENTS:,}.",
                "over_limit",
                "columns",
            )
        return rows.repeat(evidence)
    rows, kinds = rows[evidence > 0], kinds[evidence > 0]
    if selection.incidents.precision == "month":
        return rows
    keys = selection.incidents.table[["time", "longitude", "latitude"]].iloc[rows].assign(kind=kinds)
    return rows[~keys.duplicated().to_numpy()]


def _strata(selection: Selection, rows: Integers, days: pd.DatetimeIndex, weekdays: Integers) -> Integers:
    """Weekdays, apart for each agency that lacks some of the `days`: one that has just joined is no cluster."""
    table, column = selection.incidents.table, selection.incidents.quality.agency_column
    if column not in table:
        return weekdays
    partial = {name for name, own in selection.calendar.agencies.items() if not days.isin(own.recorded).all()}
    # The calendar judges only the agencies that are large over the whole source, which a new one is not.
    spans = table["time"].groupby(table[column], observed=True).agg(["min", "max", "count"])
    before, own = (spans["min"] - days[0]).dt.days, (spans["max"] - spans["min"]).dt.days + 1
    late = (spans["count"] >= LEAST_EVENTS) & (before * spans["count"] / own >= SURE_ROWS)
    names = pd.Index(sorted(partial.union(spans.index[late]), key=str))
    return weekdays + 7 * (1 + names.get_indexer(table[column].iloc[rows]))


def _accounted(selection: Selection, types: tuple[Events, ...]) -> Selection:
    """The selection, with a reason for each further row that is not scanned."""
    scanned = np.zeros(len(selection.incidents), bool)
    scanned[np.concatenate([events.rows for events in types])] = True
    kind = selection.incidents.table.get("type")
    rare = np.zeros_like(scanned) if kind is None else ~kind.isin(kind[scanned].unique()).to_numpy()
    return selection.without(rare_type=rare & ~scanned, counted_once=~scanned)


def _longest(selection: Selection, last_day: pd.Timestamp, unit: str, span: int) -> tuple[int, list[Note]]:
    """The periods of the longest cluster: those of `last`, and never over half of the baseline."""
    if selection.period is None:
        wanted = RECENT_MONTHS if unit == "month" else RECENT_DAYS
    else:
        ends = _ages(selection.period.days[[0, -1]], last_day, unit)
        wanted = int(ends[0] - ends[1]) + 1
    if wanted <= span // 2:
        return wanted, []
    text = (
        f"Clusters are sought over at most {counted(span // 2, unit)}, not {wanted:,}, since they may take up only "
        f"half of the baseline, which has {counted(span, unit)}."
    )
    return span // 2, [Note(text, "short_baseline", "baseline_days")]


def _on_days(selection: Selection, span: int, unit: str) -> list[Note]:
    """A sentence on the whole days of the baseline, or after it, that cannot be counted by place."""
    lost = selection.calendar.whole.difference(selection.mappable_days)
    if not (named := days_in_words(lost[_ages(lost, selection.mappable_days[-1], unit) < span])):
        return []
    text = f"These days were not scanned, as many rows lack coordinates or an agency has no data: {named}."
    return [Note(text, "not_mappable")]


def _on_types(selection: Selection, in_baseline: Mask, types: tuple[Events, ...]) -> list[Note]:
    """Sentences on the types that are not scanned, and on those that are mostly without a place."""
    if "type" not in (table := selection.incidents.table):
        return []
    dated = selection.chosen & selection.having("count", "day") & in_baseline
    rows, hidden = table["type"][dated].value_counts(), selection.unplaced_types(dated).index
    scanned = table["type"].iloc[np.concatenate([events.rows for events in types])].unique()
    notes = []
    if len(rare := rows.index[rows > 0].difference([*scanned, *hidden], sort=False)):
        text = f"Less common types were not scanned: {listed([*map(str, rare)], 4)}. Choose one with `types`."
        notes.append(Note(text, "rare_type"))
    if len(hidden):
        text = f"Most rows of {listed([*map(str, hidden)])} have no usable place, so the alerts say little about them."
        notes.append(Note(text, "hidden_place"))
    return notes
