"""The patrol sheet's new places, on real incidents whose dates are shuffled."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.verdicts.places import events_of
from fastcrime import select
from fastcrime.hotspots.cities import find_cities
from fastcrime.hotspots.discs import RADIUS_M
from fastcrime.hotspots.job import ranked_places
from fastcrime.hotspots.places import PlaceFinder
from fastcrime.hotspots.surface import map_city
from fastcrime.hotspots.week_before import LatestWeek
from fastcrime.io import Incidents
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.report.patrol_sheet import ON_SHEET

MOST_EVENTS = 5_000  # A year of one type in a few districts.
LEAST_PLANTED = 6


def a_year(events: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Twelve months of all types or of one of the ten commonest, as far around a random event as has enough."""
    month = events["time"].to_numpy().astype("M8[M]")
    first = month[0] + rng.integers((month[-1] - month[0]).astype(int) - 10)
    year = events[slice(*month.searchsorted([first, first + 12]))]
    if rng.random() < 0.8:
        common = year["type"].value_counts().head(10)
        year = year[year["type"] == rng.choice(common.index[common >= 500])]
    points = year[["longitude", "latitude"]].to_numpy()
    return year.iloc[np.hypot(*(points - rng.choice(points)).T).argsort()[:MOST_EVENTS]].reset_index(
        drop=True
    )


def sheet(table: pd.DataFrame, last: str, precision: str | None) -> tuple[pd.DataFrame, LatestWeek]:
    """The top ten. Only the bandwidth, which they do not depend on, is given."""
    incidents = Incidents.from_table(table, precision=precision)
    selection = select(incidents, last=last).needing("count", "event", "place").in_period()
    city, week = find_cities(selection)[0], LatestWeek.of(selection)
    surface = map_city(selection, city, cell_m=None, kernel="quartic", bandwidth_m=100)
    places = ranked_places([PlaceFinder(selection, city, surface, RADIUS_M)], [LEAST_EVENTS], week)[0]
    return places.head(ON_SHEET), week


def with_a_new_place(
    table: pd.DataFrame, top: pd.DataFrame, week: LatestWeek, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    """Add enough events for the list within about 100 m of a real one, in the latest week; and give that point."""
    points, listed = (rows[["longitude", "latitude"]].to_numpy() for rows in (table, top))
    apart = np.abs(points[:, np.newaxis] - listed).max(axis=2).min(axis=1, initial=np.inf)
    away = apart >= min(0.005, apart.max())  # In degrees: off the listed places.
    point, size = rng.choice(points[away]), max(LEAST_PLANTED, top["incidents"].to_numpy()[-1:].sum() + 1)
    longitude, latitude = (point + rng.uniform(-8e-4, 8e-4, (size, 2))).T
    time = week.first_day + pd.to_timedelta(rng.integers(7, size=size) * (week.unit == "week"), "D")
    added = pd.DataFrame({"time": time, "longitude": longitude, "latitude": latitude})
    return pd.concat([table, added], ignore_index=True), point


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    for name, incidents in sources.items():
        events, rng, hits = events_of(incidents), np.random.default_rng(seed), np.zeros(3, int)
        precision = "month" if incidents.precision == "month" else "day"
        for _ in range(trials):
            table = a_year(events, rng).drop(columns="type")
            table["time"] = rng.permutation(table["time"].dt.normalize())
            last = str(rng.choice(["1m", "3m"] if precision == "month" else ["7d", "28d", "90d"]))
            top, week = sheet(table, last, precision)
            hits[:2] += top["new"].any(), top["rank_before"].fillna(np.iinfo(int).max).gt(ON_SHEET).any()
            planted, point = with_a_new_place(table, top, week, rng)
            top = sheet(planted, last, precision)[0]
            there = np.abs(top[["longitude", "latitude"]] - point).max(axis=1) < 0.003
            hits[2] += top["new"][there].any()
        yield "Dates shuffled: any of the top ten is new", name, hits[0], trials
        yield (
            "Dates shuffled: any of the top ten was not in last week's",
            name,
            hits[1],
            trials,
        )
        yield (
            "Power: enough events for the top ten added at one place in the last week",
            name,
            hits[2],
            trials,
        )
