"""Whether `forecast` beats past counts, and `streets` the past share, when no model can know where crime will be.

A trial takes 20 months of the incidents in a square of 3 km. Each window's map is shifted at random, wrapping at
the edges, or each month's segments are shuffled. The real counts and bursts stay, but no place has a future.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.verdicts.places import events_of
from fastcrime.forecast import Blend, History, PastCounts, StudyArea, backtest
from fastcrime.forecast.history import covered_windows
from fastcrime.geo import Grid, Projection
from fastcrime.io import Incidents
from fastcrime.metrics import Difference
from fastcrime.model_selection import Unit
from fastcrime.streets import StreetGraph, forecast_streets, street_graph, synthetic_streets
from fastcrime.streets.scores import pseudo_values

MONTHS, SIDE_M, CELL_M, LEAST_EVENTS, MOST_EVENTS = 20, 3_000, 200, 500, 4_000
# A fifth of the incidents go to ten places, which change every four windows or months.
PLANTED_SHARE, PLANTED_PLACES, PLANTED_PERIODS = 0.2, 10, 4
PLANE = Projection(10.0, 50.0)


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    """Of 500 `trials` it runs 100 of each false alarm, and 50 of each power."""
    corners = np.array([[1.0, 1.0], [SIDE_M - 1, SIDE_M - 1]])
    grid = Grid.covering(corners, CELL_M)
    area = StudyArea(PLANE, grid, np.ones(grid.shape, bool))
    graph = street_graph(synthetic_streets(_incidents(corners, ["2024-01-01"] * 2, "day"), block_m=CELL_M))
    for name, incidents in sources.items():
        events, rng, found = events_of(incidents), np.random.default_rng(seed), []
        points = Projection.around(events["longitude"], events["latitude"]).to_metres(
            events["longitude"], events["latitude"]
        )
        unit: Unit = "month" if incidents.precision == "month" else "day"
        for trial in range(max(trials // 5, 1)):
            day, near = _square(events["time"].to_numpy().astype("datetime64[D]"), points, rng)
            segment = graph.nearest(*PLANE.to_degrees(near), CELL_M)
            by_cell, by_street = (area, day, near, unit, rng), (graph, day, segment, rng)
            gains = {
                "Maps shifted: the blend beats past counts": _cell_gain(*by_cell),
                "Segments shuffled: boosted trees beat the past share": _street_gain(*by_street),
                "The past share with its ties broken at random beats itself": _tie_gain(day, segment, rng),
            }
            if trial % 2 == 0:
                gains["Power: hot spots that move, by cell"] = _cell_gain(*by_cell, PLANTED_SHARE)
                gains["Power: hot spots that move, by street"] = _street_gain(*by_street, PLANTED_SHARE)
            found.append({label: gain.verdict == "better" for label, gain in gains.items()})
        for label, hits in pd.DataFrame(found).items():
            yield label, name, int(hits.sum()), hits.count()


def _square(day: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The days and the metres from its corner of the events in a square around a random one."""
    month = day.astype("datetime64[M]").view(np.int64)
    while True:
        first = rng.integers(month[0], month[-1] - MONTHS + 2)
        rows = np.arange(*month.searchsorted([first, first + MONTHS]))
        near = points[rows] - points[rng.choice(rows)] + SIDE_M / 2
        inside = np.flatnonzero(((near >= 0) & (near < SIDE_M)).all(axis=1))
        if len(inside) >= LEAST_EVENTS:
            kept = np.sort(rng.permutation(inside)[:MOST_EVENTS])
            return day[rows[kept]], near[kept]


def _planted(
    place: np.ndarray, period: np.ndarray, places: int, share: float, rng: np.random.Generator
) -> np.ndarray:
    spell = (period + rng.integers(PLANTED_PERIODS)) // PLANTED_PERIODS
    hot = rng.integers(places, size=(spell.max() + 1, PLANTED_PLACES))
    return np.where(
        rng.random(len(place)) < share, hot[spell, rng.integers(PLANTED_PLACES, size=len(place))], place
    )


def _cell_gain(
    area: StudyArea,
    day: np.ndarray,
    points: np.ndarray,
    unit: Unit,
    rng: np.random.Generator,
    planted: float = 0,
) -> Difference:
    start = day[0].astype("datetime64[M]")
    covered, length = np.arange(start, start + MONTHS, dtype="datetime64[D]"), 1 if unit == "month" else 28
    windows = covered_windows(covered, length, unit, None)
    window = np.searchsorted([each.start for each in windows], day, side="right")
    shifts = CELL_M * rng.integers(SIDE_M // CELL_M, size=(len(windows) + 1, 2))
    cell = _planted(area.cell_of((points + shifts[window]) % SIDE_M), window, len(area), planted, rng)
    x, y = (area.centres[cell] + points % CELL_M - CELL_M / 2).T
    counts = pd.DataFrame({"day": day, "cell": cell, "x": x, "y": y, "count": 1})
    history, models = History.of(counts, area, covered, length=length, unit=unit), (Blend(), PastCounts())
    return backtest(history, models, windows[-(len(windows) // 2) :]).gain(*(model.name for model in models))


def _street_gain(
    graph: StreetGraph, day: np.ndarray, segment: np.ndarray, rng: np.random.Generator, planted: float = 0
) -> Difference:
    month = _months(day)
    shuffles = rng.permuted(np.tile(np.arange(len(graph)), (MONTHS, 1)), axis=1)
    middles = graph.middles[_planted(shuffles[month, segment], month, len(graph), planted, rng)]
    moved = _incidents(middles, day.astype("datetime64[M]"), "month", graph.projection)
    return forecast_streets(moved, graph, models="boosted").gains["boosted"]


def _tie_gain(day: np.ndarray, segment: np.ndarray, rng: np.random.Generator) -> Difference:
    """On the real segments, with the job's five test months."""
    labels = np.zeros((MONTHS, segment.max() + 1), bool)
    labels[_months(day), segment] = True
    shares = np.array([labels[:month].mean(axis=0) for month in range(MONTHS - 5, MONTHS)])
    untied = shares + 1e-6 * rng.random(shares.shape)
    return Difference.of(pseudo_values(labels[-5:], untied) - pseudo_values(labels[-5:], shares))


def _months(day: np.ndarray) -> np.ndarray:
    month = day.astype("datetime64[M]")
    return (month - month[0]).view(np.int64)


def _incidents(points: np.ndarray, time: object, precision: Unit, plane: Projection = PLANE) -> Incidents:
    longitude, latitude = plane.to_degrees(points)
    table = pd.DataFrame({"time": pd.to_datetime(time), "longitude": longitude, "latitude": latitude})
    return Incidents.from_table(table, precision=precision)
