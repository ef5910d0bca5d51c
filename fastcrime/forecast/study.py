"""From incidents to a study: the windows to test on, the area, and the history that models are shown."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime import geo
from fastcrime._engine.arrays import Floats, Mask
from fastcrime.errors import InputError, Note
from fastcrime.forecast.area import StudyArea
from fastcrime.forecast.history import DAY, Days, History, covered_windows, tally
from fastcrime.io import Incidents
from fastcrime.io.arguments import DateLike, days_named
from fastcrime.messages.notes import has_code
from fastcrime.messages.wording import counted, days_in_words
from fastcrime.model_selection import Unit, Window, rolling_windows
from fastcrime.selection import Data, Filters, Selection, select
from fastcrime.selection.calendar import day_numbers
from fastcrime.selection.places import LEAST_INCIDENTS, on_one_point
from fastcrime.selection.rows import Need
from fastcrime.selection.selecting import select_period

MAX_DAYS, USUAL_WINDOWS = 366, 13  # A year, in days and in windows of 28 days.
LEAST_WINDOWS = 2  # One to predict from and one to fit to; in a test, the fewest that give an interval.
_NEEDS: tuple[Need, ...] = "count", "event", "day", "place"


@dataclass(frozen=True, eq=False)
class Study:
    """What a backtest and a forecast are run on.

    Attributes
    ----------
    selection : Selection
    types : tuple of str
        As the source spells them; empty for all incidents.
    chosen : ndarray of bool
        Which rows of the incidents are of those types.
    cell : ndarray of int
        Each row's cell in ``latest.area``, or -1.
    counts : pandas.DataFrame
        The `tally` behind `history`.
    windows : tuple of Window
        To test on.
    history : History
        For the backtest. Its area owes nothing to those windows.
    ahead : Window
        The days after the last whole one, whether or not that can be mapped.
    latest : History
        For forecasting them. Without a boundary its area is made from all incidents.
    boundary : shapely geometry or None
    notes : tuple of Note
        What was left out or assumed.
    """

    selection: Selection
    types: tuple[str, ...]
    chosen: Mask
    cell: NDArray[np.int32]
    counts: pd.DataFrame
    windows: tuple[Window, ...]
    history: History
    ahead: Window
    latest: History
    boundary: Any
    notes: tuple[Note, ...]


def prepare(
    incidents: Data,
    *,
    types: str | Iterable[str] | None = None,
    cell_m: float = 200,
    days: int = 28,
    boundary: Any = None,
    test_from: DateLike | None = None,
    posts: pd.DataFrame | None = None,
    weather: pd.DataFrame | None = None,
    places: pd.DataFrame | None = None,
    **filters: Unpack[Filters],
) -> Study:
    """Choose the windows and the study area, and count the incidents. The arguments are `forecast`'s.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> study = prepare(synthetic_city(3_000, days=140), types="Burglary", days=14)
    >>> study.types, len(study.windows), str(study.ahead.start)
    (('burglary',), 5, '2022-05-21')
    """
    test_from = None if test_from is None else days_named(test_from, "test_from")[0]
    selection = select_period(select(incidents, types=types, boundary=boundary, **filters))
    incidents, names, boundary = selection.incidents, selection.types, selection.boundary
    incidents.require("Forecasting", place=True, time="month")
    placement = selection.require_exact_places("A forecast by cell")
    (selection, covered, usable), unmappable = countable(selection), _unmappable(selection)
    table, chosen = incidents.table.assign(count=selection.events.offences), ~selection.faults["other_type"]
    length, unit = _horizon(days, incidents)
    why_few = "".join(f" {note}" for note in (*unmappable, *selection.warnings))
    if selection.period:
        why_few += " `last` cuts the history to learn from; `days` sets how far ahead to look."
    if not len(covered):
        raise InputError(
            f"Too little history: the files cover no day from `since` to `until`.{why_few}",
            "too_little_history",
        )
    windows = tuple(_test_windows(covered, length, unit, test_from, posts, why_few))
    day = table["time"].to_numpy().astype("datetime64[D]")
    training = usable & (day < windows[0].start)
    _require_spread(incidents, usable, training, windows[0].start)
    _require_incidents(selection, int((training & chosen).sum()), f"with a place before {windows[0].start}")
    points = np.where(usable[:, np.newaxis], placement.points, np.nan)
    area, wider = _areas(placement.projection, points, day, training, usable, cell_m, boundary)

    def history_over(area: StudyArea) -> tuple[pd.DataFrame, History]:
        counts = tally(table, area, points)
        history = History.of(counts, area, covered, types=names, length=length, unit=unit)
        return counts, replace(history, posts=posts, weather=weather, places=places)

    counts, history = history_over(area)
    latest = history if wider is area else history_over(wider)[1]
    _require_incidents(
        selection, len(history.before(windows[0].start).events), f"in the area before {windows[0].start}"
    )
    if not any(len(history.events.between(window.start, window.stop)) for window in windows):
        raise InputError(
            f"No incident to forecast lies in the study area from {windows[0].start} to {windows[-1].last_day}, "
            "so nothing can be scored. Use an earlier `test_from` or `until`, or more `types`.",
            "no_rows",
        )
    stop = np.datetime64(selection.calendar.whole[-1], "D") + DAY
    latest = replace(latest, stop=stop)
    ahead = rolling_windows(stop, stop + 2 * MAX_DAYS * DAY, length, unit=unit, anchor=stop)[0]
    cell = wider.cell_of(points)
    selection = selection.without(outside_grid=cell < 0)
    notes = [*_left_out(selection), *unmappable, *_on_time(selection, history, windows, test_from)]
    if boundary is None:
        text = "Without a boundary, the backtest's study area is the cells at or near earlier incidents."
        notes.append(Note(text, "no_boundary", "boundary"))
    if missed := sum(
        len(latest.events.between(w.start, w.stop)) - len(history.events.between(w.start, w.stop))
        for w in windows
    ):
        text = f"Test rows that fell outside the backtest's area, and are not scored: {missed:,}."
        notes.append(Note(text, "outside_area"))
    return Study(
        selection, names, chosen, cell, counts, windows, history, ahead, latest, boundary, tuple(notes)
    )


def countable(selection: Selection) -> tuple[Selection, Days, Mask]:
    """The selection as a forecast uses it, the days that it counts, and the rows of any type that it counts."""
    days, time = selection.mappable_days, selection.incidents.table["time"].to_numpy()
    every, covered = selection.calendar.days.index, days.to_numpy().astype("datetime64[D]")
    lacking = ~np.append(every.isin(days), False)[day_numbers(time, every)]
    usable = selection.having(*_NEEDS) & selection.matched & ~lacking
    return selection.needing(*_NEEDS).without(unmappable_day=lacking), covered, usable


def _horizon(days: int, incidents: Incidents) -> tuple[int, Unit]:
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"`days` must be from 1 to {MAX_DAYS}, not {days!r}.")
    return (max(1, round(days / 30.44)), "month") if incidents.precision == "month" else (days, "day")


def _test_windows(
    covered: Days, length: int, unit: Unit, test_from: Any, posts: pd.DataFrame | None, why_few: str
) -> list[Window]:
    windows = covered_windows(covered, length, unit, test_from)
    have = f"The data covers {counted(len(covered), 'day')} from {covered[0]} to {covered[-1]}"
    size = counted(length, unit)
    if (len(windows) < 2 * LEAST_WINDOWS and test_from is None) or len(windows) <= LEAST_WINDOWS:
        fitting = len(covered) // (2 * LEAST_WINDOWS)
        shorter = f", or use `days={fitting}` or less" if unit == "day" and 0 < fitting < length else ""
        raise InputError(
            f"Too little history: a backtest needs {2 * LEAST_WINDOWS} whole windows of {size}, half to learn "
            f"from and half to test on. {have}, which gives {len(windows)}. Add earlier files{shorter}.{why_few}",
            "too_little_history",
        )
    if test_from is None:
        tested = windows[-min(USUAL_WINDOWS, len(windows) // 2) :]
    else:
        start = np.datetime64(test_from).astype("datetime64[M]" if unit == "month" else "datetime64[D]")
        tested = [window for window in windows if window.start >= start]
        if not tested or len(windows) - len(tested) < LEAST_WINDOWS:
            raise InputError(
                f"`test_from={start}` must leave {LEAST_WINDOWS} whole windows of {size} before it to learn "
                f"from, and one after it to test on. {have}.{why_few}",
                "too_little_history",
            )
    if posts is None:
        return tested
    first = posts["time"].min()
    informed = [window for window in tested if window.start > first]
    if not informed or (test_from is not None and informed != tested):
        raise InputError(
            f"The posts begin on {first:%Y-%m-%d}, and a window can use only posts from before it, but the "
            f"test windows start from {tested[0].start} to {tested[-1].start}. Use earlier `posts`, fewer `days` "
            "or a later `test_from`.",
            "too_little_history",
        )
    return informed


def _areas(
    projection: geo.Projection,
    points: Floats,
    day: Days,
    training: Mask,
    usable: Mask,
    cell_m: float,
    boundary: Any,
) -> tuple[StudyArea, StudyArea]:
    """The backtest's area, and the forecast's."""
    if boundary is not None:
        given = StudyArea.within(boundary, cell_m, projection)
        return given, given

    def around(used: Mask) -> StudyArea:
        rows = np.flatnonzero(used)
        # Within a day the order is by a hash of the place, which neither the file nor the map decides.
        order = np.argsort(day[rows].view(np.int64) + (points[rows, 0] * 997) % 1)
        return StudyArea.around(points.take(rows[order], axis=0), projection, cell_m)

    return around(training), around(usable)


def _require_incidents(selection: Selection, rows: int, where: str) -> None:
    if rows < LEAST_INCIDENTS:
        raise InputError(
            f"Too little history: forecasting needs {LEAST_INCIDENTS} incidents {where}, where the backtest "
            f"starts, and there are {rows}. Take more types, a longer period or a later `test_from`."
            + "".join(f" {warning}" for warning in selection.warnings),
            "too_few_rows",
        )


def _require_spread(incidents: Incidents, located: Mask, training: Mask, start: np.datetime64) -> None:
    """The scores of a single point would only measure the empty margin that is drawn around it."""
    for rows, when, remedy in (
        (located, "", "Otherwise the inspect command charts the totals."),
        (training, f" before {start}", "Otherwise leave out the earlier rows with `since`."),
    ):
        if fault := on_one_point(incidents, rows, when):
            raise InputError(
                f"A forecast by cell needs incidents in different places. {fault} {remedy}", "one_point"
            )


def _left_out(selection: Selection) -> list[Note]:
    merged = selection.merged
    notes = [*merged, *(note for note in selection.notes if not has_code(merged, note.code))]
    if rows := selection.account()["set_aside"].get("outside_grid"):
        notes.append(
            Note(f"Rows left out in cells that lie mostly outside the boundary: {rows:,}.", "outside_grid")
        )
    if (~selection.having("place") & selection.chosen).any():
        notes.append(Note("The expected counts leave out incidents without a usable place too.", "no_place"))
    return notes


def _unmappable(selection: Selection) -> list[Note]:
    days = days_in_words(selection.calendar.whole.difference(selection.mappable_days))
    text = f"Neither learned from nor scored, as not geocoded or lacking an agency: {days}."
    return [Note(text, "unmappable_day")] if days else []


def _on_time(
    selection: Selection, history: History, windows: tuple[Window, ...], test_from: Any
) -> list[Note]:
    notes = []
    if history.unit == "month":
        notes.append(Note("The source gives only months, so windows are whole months.", "months_only"))
    whole = selection.calendar.whole
    if missing := (whole[-1] - whole[0]).days + 1 - len(whole):
        text = f"The files have no data for {missing:,} days, which are neither learned from nor scored."
        notes.append(Note(text, "missing_day"))
    if test_from is not None and windows[-1].stop < history.stop:
        text = f"The days after {windows[-1].last_day} make no whole window, and are not scored."
        notes.append(Note(text, "part_window", "test_from"))
    return notes
