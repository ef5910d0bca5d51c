"""How often the 90% range of the forecast's total holds what then happened.

A trial draws an area, all crime or one type, and a day of the source's last two years. It forecasts the 28 days
from then on (a month, where only months are known) from so much history, with the job's own `Total`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastcrime import select
from fastcrime._engine.arrays import Floats
from fastcrime.forecast.history import Days
from fastcrime.forecast.study import countable
from fastcrime.forecast.total import Total
from fastcrime.io import Incidents
from fastcrime.model_selection import Unit, Window
from fastcrime.selection.places import LEAST_INCIDENTS

HISTORIES = {
    "120 days": (120, 4),
    "one year": (365, 12),
    "three years": (1095, 36),
}  # In days, and in months.
DAYS, TESTED_DAYS = 28, 730
LARGE = 100  # Incidents in 28 days of the history. Below this, chance is most of the error.


@dataclass(frozen=True)
class Counts:
    """A source's incidents by `days`, of shape (series, days). A series is all crime or a type, in one area.

    The areas are the whole, its quarters and its sixteenths by number of incidents; `chance` draws the three
    sizes equally often. The first series is all crime in the whole.
    """

    days: Days
    unit: Unit
    seen: Floats
    all_crime: np.ndarray
    chance: Floats

    @classmethod
    def of(cls, incidents: Incidents) -> "Counts":
        selection, days, usable = countable(select(incidents))
        table, offences = selection.incidents.table[usable], selection.events.offences[usable]
        day = days.searchsorted(table["time"].to_numpy().astype("datetime64[D]"))
        kind = pd.factorize(table["type"], use_na_sentinel=False)[0]
        area, seen, chance = np.zeros(len(table), int), [], []
        for areas in (1, 4, 16):
            shape = areas, kind.max() + 1, len(days)
            cells = np.ravel_multi_index((area, kind, day), shape)
            by_type = np.bincount(cells, offences, np.prod(shape)).reshape(shape)
            seen += [np.vstack([part.sum(axis=0), part]) for part in by_type]
            chance += [1 / areas] * areas
            for axis in ("longitude", "latitude"):
                area = 2 * area + (table[axis] > table[axis].groupby(area).transform("median")).to_numpy()
        series = len(seen[0])
        all_crime = np.arange(series * len(seen)) % series == 0
        unit: Unit = "month" if incidents.precision == "month" else "day"
        return cls(days, unit, np.vstack(seen), all_crime, np.repeat(chance, series))

    def spans(self, history: str) -> np.ndarray:
        """Rows of three positions in `days`: where a history starts, where its window does, and where that stops."""
        monthly = self.unit == "month"
        starts = self.days == self.days.astype("datetime64[M]") if monthly else np.ones(len(self.days), bool)
        edges = np.append(np.flatnonzero(starts), len(self.days))
        before, after = HISTORIES[history][monthly], 1 if monthly else DAYS
        spans = edges[np.arange(before, len(edges) - after)[:, np.newaxis] + [-before, 0, after]]
        start, stop = spans[:, 1:].T
        whole = (self.days[stop - 1] - self.days[start]).astype(int) == stop - 1 - start
        return spans[whole & (start >= len(self.days) - TESTED_DAYS - 1)]

    def interval(self, series: int, first: int, start: int, stop: int) -> tuple[int, int]:
        """The range that `forecast` gives for the days from `start` to `stop`, with data from `first` on."""
        window = Window(self.days[start], self.days[stop - 1] + np.timedelta64(1, "D"))
        return Total.of(self.days[first:start], self.seen[series, first:start], self.unit, window).interval


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    """The trials in which the range held, for each history and kind of series that a source allows."""
    for name, incidents in sources.items():
        counts, rng = Counts.of(incidents), np.random.default_rng(seed)
        running = np.pad(counts.seen.cumsum(axis=1), [(0, 0), (1, 0)])
        for history in HISTORIES:
            first, start, stop = (spans := counts.spans(history)).T
            known, happened = running[:, start] - running[:, first], running[:, stop] - running[:, start]
            large, all_crime = known * DAYS >= LARGE * (start - first), counts.all_crime[:, np.newaxis]
            kinds = {
                "all crime": all_crime,
                "a large type": ~all_crime & large,
                "a small type": ~all_crime & ~large,
            }
            for kind, of_kind in kinds.items():
                # The job refuses a history with too few incidents in the half before its backtest.
                chance = (of_kind & (known >= 2 * LEAST_INCIDENTS)) * counts.chance[:, np.newaxis]
                if not chance.any():
                    continue
                drawn, hits = rng.choice(chance.size, trials, p=chance.ravel() / chance.sum()), 0
                for series, span in zip(*np.unravel_index(drawn, chance.shape), strict=True):
                    low, high = counts.interval(series, *spans[span])
                    hits += bool(low <= happened[series, span] <= high)
                yield (
                    f"The forecast total's 90% range holds: {history} of history, {kind}",
                    name,
                    hits,
                    trials,
                )
