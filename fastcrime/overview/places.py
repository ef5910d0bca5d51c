"""Where the incidents lie: a first density map, and the points on which they pile up."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fastcrime import geo
from fastcrime.density import density_grid
from fastcrime.io import Incidents
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.selection import Selection

_CELLS_M = (100, 150, 200, 300, 500, 750, 1_000, 1_500, 2_000, 3_000, 5_000, 10_000, 25_000, 100_000, 250_000)
_MOST_CELLS_ACROSS, _LEAST_CELLS_ACROSS = 220, 20  # From 3 to 34 pixels a cell on the page.
_LEAST_STACK, _MOST_STACKS = 10, 6  # Conventions.


@dataclass(frozen=True)
class Density:
    """A smoothed map, for a first look. `fastcrime.hotspots` tunes its bandwidth; this does not.

    Attributes
    ----------
    grid : fastcrime.geo.Grid
    per_km2 : ndarray of shape grid.shape
        Offences a square kilometre, over the whole period.
    bandwidth_m : float
        The radius of the quartic kernel.
    occupied_cells, cells_with_half : int
        How many cells hold any offence, and the fewest that hold half of them.
    """

    grid: geo.Grid
    per_km2: np.ndarray
    bandwidth_m: float
    occupied_cells: int
    cells_with_half: int


@dataclass(frozen=True)
class Places:
    """The located rows.

    Attributes
    ----------
    placement : fastcrime.geo.Placement
        Every row in metres, and which are strays.
    density : Density
    stacks : pandas.DataFrame
        The points with the most rows, of those with five events: `latitude`, `longitude`, `rows`, `share` of
        located rows, the commonest `address`, and whether it is a `likely_placeholder` for an unknown place.
    shared_share : float
        The share of located rows that have their point in common with another.
    """

    placement: geo.Placement
    density: Density
    stacks: pd.DataFrame
    shared_share: float


def find_places(selection: Selection, incidents: Incidents) -> Places | None:
    """The map and the stacks, or None if no row has a place."""
    kept, placed = selection.chosen, selection.placement
    if placed is None or not placed.usable[kept].any():
        return None
    placement = replace(
        placed,
        points=placed.points.compress(kept, axis=0),
        usable=placed.usable[kept],
        stray=placed.stray[kept],
    )
    table, located, usable = incidents.table, incidents.located, placement.usable
    density = _density(placement.points.compress(usable, axis=0), incidents.weights[usable])

    point, _ = pd.factorize(table["longitude"].to_numpy() + 1j * table["latitude"].to_numpy())
    rows = np.bincount(point[located])
    doubtful, is_event, stacks = selection.faults["placeholder"][kept], selection.events.is_event[kept], []
    shown = np.bincount(point[located], is_event[located]) >= LEAST_EVENTS
    for stack in np.argsort(-rows * shown, kind="stable")[:_MOST_STACKS]:
        if rows[stack] < _LEAST_STACK or not shown[stack]:
            break
        members = np.flatnonzero(point == stack)
        events = members[is_event[members]]
        names = table["address"].iloc[events].value_counts() if "address" in table else pd.Series()
        names = names[names > 0]
        where = table["latitude"].iloc[members[0]], table["longitude"].iloc[members[0]]
        address = names.index[0] if names.max() >= LEAST_EVENTS and not doubtful[members[0]] else None
        stacks.append((*where, len(members), len(members) / located.sum(), address, doubtful[members[0]]))
    columns = ["latitude", "longitude", "rows", "share", "address", "likely_placeholder"]
    frame = pd.DataFrame(stacks, columns=columns).astype({"likely_placeholder": bool})
    return Places(placement, density, frame, float(rows[rows > 1].sum() / located.sum()))


def _density(points: np.ndarray, weights: np.ndarray) -> Density:
    # Fewer incidents get larger cells, so that the map shows a pattern and not each incident.
    across = np.clip(np.sqrt(len(points)), _LEAST_CELLS_ACROSS, _MOST_CELLS_ACROSS)
    wanted = max(map(np.ptp, points.T)) / across
    cell_m = next((size for size in _CELLS_M if size >= wanted), wanted)
    bandwidth_m = 2.0 * cell_m
    grid = geo.Grid.covering(points, cell_m, margin_m=bandwidth_m)
    per_m2 = density_grid(points, grid.x, grid.y, bandwidth=bandwidth_m, kernel="quartic", weights=weights)
    counts = np.sort(grid.count(points, weights).ravel())[::-1]
    half = int(np.searchsorted(counts.cumsum(), counts.sum() / 2)) + 1
    return Density(grid, per_m2 * 1e6, bandwidth_m, int(np.count_nonzero(counts)), half)
