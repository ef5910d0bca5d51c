"""Peak hours and days, on real incidents moved around the week; and the change test under `last` and `weekdays`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.verdicts.change import DAY, Source, risen
from fastcrime import select
from fastcrime.io import Incidents
from fastcrime.selection.aoristic import peak_times
from fastcrime.selection.change import compare
from fastcrime.selection.periods import pair_periods

WEEKS, PLANTED = 13, 0.4
SIZES = 10, 30, 100, 1_000
HOUR = 60 * np.timedelta64(1, "m")


def moved(time: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle whole days, and shift each day's clock by an amount of its own. Bursts stay together."""
    first = time.min().astype("M8[D]")
    day, minute = np.divmod((time - first) // np.timedelta64(1, "m"), 1_440)
    minute = (minute + rng.integers(1_440, size=7 * WEEKS)[day]) % 1_440
    return first + rng.permutation(7 * WEEKS)[day] * DAY + minute * np.timedelta64(1, "m")


def peaks(incidents: Incidents, trials: int, rng: np.random.Generator) -> Iterator[tuple[str, int]]:
    """A group is the events nearest to one of them, in 13 weeks."""
    selection = select(incidents).needing("count", "event", "day", "place")
    rows, hits = selection.used & selection.incidents.timed, np.zeros(4, int)
    times, points = selection.incidents.table["time"].to_numpy()[rows], selection.placement.points[rows]
    days = selection.calendar.whole.to_numpy()[: -7 * WEEKS]
    for _ in range(trials):
        within = np.flatnonzero((times >= (first := rng.choice(days))) & (times < first + 7 * WEEKS * DAY))
        near = np.argsort(np.hypot(*(points[within] - points[rng.choice(within)]).T))
        order, group = np.argsort(near), np.full(len(within), -1)
        group[order < rng.choice(SIZES)] = 0
        time = moved(times[within], rng)
        peak = peak_times(select(Incidents.from_table(pd.DataFrame({"time": time}))), group, 1)[0]
        hits[:2] += bool(peak.hours), bool(peak.days)

        planted, group = near[:30][rng.random(30) < PLANTED], np.where(order < 30, 0, -1)
        fridays = np.busday_offset(first.astype("M8[D]"), np.arange(WEEKS - 1), "forward", "Fri")
        nights = rng.choice(fridays, len(planted)) + rng.integers(2, size=len(planted)) * DAY
        time[planted] = nights + 20 * HOUR + rng.integers(240, size=len(planted)) * np.timedelta64(1, "m")
        peak = peak_times(select(Incidents.from_table(pd.DataFrame({"time": time}))), group, 1)[0]
        hits[2:] += bool(peak.hours), bool(peak.days)
    yield "Days shuffled and clocks shifted: peak hours", hits[0]
    yield "Days shuffled and clocks shifted: peak days", hits[1]
    yield "Power: 40% of 30 events on Friday and Saturday evenings: peak hours", hits[2]
    yield "Power: 40% of 30 events on Friday and Saturday evenings: peak days", hits[3]


def changes(source: Source, trials: int, rng: np.random.Generator) -> Iterator[tuple[str, int]]:
    """The 52 weeks before a random day are put in a random order."""
    for name, filters in {
        "last 7 days": {"last": "7d"},
        "last 90 days": {"last": "90d"},
        "Fridays and Saturdays": {"weekdays": "fri,sat"},
    }.items():
        hits = np.zeros(2, int)
        for _ in range(trials):
            first = source.day[0] + rng.integers((source.day[-1] - source.day[0]) // DAY - 363) * DAY
            rows = slice(*source.day.searchsorted([first, first + 364 * DAY]))
            week, day = np.divmod((source.day[rows] - first) // DAY, 7)
            table = pd.DataFrame({"time": first + (7 * rng.permutation(52)[week] + day) * DAY})
            for planted in range(2):
                selection = select(Incidents.from_table(table, precision="day"), **filters)
                periods = pair_periods(selection)[0][0]
                verdict = compare(selection, periods).total["verdict"]
                hits[planted] += verdict == "up" or (verdict == "down" and not planted)
                table = risen(table, pd.Series(periods.current.holds(table["time"])), rng)
        yield f"Weeks shuffled, {name}: the total", hits[0]
        yield f"Power: a 30% rise in the total, {name}", hits[1]


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    for name, incidents in sources.items():
        if incidents.precision == "minute":
            rng = np.random.default_rng(seed)
            for label, hits in (*peaks(incidents, trials, rng), *changes(Source(incidents), trials, rng)):
                yield label, name, hits, trials
