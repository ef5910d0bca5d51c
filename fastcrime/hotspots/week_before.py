"""Which of the top places are new since the week before, judged from the same file.

The lower half of any list changes from week to week by chance, and a place's centre moves. So a place is new only
if last week's list had nothing there, and its latest week is beyond what its own past year would give.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from fastcrime.hotspots.places import PlaceFinder
from fastcrime.report.hotspots_findings import LISTED
from fastcrime.report.patrol_sheet import ON_SHEET
from fastcrime.selection import Selection
from fastcrime.stats.change import ALPHA

_BASELINE = pd.Timedelta(days=365)  # Every season once.
_SAME_PLACE = 1.5  # In radii between two centres. Discs so far apart share a seventh of their land.
_LEAST_EVENTS = 3  # In the latest week. Two may be one matter reported twice.
_MOST_RANKED = 5 * LISTED  # Enough for the ties at the end of last week's list.


@dataclass(frozen=True)
class LatestWeek:
    """The last seven whole days, or the last month if that is the source's `unit`."""

    first_day: pd.Timestamp
    last_day: pd.Timestamp
    unit: str

    @classmethod
    def of(cls, selection: Selection) -> "LatestWeek | None":
        """None unless the files have as many days with places before it."""
        days, by_month = selection.mappable_days, selection.incidents.precision == "month"
        if days.empty:
            return None
        last = selection.calendar.whole[-1]
        first = last.replace(day=1) if by_month else last - pd.Timedelta(days=6)
        enough = (days < first).sum() >= (28 if by_month else 7) and days[-1] >= first
        return cls(first, last, "month" if by_month else "week") if enough else None


def since_week_before(
    finder: PlaceFinder, top: pd.DataFrame, place: NDArray[np.intp], week: LatestWeek, least: int
) -> pd.DataFrame:
    """For a city's `top` places in order: the offences of the `latest_week`, their `rank_before` and if `new`.

    `place` has the position among them of each of the finder's rows, or -1. A hotspot has `least` offences.
    """
    latest = finder.time.between(week.first_day, week.last_day + pd.Timedelta(days=1), "left").to_numpy()
    earlier = finder.time.between(week.first_day - _BASELINE, week.first_day, "left").to_numpy()
    evidence = finder.selection.events.independent[finder.rows]
    offences, now, before = (
        np.bincount(place[rows] + 1, amounts[rows], len(top) + 1)
        for rows, amounts in ((latest, finder.weights), (latest, evidence), (earlier, evidence))
    )
    rank = _ranks_before(finder, top, place, finder.as_of(week.first_day), least)
    unlisted = ~(rank <= np.where(np.arange(len(top)) < ON_SHEET, ON_SHEET, LISTED))
    rose = (now[1:] >= _LEAST_EVENTS) & (expected_by_chance(now, before) <= ALPHA)
    columns = {"latest_week": offences[1:], "rank_before": rank}
    return pd.DataFrame(columns, top.index).astype("Int64").assign(new=pd.array(unlisted & rose, "boolean"))


def expected_by_chance(now: NDArray[Any], before: NDArray[Any]) -> NDArray[np.float64]:
    """How many places in the city would have so large a share of their events in the latest week, by chance.

    The first of each array is for the rest of the city. Any of the week's events could have been the first of such
    a cluster, and then each other event there falls in the week as often as the city's events do. A cluster
    of k events is so counted k times.

    Examples
    --------
    >>> expected_by_chance(np.array([93.0, 5, 2]), np.array([5_094.0, 3, 3])).round(3).tolist()
    [0.0, 3.737]
    """
    share = now.sum() / max(now.sum() + before.sum(), 1)
    others, earlier = (now[1:] - 1).clip(0).astype(np.int64), before[1:].astype(np.int64)
    tail = np.where(others > 0, bdtrc((others - 1).clip(0), (others + earlier).clip(1), share), 1)
    return now.sum() * tail / (others + 1)


def _ranks_before(
    finder: PlaceFinder, top: pd.DataFrame, place: NDArray[np.intp], offences: NDArray[np.float64], least: int
) -> NDArray[np.float64]:
    """The best rank on last week's list at each place, or NaN. Outlines keep their shapes, and are ranked again."""
    if (discs := finder.discs) is None:
        of_spot = np.zeros(len(offences), np.intp)
        of_spot[finder.spot] = place + 1
        totals = pd.Series(np.bincount(of_spot, offences, len(top) + 1)[1:])
        return totals.where(totals >= least).rank(method="first", ascending=False).to_numpy()
    centres, had = finder.best_discs(offences, least, _MOST_RANKED), offences > 0
    totals = np.bincount(discs.holding(centres, had), offences[had], len(centres) + 1)[:-1]
    listed = centres[np.lexsort([*finder.city.projection.to_degrees(centres)[::-1], -totals])[:LISTED]]
    here = finder.city.projection.to_metres(top["longitude"], top["latitude"])
    same = np.hypot(*(here[:, np.newaxis] - listed).T) < _SAME_PLACE * discs.radius_m
    ranks = np.where(same.T, np.arange(1.0, len(listed) + 1), np.inf).min(axis=1, initial=np.inf)
    return np.where(np.isfinite(ranks), ranks, np.nan)
