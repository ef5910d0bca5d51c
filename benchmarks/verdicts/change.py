"""The change test, on real days shuffled and on planted rises."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fastcrime import select
from fastcrime.io import Incidents
from fastcrime.io.recognise.subjects import district_column
from fastcrime.selection import Selection
from fastcrime.selection.change import Comparison, compare
from fastcrime.selection.periods import pair_periods

DAY = np.timedelta64(1, "D")
RISE = 0.3
LEAST_AREA_SHARE = 0.001  # Below this, a "district" is a miscoding with a few rows a year.


class Source:
    """A source's events on whole days, in order of day, with only the columns that the test reads."""

    def __init__(self, incidents: Incidents) -> None:
        selection, column = select(incidents).needing("count", "event", "day"), district_column(incidents)
        table = incidents.table.filter(["time", "type", column])[selection.used]
        table = table.assign(area=pd.Categorical(table.pop(column) if column else squares(selection)))
        self.table = table.assign(time=table["time"].dt.normalize()).sort_values("time", ignore_index=True)
        self.day = self.table["time"].to_numpy().astype("M8[D]")
        self.precision = "month" if incidents.precision == "month" else "day"
        self.quality = replace(incidents.quality, incident_column=None, agency_column=None)

    def until(self, rng: np.random.Generator, history: bool) -> tuple[pd.DataFrame, np.datetime64]:
        """The rows of two periods that end at random, with all earlier rows or none, and their first day."""
        if self.precision == "month":
            months = np.unique(self.day)
            at = rng.integers(len(months) - 1)
            first, stop = months[at], months[at + 1] + DAY
        else:
            first = self.day[0] + rng.integers((self.day[-1] - self.day[0]) // DAY - 54) * DAY
            stop = first + 56 * DAY
        return self.table[0 if history else self.day.searchsorted(first) : self.day.searchsorted(stop)], first

    def judged(self, table: pd.DataFrame) -> Comparison:
        selection = select(Incidents.from_table(table, precision=self.precision, quality=self.quality))
        return compare(selection, pair_periods(selection)[0][0], "area")


def squares(selection: Selection) -> np.ndarray:
    """For a source that names no areas, squares of 20 km stand in."""
    column, row = (selection.placement.points[selection.used] // 20_000).T
    return column * 1_000 + row


def shuffled(table: pd.DataFrame, first: np.datetime64, days: int, rng: np.random.Generator) -> pd.DataFrame:
    """Shuffle the last 56 days in runs of so many `days`."""
    day = (table["time"].to_numpy().astype("M8[D]") - first) // DAY
    moved = np.where(day < 0, day, rng.permutation(56 // days)[day.clip(0) // days] * days + day % days)
    return table.assign(time=first + moved * DAY)


def months_shuffled(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Put all the months in a random order, and thin each to the length of the one whose place it takes."""
    month, months = pd.factorize(table["time"])
    to = months[rng.permutation(len(months))]
    kept = rng.random(len(table)) < (to.days_in_month / months.days_in_month * 28 / 31).to_numpy()[month]
    return table.assign(time=to[month])[kept]


def risen(table: pd.DataFrame, rows: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    return pd.concat([table, table[rows & (rng.random(len(table)) < RISE)]], ignore_index=True)


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    for name, incidents in sources.items():
        source, rng = Source(incidents), np.random.default_rng(seed)
        by_month = source.precision == "month"
        nulls = [("Days", 1, False), ("Weeks", 7, False), ("Days", 1, True), ("Weeks", 7, True)]
        for unit, days, history in [("Months", 0, True)] if by_month else nulls:
            flagged = np.zeros(3, int)
            for _ in range(trials):
                table, first = source.until(rng, history)
                found = source.judged(
                    months_shuffled(table, rng) if by_month else shuffled(table, first, days, rng)
                )
                tables = found.total.to_frame().T, found.by_type, found.by_area
                flagged += [part.filter(["verdict"]).isin(["up", "down"]).any(axis=None) for part in tables]
            for what, hits in zip(("the total", "any type", "any area"), flagged, strict=True):
                yield (
                    f"{unit} shuffled, {'after history' if history else '56 days alone'}: {what}",
                    name,
                    hits,
                    trials,
                )
        yield from _power(source, name, trials, rng)


def _power(
    source: Source, name: str, trials: int, rng: np.random.Generator
) -> Iterator[tuple[str, str, int, int]]:
    shares = source.table["area"].value_counts(normalize=True)
    areas, found = shares.index[shares >= LEAST_AREA_SHARE], np.zeros(2, int)
    for _ in range(trials):
        table, _ = source.until(rng, history=True)
        current = table["time"] > table["time"].max() - pd.Timedelta(days=28)
        area = areas[rng.integers(len(areas))]
        by_area = source.judged(risen(table, current & (table["area"] == area), rng)).by_area
        label = f"{area:.0f}" if isinstance(area, float) else str(area)
        found[0] += by_area["verdict"].get(label) == "up"
        found[1] += source.judged(risen(table, current, rng)).total["verdict"] == "up"
    yield "Power: a 30% rise in one area", name, found[0], trials
    yield "Power: a 30% rise in the total", name, found[1], trials
