"""The rows of a source that a job uses, and the reason for each that it does not."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime import geo
from fastcrime._engine.arrays import Mask
from fastcrime.errors import InputError, Note
from fastcrime.io import Incidents
from fastcrime.io.disclosure import without_units
from fastcrime.messages.notes import has_code
from fastcrime.messages.wording import day_name, from_to, listed
from fastcrime.selection import recording
from fastcrime.selection.calendar import Period, RecordingCalendar, daily_counts
from fastcrime.selection.events import EventCounts
from fastcrime.selection.filter_notes import notes_on_filters
from fastcrime.selection.filters import Criteria
from fastcrime.selection.places import LEAST_INCIDENTS

Need = Literal["count", "event", "type", "day", "place"]
Data: TypeAlias = "str | os.PathLike[str] | Sequence[Any] | pd.DataFrame | Incidents | Selection"

# Each reason code, in the order in which it is given: what such a row lacks (None: no job uses it), and its words.
REASONS: dict[str, tuple[Need | None, str]] = {
    "other_type": (None, "of other types"),
    "outside_boundary": (None, "as not known to be inside the boundary"),
    "other_value": (None, "by the filter on a column"),
    "other_weekday": (None, "as not on the chosen weekdays"),
    "other_hour": (None, "as not known to be in the chosen hours"),
    "zero_count": ("count", "with a count of 0"),
    "superseded": ("count", "as earlier copies of a record"),
    "same_incident": ("event", "as further rows of an incident that is counted once"),
    "no_type": ("type", "without a type"),
    "no_date": ("day", "without a date"),
    "missing_day": ("day", "as dated outside the days that the files cover"),
    "still_filling": ("day", "on days that are still filling"),
    "no_place": ("place", "without coordinates"),
    "placeholder": ("place", "on a placeholder for an unknown place"),
    "stray": ("place", "far from all the rest"),
}
# The rows that a user asked to leave out, whatever their type.
UNMATCHED = ("outside_boundary", "other_value", "other_weekday", "other_hour")


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """What `select` found. Arrays have an item for each row of `incidents`.

    A row that lacks something is set aside only by the jobs that need it: a row without a place is in
    every total, and on no map.

    Attributes
    ----------
    incidents : Incidents
        The rows of every type from `since` to `until`, numbered from 0.
    index : pandas.Index
        Their labels in the table that was given.
    types : tuple of str
        As the source spells them; empty if none was chosen.
    boundary : shapely geometry or None
        In degrees.
    calendar : RecordingCalendar
    events : EventCounts
    placement : fastcrime.geo.Placement or None
        The rows in metres. None if no row has coordinates.
    faults : mapping of str to ndarray of bool
        For each reason code, the rows that it applies to. These are the same in every job.
    set_aside : mapping of str to ndarray of bool
        The faults that count for this job, and then its own reasons.
    warnings : tuple of Note
        What could mislead: faulty files, and likely placeholders.
    keep_placeholders : bool
    criteria : Criteria
        `last`, `hours`, `weekdays` and `where`, as they were understood.
    dates : (date or None, date or None)
        The days that `since` and `until` name.
    period : Period or None
        The current period, if `last` sets one. It ends on the last whole day.
    """

    incidents: Incidents
    index: pd.Index
    types: tuple[str, ...]
    boundary: Any
    calendar: RecordingCalendar
    events: EventCounts
    placement: geo.Placement | None
    faults: Mapping[str, Mask]
    set_aside: Mapping[str, Mask]
    warnings: tuple[Note, ...]
    keep_placeholders: bool
    criteria: Criteria
    dates: tuple[date | None, date | None]
    period: Period | None

    def __repr__(self) -> str:
        reasons = "".join(f", {rows:,} {code}" for code, rows in self.account()["set_aside"].items())
        return f"<Selection of {len(self.incidents):,} rows: {self.used.sum():,} used{reasons}>"

    def needing(self, *needs: Need) -> "Selection":
        """The same, with the rows set aside that lack any of these.

        "count" is an offence to count, "event" an incident of its own, and "day" a whole day.
        """
        lacking = {code: rows for code, rows in self.faults.items() if REASONS[code][0] in (None, *needs)}
        own = {code: rows for code, rows in self.set_aside.items() if code not in REASONS}
        return replace(self, set_aside=lacking | own)

    def without(self, **reasons: Mask) -> "Selection":
        """The same, with more rows set aside under a job's own reason codes."""
        return replace(self, set_aside={**self.set_aside, **reasons})

    def having(self, *needs: Need) -> Mask:
        """Which rows have all of these, whatever their type and wherever they lie."""
        return self._none_of(rows for code, rows in self.faults.items() if REASONS[code][0] in needs)

    @cached_property
    def chosen(self) -> Mask:
        """Which rows are of the chosen types and `matched`, in any period."""
        return self.matched & ~self.faults["other_type"]

    @cached_property
    def matched(self) -> Mask:
        """Which rows are in the study area and pass `hours`, `weekdays` and `where`, whatever their type."""
        return self._none_of(self.faults[code] for code in UNMATCHED)

    @cached_property
    def current(self) -> Mask:
        """Which rows are in `period`. Without one, all."""
        return self.period.holds(self.incidents.table["time"]) if self.period else self._none_of(())

    def in_period(self) -> "Selection":
        """The same, with the rows outside `period` set aside and off the map. Comparisons still count them."""
        return self.without(outside_period=~self.current) if self.period else self

    @property
    def filters(self) -> str:
        """What was asked for, as a title gives it. Empty if that was everything."""
        since, until = self.dates
        words = [listed([*map(str, self.types)], 4)]
        if self.period:
            by_month = self.incidents.precision == "month"
            words.append(f"{self.criteria.last_in_words(by_month)} ({self.period})")
        elif since and until:
            words.append(from_to(day_name(since), day_name(until)))
        else:
            words += [f"{word} {day_name(day)}" for word, day in (("since", since), ("until", until)) if day]
        words += [*self.criteria.words, "inside the boundary" if self.boundary is not None else ""]
        return " \N{MIDDLE DOT} ".join(filter(None, words))

    @cached_property
    def filter_notes(self) -> list[Note]:
        """Sentences on what the filters leave out that a reader may have meant."""
        return notes_on_filters(self.incidents, self.types, self.criteria, self.faults, self.current)

    @cached_property
    def used(self) -> Mask:
        """Which rows are not set aside."""
        return self._none_of(self.set_aside.values())

    @cached_property
    def reason(self) -> pd.Series:
        """Each row's first reason for being set aside, or NaN, under its label in the table that was given."""
        codes = np.select(list(self.set_aside.values()), np.arange(len(self.set_aside), dtype=np.int8), -1)
        return pd.Series(pd.Categorical.from_codes(codes, list(self.set_aside)), self.index, name="reason")

    @property
    def event(self) -> NDArray[np.intp]:
        """A number for each row, which the rows of one incident share."""
        return self.events.number

    @cached_property
    def addresses(self) -> pd.Series:
        """Each row's address as results count and show it: without a flat number. Missing where there is none."""
        return without_units(self.incidents.table.reindex(columns=["address"])["address"]).rename("address")

    @cached_property
    def mappable_days(self) -> pd.DatetimeIndex:
        """The whole days that can be counted by place: no agency lacks them, and they have been geocoded."""
        days, time = self.calendar.days, self.incidents.table["time"]
        counts = days["rows"], daily_counts(time[self.having("place")], days.index)
        rows, located = (count[self.calendar.complete] for count in counts)
        return rows.index[~recording.not_geocoded(located, rows)] if located.any() else rows.index[:0]

    @property
    def on_area_centres(self) -> bool:
        """Whether the points stand for whole areas, such as ZIP codes."""
        return has_code(self.warnings, "area_centres")

    @cached_property
    def counted(self) -> Incidents:
        """The `chosen` incidents, whatever they lack."""
        rows = self.chosen
        return self.incidents if rows.all() else self.incidents.subset(rows)

    @cached_property
    def on_map(self) -> Mask:
        """Which rows are in `mapped`."""
        rows = self.chosen & self.having("count", "event", "place")
        return rows & self.current if "outside_period" in self.set_aside else rows

    @cached_property
    def mapped(self) -> Incidents:
        """A row for each of their incidents that can go on a map."""
        return self.subset(self.on_map)

    @cached_property
    def points(self) -> NDArray[np.float64]:
        """The places of `mapped`, in metres."""
        return self.require_places("A map").points.compress(self.on_map, axis=0)

    @property
    def projection(self) -> geo.Projection:
        """The plane of `placement`."""
        return self.require_places("A projection").projection

    @property
    def notes(self) -> tuple[Note, ...]:
        """Sentences on the shared reasons for which rows of the chosen types are set aside, and on the days."""
        rows = self.account()["set_aside"]
        for code in ("other_type", *UNMATCHED[1:]):  # The title has them.
            rows.pop(code, None)
        said = {
            code: Note(f"Rows left out {REASONS[code][1]}: {rows[code]:,}.", code)
            for code in REASONS
            if code in rows
        }
        if "stray" in said and self.placement:
            said["stray"] = self.placement.notes[0]  # It names their coordinates.
        return *self.calendar.notes, *said.values()

    def subset(self, rows: Mask) -> Incidents:
        """These rows of `incidents`, in which any `count` is that of the whole incident."""
        part = self.incidents.subset(rows)
        return (
            replace(part, table=part.table.assign(count=self.events.offences[rows]))
            if "count" in part.table
            else part
        )

    @property
    def merged(self) -> list[Note]:
        """Sentences on the chosen rows that count as one."""
        events, chosen = self.events, self.chosen
        rows = {
            "superseded": (
                self.faults["superseded"],
                "earlier copies of a record, which counts once, as last revised",
            ),
            "same_incident": (self.faults["same_incident"], "part of an incident already counted"),
            "repeated_time": (
                (events.offences > 0) & (events.evidence == 0),
                "repeats of a clock time and a point, which count in totals but only once in tests",
            ),
        }
        found = {code: (int((mask & chosen).sum()), words) for code, (mask, words) in rows.items()}
        return [
            Note(f"Rows that are {words}: {number:,}.", code)
            for code, (number, words) in found.items()
            if number
        ]

    def unplaced_types(self, rows: Mask) -> pd.Series:
        """The number of these `rows` in each type that has 20 or more, most of them without a usable place."""
        if "type" not in (table := self.incidents.table):
            return pd.Series(dtype=np.int64)
        every, placed = (table["type"][some].value_counts() for some in (rows, rows & self.having("place")))
        return every[(placed[every.index] < every / 2) & (every >= LEAST_INCIDENTS)]

    def require_places(self, job: str) -> geo.Placement:
        """Give `placement`, or raise an InputError which says that `job` needs coordinates."""
        self.incidents.require(job, place=True)
        assert self.placement is not None
        return self.placement

    def require_exact_places(self, job: str) -> geo.Placement:
        """As `require_places`, for a `job` that the centres of areas cannot serve."""
        for note in self.warnings:
            if note.code == "area_centres":
                raise InputError(f"{job} needs the places of incidents. {note}", note.code)
        return self.require_places(job)

    def account(self) -> dict[str, Any]:
        """The numbers of `rows`, of those `used`, and of those `set_aside` by reason, which add up.

        `faults` and `days` are the same in every job: the rows with each fault, and the days of each status.
        """
        reasons = self.reason.value_counts(sort=False)
        return {
            "rows": len(self.incidents),
            "used": int(self.used.sum()),
            "set_aside": reasons[reasons > 0].to_dict(),
            "faults": {code: int(rows.sum()) for code, rows in self.faults.items() if rows.any()},
            "days": self.calendar.days["status"].value_counts().to_dict(),
        }

    def _none_of(self, masks: Iterable[Mask]) -> Mask:
        return ~np.logical_or.reduce([np.zeros(len(self.incidents), bool), *masks])
