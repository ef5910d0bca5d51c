"""Emerging, persistent and cooling places: each cell and each ranked place, followed from period to period."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from fastcrime._engine.arrays import Floats, Indices
from fastcrime.errors import Note
from fastcrime.hotspots.clusters import LEAST_TIMES_AVERAGE
from fastcrime.hotspots.equal_periods import EqualPeriods
from fastcrime.hotspots.getis_ord import gi_scores
from fastcrime.hotspots.patterns import classify_places, spots_of
from fastcrime.hotspots.places import LISTED, PlaceFinder
from fastcrime.io.values import TEXT
from fastcrime.messages.wording import counted
from fastcrime.report.emerging import COOLING, EMERGING, group_of
from fastcrime.selection.labels import addresses_in
from fastcrime.stats.exact import binomial_test

LEAST_PERIODS = 10  # Mann and Kendall's test needs them.
MOST_PERIODS = 26  # Two years of 28 days, so that each season comes twice.
_LEAST_QUARTERS = 12  # From three years on, quarters are used: their counts show more.
_LEAST_EVENTS = 5  # In a period. With fewer, hardly a cell could be hot.
_LISTED_CHANGES = 8  # Of each kind, to fit a page.


@dataclass(frozen=True, eq=False)
class Patterns:
    """How one city's cells and places fared over time. With a `note`, they could not be classed.

    Attributes
    ----------
    periods : EqualPeriods
    cells : pandas.DataFrame
        `pattern`, `trend` and `hot_periods` for each cell of the study area, indexed by its flat number.
    places : pandas.DataFrame
        The same for each ranked place, indexed by its rank.
    changes : pandas.DataFrame
        The same for the middles of the patches of cells that emerged or cooled the most, with their `address`,
        `longitude` and `latitude`.
    place_offences, change_offences : ndarray of shape (rows, periods)
        In each of `places`, and in the three by three cells around each of `changes`.
    offences : ndarray of shape (periods,)
        In the whole city.
    note : Note or None
    """

    periods: EqualPeriods
    cells: pd.DataFrame
    places: pd.DataFrame
    changes: pd.DataFrame = field(default_factory=pd.DataFrame)
    place_offences: Floats = field(default_factory=lambda: np.empty((0, 0)))
    change_offences: Floats = field(default_factory=lambda: np.empty((0, 0)))
    offences: Floats = field(default_factory=lambda: np.empty(0))
    note: Note | None = None

    def metrics(self) -> dict[str, Any]:
        """The figures, as in metrics.json."""
        return {
            "periods": [*map(str, self.periods.periods)],
            "cells": self.cells["pattern"].value_counts().sort_index(),
            "cell_trends": self.cells["trend"].value_counts().sort_index(),
            "note": self.note,
        }


def find_patterns(finder: PlaceFinder, places: pd.DataFrame, place: Indices) -> Patterns:
    """Class the cells of a city, and its `places`. `place` has the label in those of each row of the selection."""
    selection, surface = finder.selection, finder.surface
    events = selection.events.independent[finder.rows]
    periods, period, note = _periods(finder, events)
    cells = pd.Index(np.flatnonzero(surface.study_area))
    if note:
        return Patterns(periods, _unclassed(cells), _unclassed(places.index), note=note)

    def by_period(amounts: NDArray[np.int64], group: Indices, size: int) -> Floats:
        slots = (group + 1) * (len(periods) + 1) + period + 1
        sums = np.bincount(slots, amounts, (size + 1) * (len(periods) + 1))
        return np.asarray(sums, np.float64).reshape(size + 1, -1)[1:, 1:]

    cell = cells.get_indexer(surface.grid.cell_of(finder.places))[finder.spot]
    own, around = by_period(events, cell, len(cells)), _neighbours(surface.study_area)
    totals = by_period(events, np.zeros_like(cell), 1)[0]
    sums, spots = _hot_cells(own, around)
    by_cell = classify_places(sums, totals, spots, len(cells)).set_axis(cells)

    ranked = places.index.get_indexer(place[finder.rows])
    land = places["area_km2"].to_numpy() / surface.area_km2
    by_place = _classify_ranked(by_period(events, ranked, len(places)), totals, land)

    middles = _largest_changes(by_cell, surface.study_area, sums, own, totals)
    patch = np.full(len(cells) + 1, -1)
    patch[around[:, middles]] = np.arange(len(middles))
    patch, of_row = np.append(patch[:-1], -1)[cell], np.full(len(place), -1)
    of_row[finder.rows] = np.where(period < 0, -1, patch)
    longitude, latitude = surface.projection.to_degrees(surface.grid.centres_of(cells[middles]))
    changes = by_cell.iloc[middles].reset_index(drop=True).assign(longitude=longitude, latitude=latitude)
    changes = changes.join(addresses_in(selection, of_row, of_row >= 0)["name"].rename("address"))
    return Patterns(
        periods,
        by_cell,
        by_place.set_axis(places.index),
        changes,
        by_period(finder.weights, ranked, len(places)),
        by_period(finder.weights, patch, len(middles)),
        by_period(finder.weights, np.zeros_like(cell), 1)[0],
    )


def _periods(finder: PlaceFinder, events: NDArray[np.int64]) -> tuple[EqualPeriods, Indices, Note | None]:
    """The periods to follow, that of each row, and the reason if they do not serve."""
    selection = finder.selection
    periods = EqualPeriods.of(selection, quarters=True)
    periods = periods if len(periods) >= _LEAST_QUARTERS else EqualPeriods.of(selection)
    number = periods.numbers(finder.time)
    totals = np.bincount(number + 1, events, len(periods) + 1)[1:]
    # A period with next to nothing would end every hot spot, as when a type is out of season or was renamed.
    kept = np.flatnonzero(totals >= _LEAST_EVENTS)[-MOST_PERIODS:]
    need = f"Finding emerging and cooling places needs {LEAST_PERIODS} periods of {periods.each}"
    note = None
    if selection.on_area_centres:
        note = Note("No place is classed as emerging or cooling: the points stand for areas.", "area_centres")
    elif len(periods) < LEAST_PERIODS:
        note = Note(f"{need}, and the data has {len(periods) or 'none'}.", "too_little_history")
    elif len(kept) < LEAST_PERIODS or kept[-1] < len(periods) - 1:
        text = (
            f"{need} with at least {counted(_LEAST_EVENTS, 'incident')} each, including the latest. The data has "
            f"{len(kept)} such periods, and the latest has {counted(round(totals[-1]), 'incident')}."
        )
        note = Note(text, "too_few_rows")
    return periods.take(kept), np.append(pd.Index(kept).get_indexer(range(len(periods))), -1)[number], note


def _unclassed(index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(index=index, columns=["pattern", "trend"], dtype=TEXT)


def _neighbours(study_area: NDArray[np.bool_]) -> Indices:
    """The three by three cells around each cell of the study area, by their positions in it; -1 outside."""
    position = np.full(np.add(study_area.shape, 2), -1)
    position[1:-1, 1:-1][study_area] = np.arange(study_area.sum())
    row, column = np.nonzero(study_area)
    return np.array([position[row + north, column + east] for north in range(3) for east in range(3)])


def _hot_cells(counts: Floats, around: Indices) -> tuple[Floats, NDArray[np.int8]]:
    """The sums around each cell in each period, and whether Gi* finds them hot or cold."""
    sums, spots = np.empty(counts.shape[::-1]), np.empty(counts.shape[::-1], np.int8)
    sizes = (around >= 0).sum(axis=0).astype(np.float64)
    for period, column in enumerate(counts.T):
        values = np.append(column, 0)
        sums[period] = values[around].sum(axis=0)
        spots[period] = spots_of(*gi_scores(values[:-1], sums[period], sizes), len(sizes))
    return sums.T, spots.T


def _classify_ranked(counts: Floats, totals: Floats, land: Floats) -> pd.DataFrame:
    """A place with this share of the `land` is hot in a period if it is twice as dense as the city, beyond chance."""
    candidates = int(1 / np.median(land)) if len(land) else 0
    dense = counts >= LEAST_TIMES_AVERAGE * np.outer(land, totals)
    p = np.where(dense, binomial_test(counts, totals, land.clip(max=1)[:, np.newaxis]), 1)
    spots = np.column_stack([spots_of(np.ones(len(land)), column, candidates) for column in p.T])
    # The places that the page lists are judged apart, or hundreds of others would hide any trend among them.
    parts = slice(LISTED), slice(LISTED, None)
    return pd.concat(classify_places(counts[part], totals, spots[part], candidates) for part in parts)


def _largest_changes(
    cells: pd.DataFrame, study_area: NDArray[np.bool_], sums: Floats, own: Floats, totals: Floats
) -> Indices:
    """The cells that changed most, one for each patch, by their positions. Their neighbourhoods do not overlap."""
    group, spots = group_of(cells).to_numpy(), np.column_stack(np.nonzero(study_area))
    # On the scale of square roots, a quiet place that flares up can outrank a busy one that drifts.
    share = totals[-1] / totals[:-1].sum()
    gain, own_gain = (
        np.sqrt(part[:, -1]) - np.sqrt(part[:, :-1].sum(axis=1) * share) for part in (sums, own)
    )
    taken: list[int] = []
    for name, sign in ((EMERGING, 1), (COOLING, -1)):
        marked = np.zeros(study_area.shape, bool)
        marked[study_area] = (group == name) & (sign * gain > 0)
        patch = ndimage.label(marked, np.ones((3, 3)))[0][study_area]
        among, limit = np.flatnonzero(patch), len(taken) + _LISTED_CHANGES
        among = among[np.argsort(-sign * (gain + own_gain / 10)[among], kind="stable")]
        for cell in among[~pd.Index(patch[among]).duplicated()]:
            if len(taken) < limit and (np.abs(spots[taken] - spots[cell]).max(axis=1) > 2).all():
                taken.append(cell)
    return np.array(taken, np.intp)
