"""Hotspots, hot cells and near repeats, on real incidents with their places or dates made random."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fastcrime import select
from fastcrime.hotspots.cities import find_cities
from fastcrime.hotspots.discs import RADIUS_M
from fastcrime.hotspots.near_repeats import find_near_repeats
from fastcrime.hotspots.places import PlaceFinder
from fastcrime.hotspots.surface import map_city
from fastcrime.io import Incidents, Quality
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.report.hotspots_findings import repeating_types

SIZES = 300, 1_000, 3_000
REPEATED = 0.3


def events_of(incidents: Incidents) -> pd.DataFrame:
    selection = select(incidents).needing("count", "event", "day", "place")
    table = incidents.table.filter(["time", "longitude", "latitude", "type"])[selection.used]
    return table.sort_values("time", ignore_index=True, kind="stable")


def drawn(events: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Some hundreds or thousands of successive events, of all types or of one of the ten commonest."""
    if rng.random() < 0.5:
        common = events["type"].value_counts().head(10)
        events = events[events["type"] == rng.choice(common.index[common >= SIZES[0]])]
    size = min(rng.choice(SIZES), len(events))
    # At least 90 days of them, by taking every few.
    step = max(1, round(90 * len(events) / size / (events["time"].iloc[-1] - events["time"].iloc[0]).days))
    return events[rng.integers(len(events) - size * step + 1) :: step].head(size).reset_index(drop=True)


def mapped(table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The places, largest first, and the hot cells. Only the bandwidth, which neither depends on, is given."""
    quality = Quality(incident_column="number" if "number" in table else None)
    selection = select(Incidents.from_table(table, quality=quality)).needing("count", "event", "place")
    city = find_cities(selection)[0]
    surface = map_city(selection, city, cell_m=None, kernel="quartic", bandwidth_m=100)
    finder = PlaceFinder(selection, city, surface, RADIUS_M)
    places = finder.ranked(LEAST_EVENTS)[0]
    return places.sort_values(["incidents", "longitude"], ascending=[False, True]), surface.gi.hot


def scattered(table: pd.DataFrame, box: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Spread events evenly over a `box`, and repeat some under their numbers."""
    longitude, latitude = rng.uniform(*box, (len(table), 2)).T
    table = table.assign(longitude=longitude, latitude=latitude, number=np.arange(len(table)))
    copies = 1 + (rng.random(len(table)) < REPEATED) * rng.geometric(0.5, len(table))
    return table.loc[table.index.repeat(copies)].reset_index(drop=True)


def near_repeats_found(table: pd.DataFrame, seed: int) -> bool:
    found = find_near_repeats(
        select(Incidents.from_table(table)).needing("count", "event", "place"), 99, seed
    )
    return bool(found.table.marked.any(axis=None)) or len(repeating_types(found)) > 0


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    for name, incidents in sources.items():
        events, rng, hits = events_of(incidents), np.random.default_rng(seed), np.zeros(5, int)
        box = events[["longitude", "latitude"]].quantile([0.05, 0.95]).to_numpy()
        for trial in range(trials):
            table = drawn(events, rng)
            even = scattered(table, box, rng)
            places, hot = mapped(even)
            hits[:2] += places["beyond_chance"].any(), hot.any()
            planted = even["number"].isin(rng.choice(len(table), 12, replace=False))
            even.loc[planted, ["longitude", "latitude"]] = box.mean(axis=0) + rng.uniform(
                -1e-3, 1e-3, (planted.sum(), 2)
            )
            hits[2] += mapped(even)[0]["beyond_chance"].any()
            if incidents.precision != "month":
                table["time"] = rng.permutation(table["time"])
                hits[3] += near_repeats_found(table, trial)
                again = table.sample(frac=0.05, random_state=trial)
                later = again["time"] + pd.to_timedelta(rng.integers(1, 8, len(again)), "D")
                hits[4] += near_repeats_found(
                    pd.concat([table, again.assign(time=later)], ignore_index=True), trial
                )
        labels = [
            "Even scatter with repeated rows: any hotspot",
            "Even scatter with repeated rows: any hot cell",
            "Power: 12 of those events moved within about 100 m of a point",
            "Dates shuffled: any Knox band marked, or a headline",
            "Power: one event in 20 repeated at its place within a week",
        ]
        yield from (
            (label, name, n, trials)
            for label, n in zip(labels[: 3 if incidents.precision == "month" else 5], hits, strict=False)
        )


def steadiness(incidents: Incidents, weeks: int) -> tuple[int, int]:
    """With a rolling 90 days, how many of each week's top ten lie within 200 m of the next week's top twenty."""
    events, projection, lists = events_of(incidents), select(incidents).projection, []
    for end in pd.date_range(
        events["time"].iloc[0].normalize() + pd.Timedelta(days=90), events["time"].iloc[-1], freq="7D"
    )[-weeks - 1 :]:
        places = mapped(events[events["time"].between(end - pd.Timedelta(days=90), end, "left")])[0]
        lists.append(projection.to_metres(places["longitude"], places["latitude"]))
    near = [KDTree(after[:20]).query(before[:10])[0] <= 200.5 for before, after in pairwise(lists)]
    return int(np.sum(near)), int(np.size(near))
