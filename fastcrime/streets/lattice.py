"""Made-up streets, to try the job without a street file."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from fastcrime.geo import Grid, place
from fastcrime.io import Incidents

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def synthetic_streets(incidents: Incidents, *, block_m: float = 300.0) -> "GeoDataFrame":
    """A square lattice of streets, `block_m` metres apart, that covers the incidents.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> synthetic_streets(synthetic_city(500))["name"][0]
    'Street 1'
    """
    import geopandas

    placed = place(incidents.table["longitude"], incidents.table["latitude"])
    grid = Grid.covering(placed.points[placed.usable], block_m, margin_m=block_m, max_cells=250_000)
    corners = np.stack(np.meshgrid(grid.x, grid.y), axis=-1)
    lines = np.append(shapely.linestrings(corners), shapely.linestrings(corners.swapaxes(0, 1)))
    names = [
        f"{kind} {n + 1}" for kind, axis in (("Street", grid.y), ("Avenue", grid.x)) for n in range(len(axis))
    ]
    return geopandas.GeoDataFrame(
        {"name": names}, geometry=placed.projection.geometry_to_degrees(lines), crs=4326
    )
