"""Counts of each class by site, over groups of five events or more: all that `boosted` keeps of the past.

Sites are as in `features.sites`. Four things keep single incidents out:

- A site is left out if it has under five events, or if they are so old that they weigh under five. Where a
  circle sums the nearest sites, such sites are pooled in squares of growing size, until a square has enough.
- Ages are counted in quarters of a year. Weighed by the day, the count of a class with one incident would
  be its date.
- The weighed counts are rounded, so that no fraction links one incident across tables.
- Sites are sorted, as the order in which they first occur is that of single incidents.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Integers
from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.classify.archive import Fields
from fastcrime.classify.encoding import MOST_METRES, Examples
from fastcrime.features.sites import (
    Circle,
    distinct_rows,
    for_like_circles,
    shares_and_total,
    sites_of,
    sort_key,
    sum_nearest,
)
from fastcrime.io.disclosure import LEAST_EVENTS

Floats = NDArray[Any]  # NumPy types every bincount as whole numbers, also one with weights.

SMOOTHING = 8.0  # Chosen with the settings in boosted.py.
_AGE_STEP_DAYS = 91  # A convention. Steps of one day lower the log loss by under 0.0003.
# The squares nest in those of the circles, so that no subtraction of counts can isolate a smaller area.
_LEAST_POOLED_M, _POOLINGS = 50, 6
ROWS_IN_CACHE = 2048  # About 2 MB at 250 columns.


@dataclass(frozen=True)
class SiteTable:
    """A row for each site: its codes and then its square in `sites`, and its offences by class in `counts`."""

    sites: Integers
    counts: Integers

    def around(self, wanted: Integers, cells: int) -> NDArray[Any]:
        """The counts at each of these distinct sites or, with `cells`, at so many of the nearest."""
        if cells:
            return sum_nearest(self.counts, self.sites, wanted, cells)
        number, rows = distinct_rows(np.concatenate([self.sites, wanted]).T)
        counts = np.zeros((len(rows), self.counts.shape[1]))
        counts[number[: len(self.sites)]] = self.counts
        return counts[number[len(self.sites) :]]


@dataclass(frozen=True)
class SiteShares:
    """A table for each circle. Its names are those of `NeighbourShares`, which it stands in for."""

    circles: Sequence[Circle]
    tables: list[SiteTable]
    classes_: NDArray[np.int32]
    prior_: Floats

    @classmethod
    def empty(cls, circles: Sequence[Circle], past: Examples, label: NDArray[np.int32]) -> "SiteShares":
        """With the classes of these rows and their shares, but no tables yet."""
        classes = np.flatnonzero(np.bincount(label)).astype(np.int32)
        return cls(circles, [], classes, np.bincount(label, past.weight)[classes] / past.weight.sum())

    @classmethod
    def before(
        cls, ends: Sequence[int], circles: Sequence[Circle], past: Examples, label: NDArray[np.int32]
    ) -> list["SiteShares"]:
        """Count the rows before each of these positions, under their `label`."""
        empty = cls.empty(circles, past, label)
        classes, column = empty.classes_, empty.classes_.searchsorted(label)
        decayed = {
            half_life: [_decayed(past.days[:end], past.weight[:end], half_life) for end in ends]
            for half_life in {circle.half_life_days for circle in circles}
        }
        tables: dict[tuple[int, int], SiteTable] = {}

        def count(members: list[int]) -> None:
            site, sites = sites_of(past.frame, circles[members[0]])
            cell, size = site * len(classes) + column, (len(sites) + 1) * len(classes)
            events = np.zeros(len(sites))
            for period, (start, end) in enumerate(pairwise([0, *ends])):
                events += np.bincount(site[start:end], past.is_event[start:end], len(sites) + 1)[:-1]
                made: dict[tuple[float, bool], SiteTable] = {}
                for at in members:
                    circle = circles[at]
                    if (kind := (circle.half_life_days, circle.cells > 0)) not in made:
                        tally = np.bincount(cell[:end], decayed[circle.half_life_days][period], size)
                        made[kind] = _table(sites, events, tally.reshape(-1, len(classes))[:-1], circle)
                    tables[period, at] = made[kind]

        for_like_circles(count, circles)
        return [
            replace(empty, tables=[tables[period, at] for at in range(len(circles))])
            for period in range(len(ends))
        ]

    def transform(self, frame: pd.DataFrame, out: NDArray[np.float32] | None = None) -> NDArray[np.float32]:
        """For each circle, give a share for each class and then the number of neighbours."""
        width = len(self.classes_) + 1
        rows = np.empty((len(frame), len(self.circles) * width), np.float32) if out is None else out
        found: dict[int, tuple[NDArray[np.float32], NDArray[np.int32]]] = {}

        def look_up(members: list[int]) -> None:
            site, sites = sites_of(frame, self.circles[members[0]])
            site_of_row = site.astype(np.int32)
            for at in members:
                counts = np.pad(self.tables[at].around(sites, self.circles[at].cells), ((0, 1), (0, 0)))
                found[at] = shares_and_total(counts, self.prior_, SMOOTHING), site_of_row

        def fill(_: int, start: int, stop: int) -> None:
            for at, (by_site, site) in found.items():
                rows[start:stop, at * width : (at + 1) * width] = by_site.take(site[start:stop], axis=0)

        for_like_circles(look_up, self.circles)
        for_chunks(fill, len(frame), chunk=ROWS_IN_CACHE, threads=thread_count(None))
        return rows

    def state(self) -> dict[str, Any]:
        tables = [{"sites": table.sites, "counts": table.counts} for table in self.tables]
        return {"classes": self.classes_, "prior": self.prior_, "tables": tables}

    @classmethod
    def restore(cls, fields: Fields, circles: list[Circle], n_classes: int) -> "SiteShares":
        classes = fields.array("classes", np.int32, (None,), 0, n_classes - 1)
        if not len(classes) or (np.diff(classes) <= 0).any():
            raise ValueError("its counted classes are missing or out of order")
        tables = []
        for circle, part in zip(circles, fields.parts("tables", len(circles)), strict=True):
            shape = None, len(circle.same) + (2 if circle.cell_m else 0)
            sites = part.array("sites", np.int64, shape, -MOST_METRES, MOST_METRES)
            tables.append(SiteTable(sites, part.array("counts", np.int64, (len(sites), len(classes)), 0)))
        return cls(circles, tables, classes, fields.array("prior", np.float64, classes.shape, 1e-30, 1))


def _decayed(days: Integers, weight: Integers, half_life_days: float) -> Floats:
    """Weigh recent incidents more, with the total kept, so that a count still says how much is known."""
    decayed = weight * np.exp2((days[-1] - days) // _AGE_STEP_DAYS * (-_AGE_STEP_DAYS / half_life_days))
    return decayed * (weight.sum() / decayed.sum())


def _table(sites: Integers, events: Floats, tally: Floats, circle: Circle) -> SiteTable:
    kept = list(_large_enough(sites, events, tally, circle))
    sites, tally = (np.concatenate(parts) for parts in zip(*kept, strict=True))
    order = sort_key(sites.T).argsort(kind="stable")
    return SiteTable(sites.take(order, axis=0), tally.take(order, axis=0).round().astype(np.int64))


def _large_enough(
    sites: Integers, events: Floats, tally: Floats, circle: Circle
) -> Iterator[tuple[Integers, Floats]]:
    """Yield the sites with enough events and their tallies, and then the rest as they are pooled."""
    first = max(2, int(_LEAST_POOLED_M // circle.cell_m)) if circle.cell_m else 0
    for width in [first << doubled for doubled in range(_POOLINGS if circle.cells else 0)]:
        enough = _enough(events, tally)
        yield sites.take(enough, axis=0), tally.take(enough, axis=0)
        is_left = tally @ np.ones(tally.shape[1]) > 0
        is_left[enough] = False
        sites, events, tally = (part.compress(is_left, axis=0) for part in (sites, events, tally))
        sites[:, -2:] = sites[:, -2:] // width * width + width // 2
        number, rows = distinct_rows(sites.T)
        sites, events = sites.take(rows, axis=0), np.bincount(number, events)
        tally = np.column_stack([np.bincount(number, column) for column in tally.T])
    enough = _enough(events, tally)
    yield sites.take(enough, axis=0), tally.take(enough, axis=0)


def _enough(events: Floats, tally: Floats) -> NDArray[np.intp]:
    many = np.flatnonzero(events >= LEAST_EVENTS)
    return many[tally.take(many, axis=0).round() @ np.ones(tally.shape[1]) >= LEAST_EVENTS]
