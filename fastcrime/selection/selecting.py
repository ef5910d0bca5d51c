"""`select`: the one function that decides which rows and days count."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastcrime._engine.arrays import Mask
from fastcrime.errors import InputError, Note
from fastcrime.io import Incidents, read_incidents
from fastcrime.io.arguments import DateLike, days_named
from fastcrime.messages.notes import has_code
from fastcrime.selection.calendar import FILLING, WHOLE, Period, RecordingCalendar
from fastcrime.selection.events import EventCounts
from fastcrime.selection.filters import Criteria, Filters
from fastcrime.selection.places import judge_places
from fastcrime.selection.rows import REASONS, UNMATCHED, Data, Selection

_MOST_NAMED = 5  # sheets or files in the warnings that rows may be missing; a convention


def select(
    data: Data,
    *,
    types: str | Iterable[str] | None = None,
    since: DateLike | None = None,
    until: DateLike | None = None,
    last: str | int | timedelta | None = None,
    hours: str | tuple[int, int] | None = None,
    weekdays: str | Iterable[str | int] | None = None,
    where: Mapping[str, Any] | Iterable[str] | None = None,
    boundary: Any = None,
    keep_placeholders: bool = False,
) -> Selection:
    """Decide which rows and days count. Every job does this first, and takes the result as its data too.

    Parameters
    ----------
    data : path, data frame, Incidents or Selection
        Incidents of every type: a missing day is told from a quiet one by all of them. A `Selection` keeps
        the arguments that it was made with, other than those given again.
    types : str or iterable of str, optional
        Use only these, in any letter case. `*` stands for any text.
    since, until : date, optional
        Cut the data to these days, months or years, both included.
    last : str or int, optional
        The current period, back from the last whole day: "90d", "8w", "6m", "1y" or a number of days.
        Earlier rows stay for comparisons.
    hours : str or (int, int), optional
        Such as "22-06" or "07:30-16:00": from the first time up to, but without, the second.
    weekdays : str or iterable, optional
        Such as "fri,sat" or "mon-fri", or numbers with Monday as 0.
    where : mapping, optional
        For a column, a value or a list of values, matched as `types` are. A row must pass in every column.
    boundary : shapely geometry, optional
        The study area, in degrees, as `fastcrime.io.read_boundary` gives it.
    keep_placeholders : bool
        Take a coordinate as real even if it holds so many rows that it probably stands for "place unknown".

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> select(synthetic_city(1_000, unlocated=0.1), types="Theft").needing("place")
    <Selection of 1,000 rows: ... used, ... other_type, ... no_place>
    >>> select(synthetic_city(1_000), types="burg*", last="4w", hours="22-06").filters
    'burglary · last 4 weeks (... to ...) · 22:00 to 06:00'
    """
    criteria = Criteria.of(last, hours, weekdays, where)
    dates = (
        None if since is None else days_named(since, "since")[0],
        None if until is None else days_named(until, "until")[1],
    )
    if isinstance(data, Selection):
        if not (types or any(dates) or keep_placeholders) and boundary is None and criteria == Criteria():
            return replace(data, set_aside={}).needing()
        types, boundary = types or data.types, data.boundary if boundary is None else boundary
        keep_placeholders |= data.keep_placeholders
        criteria, dates = criteria.over(data.criteria), _narrower(dates, data.dates)
        data = replace(data.incidents, table=data.incidents.table.set_axis(data.index))
    given = read_incidents(data)
    incidents = given.between(since, until).renumbered()
    names, of_type = incidents.matching(types)
    asked = {"other_type": ~of_type, **criteria.failing(incidents)}
    index = given.table.index[given.within(since, until)]
    found = _judged(incidents, index, names, asked, boundary, keep_placeholders, criteria, dates)
    if criteria.words and not found.chosen.any():
        raise _nothing_passes(found)
    return replace(found, period=_current_period(found)) if criteria.last else found


def select_period(data: Data, **filters: Unpack[Filters]) -> Selection:
    """As `select`, for a job that compares no periods: `last` then cuts the data, as `since` does."""
    whole = select(data, **filters)
    if (period := whole.period) is None or whole.current.all():
        return whole
    if not (whole.chosen & whole.current).any():
        raise _nothing_passes(whole)
    ends = period.days[0], period.days[-1]
    rows = whole.incidents.within(*ends)
    asked = {code: whole.faults[code][rows] for code in ("other_type", *UNMATCHED)}
    given = whole.boundary, whole.keep_placeholders, whole.criteria, whole.dates
    cut = _judged(whole.incidents.between(*ends), whole.index[rows], whole.types, asked, *given)
    return replace(cut, period=period)


def incidents_of(data: Data) -> Incidents:
    """The incidents that `data` names, with its index, where no row or day needs to be judged."""
    if not isinstance(data, Selection):
        return read_incidents(data)
    data = select_period(data)
    return replace(data.counted, table=data.counted.table.set_axis(data.index[data.chosen]))


def _judged(
    incidents: Incidents,
    index: pd.Index,
    types: tuple[str, ...],
    asked: dict[str, Mask],
    boundary: Any,
    keep_placeholders: bool,
    criteria: Criteria,
    dates: tuple[date | None, date | None],
) -> Selection:
    """Find each row's faults, beside the reasons that were `asked` for, and the events."""
    calendar, time = RecordingCalendar.of(incidents), incidents.table["time"]
    if len(days := calendar.days.index):  # Without the days that hold only strays.
        incidents = replace(incidents, coverage=incidents.coverage.within(days[0], days[-1]))
    placement, faults, on_places = judge_places(incidents, boundary, keep_placeholders)
    filling = calendar.falls_on(FILLING, time)
    faults |= asked | {
        "zero_count": incidents.weights <= 0,
        "superseded": incidents.superseded,
        "no_type": incidents.table.filter(["type"]).isna().all(axis=1).to_numpy(),
        "no_date": ~incidents.dated,
        "missing_day": incidents.dated & ~filling & ~calendar.falls_on(WHOLE, time),
        "still_filling": filling,
    }
    placed = np.zeros(len(incidents), bool) if placement is None else placement.usable
    exact = placed & (not has_code(on_places, "area_centres"))
    matched = ~np.logical_or.reduce([faults[code] for code in UNMATCHED])
    dated = incidents.dated & ~filling & ~faults["missing_day"]
    events = EventCounts.of(incidents, ~faults["other_type"], matched, placed, dated, exact)
    faults["same_incident"] = (events.offences == 0) & ~faults["zero_count"] & ~faults["superseded"]
    faults, warnings = {code: faults[code] for code in REASONS}, (*_on_files(incidents), *on_places)
    return Selection(
        incidents,
        index,
        types,
        boundary,
        calendar,
        events,
        placement,
        faults,
        set_aside={},
        warnings=warnings,
        keep_placeholders=keep_placeholders,
        criteria=criteria,
        dates=dates,
        period=None,
    ).needing()


def _narrower(
    one: tuple[date | None, ...], other: tuple[date | None, ...]
) -> tuple[date | None, date | None]:
    since, until = (list(filter(None, ends)) for ends in zip(one, other, strict=True))
    return max(since, default=None), min(until, default=None)


def _current_period(selection: Selection) -> Period:
    selection.incidents.require("`last`", time="month")
    if (whole := selection.calendar.whole).empty:
        raise InputError("`last` counts back from the last whole day, and the data has none.", "no_rows")
    first = selection.criteria.first_day(whole[-1], selection.incidents.precision == "month")
    return Period(pd.date_range(max(first, selection.calendar.days.index[0]), whole[-1], unit="us"))


def _nothing_passes(selection: Selection) -> InputError:
    return InputError(
        f"No incident passes all the filters: {selection.filters}. Drop or widen one.", "no_rows"
    )


def _on_files(incidents: Incidents) -> list[Note]:
    quality, said = incidents.quality, []
    if quality.has("cut_short"):
        said.append(
            Note("A file is cut short, so any count may be too low, and any trend false.", "cut_short")
        )
    unread = [note for note in quality.notes if note.code in ("maybe_one_page", "sheet_passed_over")]
    said += unread[:_MOST_NAMED]
    if more := unread[_MOST_NAMED:]:
        said.append(Note(f"The report names {len(more):,} more such sheet(s) or file(s).", more[0].code))
    twice = sum(overlap.rows for overlap in quality.overlaps) - quality.merged_rows - quality.superseded_rows
    if twice > 0:
        text = f"The files overlap: {twice:,} row(s) without a number may be counted twice."
        text += " `merge_overlaps=True` counts them once."
        said.append(Note(text, "overlap"))
    return said
