"""From incidents to a study: the windows to test on, the area, and the history that models are shown."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime import geo
from fastcrime.covered import covered_days
from fastcrime.errors import InputError
from fastcrime.forecast.area import Floats, StudyArea
from fastcrime.forecast.history import DAY, Days, History, covered_windows, tally
from fastcrime.io import Incidents
from fastcrime.mapped import LEAST_INCIDENTS, chosen_types, on_one_point
from fastcrime.messages.wording import counted
from fastcrime.model_selection import Unit, Window, rolling_windows

MAX_DAYS = 366
USUAL_WINDOWS, LEAST_WINDOWS = 13, 2


@dataclass(frozen=True, eq=False)
class Study:
    """What a backtest and a forecast are run on.

    Attributes
    ----------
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
        The days after the data ends.
    latest : History
        For forecasting them. Without a boundary its area is made from all incidents.
    boundary : shapely geometry or None
    notes : tuple of str
        What was left out or assumed.
    """

    types: tuple[str, ...]
    chosen: NDArray[np.bool_]
    cell: NDArray[np.int32]
    counts: pd.DataFrame
    windows: tuple[Window, ...]
    history: History
    ahead: Window
    latest: History
    boundary: Any
    notes: tuple[str, ...]


def prepare(
    incidents: Incidents,
    *,
    types: str | Iterable[str] | None = None,
    cell_m: float = 200,
    days: int = 28,
    boundary: Any = None,
    test_from: Any = None,
    posts: pd.DataFrame | None = None,
    weather: pd.DataFrame | None = None,
    places: pd.DataFrame | None = None,
) -> Study:
    """Choose the windows and the study area, and count the incidents. The arguments are `forecast`'s.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> study = prepare(synthetic_city(3_000, days=140), types="Burglary", days=14)
    >>> study.types, len(study.windows), str(study.ahead.start)
    (('burglary',), 5, '2022-05-21')
    """
    incidents.require("Forecasting", place=True, time="month")
    table = incidents.table
    names, chosen = chosen_types(incidents, types)
    length, unit = _horizon(days, incidents)
    covered = covered_days(incidents).to_numpy().astype("datetime64[D]")
    if not len(covered):
        raise InputError("Too little history: the files cover no day between --since and --until.")
    windows = _test_windows(covered, length, unit, test_from, posts)
    day = table["time"].to_numpy().astype("datetime64[D]")
    in_period = np.isin(day.view(np.int64), covered.view(np.int64))
    training = in_period & incidents.located & (day < windows[0].start)
    _require_incidents(int((training & chosen).sum()), f"with a place before {windows[0].start}")
    _require_spread(incidents, in_period & incidents.located, training, windows[0].start)
    area, wider, points, notes = _areas(table, day, training, in_period, cell_m, boundary)

    def history_over(area: StudyArea) -> tuple[pd.DataFrame, History]:
        counts = tally(table, area, points)
        history = History.of(counts, area, covered, types=names, length=length, unit=unit)
        return counts, replace(history, posts=posts, weather=weather, places=places)

    counts, history = history_over(area)
    latest = history if wider is area else history_over(wider)[1]
    _require_incidents(len(history.before(windows[0].start).events), f"in the area before {windows[0].start}")
    if not any(len(history.events.between(window.start, window.stop)) for window in windows):
        raise InputError(
            f"No incident to forecast lies in the study area from {windows[0].start} to {windows[-1].last_day}, "
            "so nothing can be scored. Use an earlier --test-from or --until, or more types."
        )
    ahead = rolling_windows(
        history.stop, history.stop + 2 * MAX_DAYS * DAY, length, unit=unit, anchor=history.stop
    )
    cell = wider.cell_of(points)
    notes += _left_out(incidents, chosen, in_period, cell, boundary) + _on_time(history, windows, test_from)
    if missed := sum(
        len(latest.events.between(w.start, w.stop)) - len(history.events.between(w.start, w.stop))
        for w in windows
    ):
        notes.append(f"Test rows that fell outside the backtest's area, and are not scored: {missed:,}.")
    return Study(
        names, chosen, cell, counts, tuple(windows), history, ahead[0], latest, boundary, tuple(notes)
    )


def _horizon(days: int, incidents: Incidents) -> tuple[int, Unit]:
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"--days must be from 1 to {MAX_DAYS}, not {days!r}.")
    return (max(1, round(days / 30.44)), "month") if incidents.precision == "month" else (days, "day")


def _test_windows(
    covered: Days, length: int, unit: Unit, test_from: Any, posts: pd.DataFrame | None
) -> list[Window]:
    windows = covered_windows(covered, length, unit, test_from)
    have = f"The data covers {counted(len(covered), 'day')} from {covered[0]} to {covered[-1]}"
    size = counted(length, unit)
    if (len(windows) < 2 * LEAST_WINDOWS and test_from is None) or len(windows) <= LEAST_WINDOWS:
        fitting = len(covered) // (2 * LEAST_WINDOWS)
        shorter = f", or use --days {fitting} or less" if unit == "day" and 0 < fitting < length else ""
        raise InputError(
            f"Too little history: a backtest needs {2 * LEAST_WINDOWS} whole windows of {size}, half to learn "
            f"from and half to test on. {have}, which gives {len(windows)}. Add earlier files{shorter}."
        )
    if test_from is None:
        tested = windows[-min(USUAL_WINDOWS, len(windows) // 2) :]
    else:
        start = np.datetime64(test_from).astype("datetime64[M]" if unit == "month" else "datetime64[D]")
        tested = [window for window in windows if window.start >= start]
        if not tested or len(windows) - len(tested) < LEAST_WINDOWS:
            raise InputError(
                f"--test-from {start} must leave {LEAST_WINDOWS} whole windows of {size} before it to learn "
                f"from, and one after it to test on. {have}."
            )
    if posts is None:
        return tested
    first = posts["time"].min()
    informed = [window for window in tested if window.start > first]
    if not informed or (test_from is not None and informed != tested):
        raise InputError(
            f"The posts begin on {first:%Y-%m-%d}, and a window can use only posts from before it, but the "
            f"test windows start from {tested[0].start} to {tested[-1].start}. Use earlier posts, fewer --days "
            "or a later --test-from."
        )
    return informed


def _areas(
    table: pd.DataFrame,
    day: Days,
    training: NDArray[np.bool_],
    in_period: NDArray[np.bool_],
    cell_m: float,
    boundary: Any,
) -> tuple[StudyArea, StudyArea, Floats, list[str]]:
    """The backtest's area, the forecast's, and each row's place in metres (NaN if it is a placeholder)."""
    longitude, latitude = table["longitude"].to_numpy(), table["latitude"].to_numpy()
    given = None if boundary is None else StudyArea.within(boundary, cell_m)
    projection = given.projection if given else geo.Projection.around(longitude[training], latitude[training])
    points, notes = projection.to_metres(longitude, latitude), []
    rows = np.flatnonzero(training)
    for x, y in np.unique(points[rows[geo.placeholders(points.take(rows, axis=0))]], axis=0):
        there = np.flatnonzero((points[:, 0] == x) & (points[:, 1] == y))
        points[there] = np.nan
        notes.append(
            f"Left out as a likely placeholder for an unknown place: {len(there):,} rows at latitude "
            f"{latitude[there[0]]:g}, longitude {longitude[there[0]]:g}."
        )
    if given:
        if (given.cell_of(points) < 0).all():
            raise InputError(
                f"No incident lies within the boundary. It is around latitude {projection.latitude:.2f}, "
                f"longitude {projection.longitude:.2f}; the incidents are around {np.nanmedian(latitude):.2f}, "
                f"{np.nanmedian(longitude):.2f}."
            )
        return given, given, points, notes

    def around(used: NDArray[np.bool_]) -> StudyArea:
        rows = np.flatnonzero(used & ~np.isnan(points[:, 0]))
        rows = rows[~geo.strays(points.take(rows, axis=0))]
        # Within a day the order is by a scramble of the place, which neither the file nor the map decides.
        order = np.argsort(day[rows].view(np.int64) + (points[rows, 0] * 997) % 1)
        return StudyArea.around(points.take(rows[order], axis=0), projection, cell_m)

    notes.append("Without a boundary, the backtest's study area is the cells at or near earlier incidents.")
    return around(training), around(in_period), points, notes


def _require_incidents(rows: int, where: str) -> None:
    if rows < LEAST_INCIDENTS:
        raise InputError(
            f"Too little history: forecasting needs {LEAST_INCIDENTS} incidents {where}, where the backtest "
            f"starts, and there are {rows}. Take more types, a longer period or a later --test-from."
        )


def _require_spread(
    incidents: Incidents, located: NDArray[np.bool_], training: NDArray[np.bool_], start: np.datetime64
) -> None:
    """The scores of a single point would only measure the empty margin that is drawn around it."""
    for rows, when, remedy in (
        (located, "", "Otherwise `fastcrime inspect` charts the totals."),
        (training, f" before {start}", "Otherwise leave out the earlier rows with --since."),
    ):
        if fault := on_one_point(incidents, rows, when):
            raise InputError(f"A forecast by cell needs incidents in different places. {fault} {remedy}")


def _left_out(
    incidents: Incidents,
    chosen: NDArray[np.bool_],
    in_period: NDArray[np.bool_],
    cell: NDArray[np.int32],
    boundary: Any,
) -> list[str]:
    located = incidents.located
    elsewhere = "on a placeholder or " + ("far from all the rest" if boundary is None else "outside the area")
    reasons = {
        "without a date in the period covered": ~in_period,
        "without a place": in_period & ~located,
        elsewhere: in_period & located & (cell < 0),
    }
    parts = [f"{rows:,} {why}" for why, mask in reasons.items() if (rows := (mask & chosen).sum())]
    sentence = f"Of {chosen.sum():,} rows to forecast from, not used: {'; '.join(parts)}."
    return [f"{sentence} The expected counts leave out such incidents too."] if parts else []


def _on_time(history: History, windows: list[Window], test_from: Any) -> list[str]:
    notes = []
    if history.unit == "month":
        notes.append("The source gives only months, so windows are whole months.")
    if missing := Window(history.covered[0], history.stop).days - len(history.covered):
        notes.append(
            f"The files have no data for {missing:,} days, which are neither learned from nor scored."
        )
    if test_from is not None and windows[-1].stop < history.stop:
        notes.append(f"The days after {windows[-1].last_day} make no whole window, and are not scored.")
    return notes
