"""Zones at raised risk around recent events, sized from their Knox table, and what such zones caught in the past."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from fastcrime._engine.arrays import Integers
from fastcrime.alerts.baseline import BACKTEST_DAYS, BASELINE_DAYS, Baseline, Events
from fastcrime.alerts.chains import SQUARE_M
from fastcrime.alerts.names import Namer
from fastcrime.io.disclosure import snapped
from fastcrime.metrics import Difference, hit_rate
from fastcrime.progress import track
from fastcrime.selection.knox import LEAST_RATIO, KnoxTable, family_p, knox_table
from fastcrime.selection.places import LEAST_INCIDENTS
from fastcrime.stats.change import ALPHA

DISTANCES_M, LAGS = (0, 100, 200, 400), (0, 7, 14, 28)  # The bands of the hotspots' Knox table.
AHEAD_DAYS = 7  # Zones are for the coming week, and are tested on it.
_LEAST_WEEKS = 4  # To test on; fewer give no interval worth reading.
_SIZED_EVERY = 9  # weeks of a backtest, so that it takes three Knox tables
_ROW = 2**31  # A square's key is its row times this, plus its column.


@dataclass(frozen=True)
class Reach:
    """Risk is raised within `radius_m` of an event for `days`, to `ratio` times chance over that whole range."""

    radius_m: int
    days: int
    ratio: float


@dataclass(frozen=True)
class Backtest:
    """What zones drawn at the start of each of some past `weeks` caught in it.

    They were sized from the Knox table of earlier events. Weeks for which that showed no near repeats are left out.

    Attributes
    ----------
    weeks, events, caught : int
    caught_by_past_counts : float
        By as many squares, taken by their counts of the year before. Ties are averaged.
    area_km2 : float
        The mean of the weeks.
    difference : fastcrime.metrics.Difference
        The zones' share of the events, less that of past counts.
    """

    weeks: int
    events: int
    caught: int
    caught_by_past_counts: float
    area_km2: float
    difference: Difference


@dataclass(frozen=True, eq=False)
class Zones:
    """Where risk is raised for the coming week.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each unbroken zone: its `type`, the recent `incidents` in it, its `area_km2`, `radius_m`,
        `days`, the `first_day` and `last_day` for which it holds, and its `geometry`.
    knox : dict of KnoxTable
        For each type.
    reach : dict of Reach
        For the types that show near repeats.
    backtests : dict of Backtest
        For those of them whose earlier events showed near repeats too.
    """

    table: pd.DataFrame
    knox: dict[str, KnoxTable]
    reach: dict[str, Reach]
    backtests: dict[str, Backtest]


def find_zones(baseline: Baseline, seed: int, namer: Namer) -> Zones:
    """Draw zones for the types whose Knox tables pass at 5% among them all."""
    span = min(baseline.span, BASELINE_DAYS)  # Over longer spans, slow shifts pass for near repeats.
    years = track([events.known_at(0, span) for events in baseline.types], "Near repeats")
    knox = {events.name: table for events in years if (table := knox_of(events, seed))}
    found = {name: reach for name, reach in zip(knox, reaches(list(knox.values())), strict=True) if reach}
    tested = {it.name: backtest(it, seed) for it in track(baseline.history, "Past zones") if it.name in found}
    pieces = [piece for it in baseline.types if it.name in found for piece in _pieces(it, found[it.name])]
    table = pd.DataFrame(pieces, columns=["type", "incidents", "area_km2", "radius_m", "days", "geometry"])
    table = table.sort_values("incidents", ascending=False, kind="stable")
    shapes = baseline.selection.projection.geometry_to_degrees(table.pop("geometry").to_numpy())
    first_day, last_day = (baseline.last_day + pd.Timedelta(days=days) for days in (1, AHEAD_DAYS))
    longitude, latitude = shapely.get_coordinates(shapely.point_on_surface(shapes)).T
    table = table.assign(
        longitude=longitude, latitude=latitude, first_day=first_day, last_day=last_day, geometry=shapes
    )
    table = namer.named(table, table["incidents"]).set_axis(pd.RangeIndex(1, len(table) + 1, name="zone"))
    return Zones(table, knox, found, {name: past for name, past in tested.items() if past})


def reaches(tables: list[KnoxTable]) -> list[Reach | None]:
    """For each table, the farthest band that is marked at 1 to 7 days, for as long as it stays marked.

    Pairs on one day are left aside, since they cannot be foreseen.
    """
    found: list[Reach | None] = []
    for table, p in zip(
        tables, family_p(np.array([t.scores[:, 1:] for t in tables])) if tables else (), strict=True
    ):
        marked = (p <= ALPHA) & (table.ratio.to_numpy()[:, 1:] >= LEAST_RATIO)
        if not marked[:, 0].any():
            found.append(None)
            continue
        far = np.flatnonzero(marked[:, 0])[-1]
        long = np.logical_and.accumulate(marked[far]).sum()
        observed, expected = (
            part.iloc[: far + 1, 1 : long + 1].to_numpy().sum() for part in (table.observed, table.expected)
        )
        found.append(Reach(DISTANCES_M[far], LAGS[long], float(observed / expected)))
    return found


def backtest(history: Events, seed: int) -> Backtest | None:
    """Test on up to 26 weeks, and at most half of the history, with only what was known before each."""
    weeks, trials = min(BACKTEST_DAYS, (int(history.ages.max()) + 1) // 2) // AHEAD_DAYS, []
    for first in range(weeks, 0, -_SIZED_EVERY):
        table = knox_of(history.known_at(first * AHEAD_DAYS, BASELINE_DAYS), seed)
        if table is not None and (reach := reaches([table])[0]):
            trials += [
                trial(history, week * AHEAD_DAYS, reach) for week in range(first, 0, -1)[:_SIZED_EVERY]
            ]
    events, caught, by_counts, squares = np.reshape(trials, (-1, 4)).T
    if np.count_nonzero(events) < _LEAST_WEEKS:
        return None
    difference = Difference.of((caught - by_counts) / events.clip(1), events)
    area_km2 = float(squares.mean()) * SQUARE_M**2 / 1e6
    return Backtest(
        len(trials), int(events.sum()), int(caught.sum()), float(by_counts.sum()), area_km2, difference
    )


def trial(history: Events, age: int, reach: Reach) -> tuple[int, int, float, int]:
    """The events of the week after this `age`, those in its zones and in the busiest squares, and the squares."""
    later = _keys(history.points[(history.ages < age) & (history.ages >= age - AHEAD_DAYS)])
    zone = _squares(history.known_at(age, reach.days).points, reach.radius_m)
    # The zones' squares come first, so that their empty ones can make up any shortfall of busy squares.
    square, squares = pd.factorize(np.append(zone, _keys(history.known_at(age, BASELINE_DAYS).points)))
    past = np.bincount(square[len(zone) :], minlength=len(squares))
    counts = np.bincount(pd.Index(squares).get_indexer(later) + 1, minlength=len(squares) + 1)[1:]
    share = hit_rate(counts, past, coverage=len(zone) / len(squares)) if len(zone) and counts.any() else 0.0
    return len(later), int(counts[: len(zone)].sum()), share * counts.sum(), len(zone)


def exact_zone(events: Events, reach: Reach) -> shapely.Geometry:
    """The discs around the recent events themselves, in metres. Their centres give those away."""
    centres = shapely.points(np.unique(events.known_at(0, reach.days).points, axis=0))
    return shapely.union_all(shapely.buffer(centres, max(reach.radius_m, DISTANCES_M[1] / 2)))


def knox_of(events: Events, seed: int) -> KnoxTable | None:
    """The table of these events, unless they are too few."""
    if len(events) < LEAST_INCIDENTS:
        return None
    return knox_table(events.points, -events.ages, distances_m=DISTANCES_M, days=LAGS, seed=seed)


def _keys(points: NDArray[np.float64]) -> Integers:
    column, row = np.floor(points / SQUARE_M).astype(np.int64).T + _ROW // 2
    return row * _ROW + column


def _squares(points: NDArray[np.float64], radius_m: float) -> Integers:
    """The squares whose centres are within `radius_m` of the centre of a square that holds a point."""
    steps = np.arange(-int(radius_m // SQUARE_M), int(radius_m // SQUARE_M) + 1)
    around = np.add.outer(steps * _ROW, steps)[np.hypot.outer(steps, steps) * SQUARE_M <= radius_m]
    return np.sort(pd.unique(np.add.outer(_keys(points), around).ravel()))


def _pieces(events: Events, reach: Reach) -> list[tuple[str, int, float, int, int, shapely.Polygon]]:
    """Each unbroken zone, in metres, as a row of the table."""
    points = events.known_at(0, reach.days).points
    row, column = np.subtract(np.divmod(_squares(points, reach.radius_m), _ROW), _ROW // 2)
    squares = shapely.box(*(edge * SQUARE_M for edge in (column, row, column + 1, row + 1)))
    shapes = shapely.simplify(shapely.get_parts(shapely.union_all(squares)), 0)
    middles = shapely.points(snapped(points, SQUARE_M))
    sizes = np.bincount(shapely.STRtree(middles).query(shapes, "contains")[0], minlength=len(shapes))
    return [
        (events.name, size, shape.area / 1e6, reach.radius_m, reach.days, shape)
        for size, shape in zip(sizes, shapes, strict=True)
    ]
