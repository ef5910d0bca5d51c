"""Names for a place that come from the incidents of every type in it, and so point at none of the chosen ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from fastcrime._engine.arrays import Mask
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.io.values import TEXT
from fastcrime.selection.rows import Selection


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The events in some places, which may overlap. Arrays have an item for each event in each place.

    Attributes
    ----------
    rows : ndarray of int
        Among the selection's incidents.
    place : ndarray of int
        The position of the place in its table.
    apart_m : ndarray
        How far the event lies from the middle of the place.
    """

    selection: Selection
    rows: NDArray[np.intp]
    place: NDArray[np.intp]
    apart_m: NDArray[np.float64]

    @classmethod
    def of(cls, selection: Selection, places: pd.DataFrame, among: Mask | bool = True) -> "Surroundings":
        """Search `among` these rows. `places` has a `geometry`, `longitude` and `latitude`, all in degrees."""
        placed = selection.require_places("Naming places")
        rows = np.flatnonzero(among & selection.having("count", "place") & selection.events.is_event)
        rows = rows[~pd.Index(selection.event[rows]).duplicated()]  # One incident may be of several types.
        rows = rows[placed.points[rows, 0].argsort()]
        x, y = (axis[rows] for axis in placed.points.T)
        shapes = placed.projection.geometry_to_metres(places["geometry"].to_numpy())
        shapely.prepare(shapes)
        found = [np.zeros(0, np.intp)]
        for shape, (west, south, east, north) in zip(shapes, shapely.bounds(shapes), strict=True):
            first, stop = x.searchsorted([west, east])
            boxed = first + np.flatnonzero((y[first:stop] >= south) & (y[first:stop] <= north))
            found.append(rows[boxed[shapely.intersects_xy(shape, x[boxed], y[boxed])]])
        rows, place = np.concatenate(found), np.arange(-1, len(shapes)).repeat([*map(len, found)])
        middles = placed.projection.to_metres(places["longitude"], places["latitude"])
        return cls(selection, rows, place, np.hypot(*(placed.points[rows] - middles[place]).T))

    def landmarks(self) -> pd.Series:
        """By the position of each place that has one: the address with five events that is nearest its middle."""
        by = [self.place, self.selection.addresses.array[self.rows]]
        found = pd.Series(self.apart_m).groupby(by, observed=True).agg(["size", "median"])
        found = found[found["size"] >= LEAST_EVENTS].sort_values("median", kind="stable")
        names = pd.Series(found.index.get_level_values(1), found.index.get_level_values(0))
        return names[~names.index.duplicated()].astype(TEXT)
