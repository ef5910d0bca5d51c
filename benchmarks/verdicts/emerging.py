"""Emerging and cooling places, on real incidents whose periods or dates are put in a random order."""

from collections.abc import Iterator
from copy import copy

import numpy as np
import pandas as pd

from benchmarks.verdicts.places import events_of
from fastcrime import select
from fastcrime.hotspots.cities import find_cities
from fastcrime.hotspots.discs import RADIUS_M
from fastcrime.hotspots.emerging import Patterns, find_patterns
from fastcrime.hotspots.job import ranked_places
from fastcrime.hotspots.places import LISTED, PlaceFinder
from fastcrime.hotspots.surface import map_city
from fastcrime.io import Incidents
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.report.emerging import COOLING, EMERGING, group_of

FEWER = 5  # A trial classes every cell of a city four times, so there are a fifth as many.
TYPES, LEAST_PLANTED = 4, 12


class Source:
    """The incidents of some `types`, with their places ranked, to be classed under other dates."""

    def __init__(self, incidents: Incidents, types: str | None) -> None:
        selection = select(incidents, types=types).needing("count", "event", "place")
        city = find_cities(selection)[0]
        surface = map_city(selection, city, cell_m=None, kernel="quartic", bandwidth_m=100)
        self.finder = PlaceFinder(selection, city, surface, RADIUS_M)
        self.places, self.place = ranked_places([self.finder], [LEAST_EVENTS], None)
        self.real = find_patterns(self.finder, self.places, self.place)
        period = self.real.periods.numbers(self.finder.time)
        self.rows, self.period = np.flatnonzero(period >= 0), period[period >= 0]

    def classed(self, rows: np.ndarray, period: np.ndarray, spot: np.ndarray | None = None) -> Patterns:
        """With only these of the finder's rows, in these periods, and perhaps at other points."""
        finder, starts = (
            copy(self.finder),
            pd.DatetimeIndex([one.days[0] for one in self.real.periods.periods]),
        )
        finder.rows, finder.weights, finder.time = (
            finder.rows[rows],
            finder.weights[rows],
            pd.Series(starts[period]),
        )
        finder.spot = finder.spot[rows] if spot is None else spot
        return find_patterns(finder, self.places, self.place)


def _claims_change(classes: pd.DataFrame) -> bool:
    return bool(group_of(classes).isin([EMERGING, COOLING]).any())


def _trial(source: Source, rng: np.random.Generator) -> dict[str, bool]:
    rows, last = source.rows, len(source.real.periods) - 1
    reordered, shuffled = rng.permutation(last + 1)[source.period], rng.permutation(source.period)
    by_period = source.classed(rows, reordered)
    kept = rng.random(len(rows)) < 1 - shuffled / last / 2
    falling = source.classed(rows[kept], shuffled[kept])

    doubled, tripled = rng.choice(min(LISTED, len(source.places)), 2, replace=False)
    place = source.place[source.finder.rows[rows]]
    copies = 1 + rng.binomial((place == doubled) + 2 * (place == tripled), reordered / last)
    trend = source.classed(rows.repeat(copies), reordered.repeat(copies)).places["trend"]

    finder, cells = source.finder, by_period.cells
    cell = finder.surface.grid.cell_of(finder.places)
    quiet = rng.choice(np.flatnonzero(np.isin(cell, cells.index[cells["hot_periods"] == 0])))
    more = rng.choice(rows, max(LEAST_PLANTED, round(source.real.place_offences[:LISTED].mean())))
    spot = np.append(finder.spot[rows], np.full(len(more), quiet))
    new = source.classed(np.append(rows, more), np.append(reordered, np.full(len(more), last)), spot)
    return {
        "Periods in random order: over 1% of the cells get a trend": (cells["trend"] != "none").mean() > 0.01,
        "Periods in random order: any cell gets a trend": (cells["trend"] != "none").any(),
        "Periods in random order: any top place is emerging or cooling": _claims_change(
            by_period.places[:LISTED]
        ),
        "Dates shuffled, and the city falls by half: any ranked place is diminishing": (
            falling.places["pattern"] == "diminishing"
        ).any(),
        "Dates shuffled, and the city falls by half: any cell is emerging or cooling": _claims_change(
            falling.cells
        ),
        "Power: a top place doubles steadily, and is rising": trend[doubled] == "rising",
        "Power: a top place triples steadily, and is rising": trend[tripled] == "rising",
        "Power: a quiet point is like a top place in the last period, and is new": (
            new.cells["pattern"][cell[quiet]] == "new"
        ),
    }


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    for name, incidents in sources.items():
        rng, found = np.random.default_rng(seed), []
        choices = [None, *events_of(incidents)["type"].value_counts().index[:TYPES]]
        for types, share in zip(
            choices, np.array_split(range(max(trials // FEWER, 1)), len(choices)), strict=True
        ):
            source = Source(incidents, types)
            found += [_trial(source, rng) for _ in share]
        yield from ((label, name, int(hits), len(found)) for label, hits in pd.DataFrame(found).sum().items())
