"""The table of `compare`, on real weeks shuffled and on planted rises.

A trial sums an array of daily counts by type and area where the job sums rows. The rest is the job's own code.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.verdicts.change import Source
from fastcrime import select
from fastcrime.compare.job import standard_periods
from fastcrime.compare.table import Tables, judged
from fastcrime.compare.trend import MONTHS_BEFORE, WEEKS_BEFORE, usual_band
from fastcrime.io import Incidents
from fastcrime.selection.areas import NOT_GIVEN
from fastcrime.selection.period_counts import PeriodCounts, TableCounts
from fastcrime.stats.change import UNCLEAR, UP, Blocks

PERIODS = {
    "7d": "7 days",
    "28d": "28 days or a month",
    "month": "28 days or a month",
    "year": "the year to date",
}
LEAST_IN_A_CELL = 30  # Offences in the period, before a rise is planted.


class Cube:
    """A source's events by type, area and day. Where it gives only months, they stand on the first."""

    def __init__(self, incidents: Incidents) -> None:
        source = Source(incidents)
        self.by_month = source.precision == "month"
        self.days = pd.date_range(source.day[0], source.day[-1])
        kind, types = pd.factorize(source.table["type"], use_na_sentinel=False)
        area, areas = pd.factorize(source.table["area"], sort=True, use_na_sentinel=False)
        self.types, self.areas = ([NOT_GIVEN if pd.isna(n) else str(n) for n in it] for it in (types, areas))
        self.counts = np.zeros((len(types), len(areas), len(self.days)))
        np.add.at(self.counts, (kind, area, self.days.get_indexer(source.table["time"])), 1)
        self.periods = cache(self._periods)

    def end(self, rng: np.random.Generator) -> int:
        """How many days a trial has: over a year, in whole fortnights or months."""
        ends = (
            np.flatnonzero(self.days.is_month_start) + 1
            if self.by_month
            else np.arange(0, len(self.days), 14)
        )
        return int(rng.choice(ends[ends > 420]))

    def _periods(self, days: int) -> dict[str, PeriodCounts]:
        time = self.days[:days]
        frame = pd.DataFrame({"time": time[time.is_month_start] if self.by_month else time})
        selection = select(Incidents.from_table(frame, precision="month" if self.by_month else "day"))
        return {key: PeriodCounts(selection, one) for key, one in standard_periods(selection)[0].items()}

    def table(self, counts: np.ndarray, period: str) -> pd.DataFrame:
        """One period's rows, for counts that end where the trial does."""
        layout = self.periods(counts.shape[2])[period]
        blocks = layout.block_of_day.reindex(self.days[: counts.shape[2]])
        sums = [
            counts @ (blocks[side].to_numpy()[:, np.newaxis] == np.arange(days.shape[1])) + 0 * days
            for side, days in layout.days._asdict().items()
        ]

        def summed(*over: int) -> TableCounts:
            parts = Blocks(*(part.sum(axis=over).reshape(-1, part.shape[2]) for part in sums))
            shown = np.array([parts.current.sum(axis=1), parts.earlier.sum(axis=1)], np.int64)
            everything = sums[2].sum(axis=(0, 1))[np.newaxis]
            return TableCounts(shown, parts, np.ones(shown.shape[1]), shown.sum(axis=0) > 0, everything)

        return judged(layout, Tables(summed(0, 1), summed(1), summed(0), summed()), self.types, self.areas)


def shuffled(counts: np.ndarray, weeks: int, rng: np.random.Generator) -> np.ndarray:
    """Put the last so many weeks in a random order."""
    order = np.arange(counts.shape[2])
    order[-7 * weeks :] = rng.permutation(order[-7 * weeks :].reshape(weeks, 7)).ravel()
    return counts[:, :, order]


def months_shuffled(counts: np.ndarray, days: pd.DatetimeIndex, rng: np.random.Generator) -> np.ndarray:
    """Put all the months in a random order, and thin each to the length of the one whose place it takes."""
    to = np.flatnonzero(days[: counts.shape[2]].is_month_start)
    came, length, moved = rng.permutation(to), days.days_in_month.to_numpy(), np.zeros(counts.shape)
    moved[:, :, to] = rng.binomial(counts[:, :, came].astype(int), length[to] / length[came] * 28 / 31)
    return moved


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    for name, incidents in sources.items():
        cube, rng, found = Cube(incidents), np.random.default_rng(seed), []
        for _ in range(trials):
            counts = cube.counts[:, :, : cube.end(rng)]
            found.append(_false_alarms(cube, counts, rng) | _power(cube, counts, rng))
        for label, hits in pd.DataFrame(found).items():
            yield label, name, int(hits.sum()), hits.count()
        yield (
            "The chart: a real week or month of a type in an area lies outside its band",
            name,
            *_outside(cube),
        )


def _false_alarms(cube: Cube, counts: np.ndarray, rng: np.random.Generator) -> dict[str, bool]:
    def flagged(moved: np.ndarray, period: str) -> bool:
        return (cube.table(moved, period)["verdict"] != UNCLEAR).any()

    weeks = counts.shape[2] // 7
    moved = months_shuffled(counts, cube.days, rng) if cube.by_month else shuffled(counts, weeks, rng)
    found = {
        f"All weeks or months shuffled: any row of {PERIODS[period]}": flagged(moved, period)
        for period in cube.periods(counts.shape[2])
    }
    found["All weeks or months shuffled: any row of any period"] = any(found.values())
    if not cube.by_month:
        found["The last 8 weeks shuffled: any row of 28 days"] = flagged(shuffled(counts, 8, rng), "28d")
    return found


def _power(cube: Cube, counts: np.ndarray, rng: np.random.Generator) -> dict[str, bool]:
    found, recent = {}, "month" if cube.by_month else "28d"
    for label, period, rise in (
        ("doubles for 28 days or a month", recent, 1.0),
        ("triples for 7 days", "7d", 2.0),
        ("rises by half for the year to date", "year", 0.5),
    ):
        if not (layout := cube.periods(counts.shape[2]).get(period)):
            continue
        days = cube.days[: counts.shape[2]].isin(layout.periods.current.days)
        large = np.argwhere(counts[:, :, days].sum(axis=2) >= LEAST_IN_A_CELL)
        large = [(kind, area) for kind, area in large if cube.areas[area] != NOT_GIVEN]
        if large:
            (kind, area), risen = large[rng.integers(len(large))], counts.copy()
            risen[kind, area, days] += rng.poisson(rise * counts[kind, area, days])
            verdict = cube.table(risen, period).set_index(["type", "area"])["verdict"]
            found[f"Power: one type in one area {label}"] = verdict[cube.types[kind], cube.areas[area]] == UP
    return found


def _outside(cube: Cube) -> tuple[int, int]:
    """How many counts lie outside their band, and how many have one, of the rows that expect 5 or more."""
    starts = (
        np.flatnonzero(cube.days.is_month_start) if cube.by_month else np.arange(0, len(cube.days) - 6, 7)
    )
    days = cube.days.days_in_month.to_numpy(float)[starts] if cube.by_month else np.full(len(starts), 7.0)
    series = np.add.reduceat(cube.counts[:, :, : starts[-1] + 7], starts, axis=2).reshape(-1, len(starts))
    outside = banded = 0
    for counts in series[series.mean(axis=1) >= 5]:
        low, high = usual_band(counts, days, MONTHS_BEFORE if cube.by_month else WEEKS_BEFORE)
        outside, banded = outside + ((counts < low) | (counts > high)).sum(), banded + np.isfinite(low).sum()
    return outside, banded
