"""Made-up streets, to try the job without a street file."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from fastcrime.geo import Grid
from fastcrime.selection import Data, select

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def synthetic_streets(incidents: Data, *, block_m: float = 300.0) -> "GeoDataFrame":
    """A square lattice of streets, `block_m` metres apart, that covers the incidents.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> synthetic_streets(synthetic_city(500))["name"][0]
    'Street 1'
    """
    import geopandas

    selection = select(incidents)
    grid = Grid.covering(selection.points, block_m, margin_m=block_m, max_cells=250_000)
    corners = np.stack(np.meshgrid(grid.x, grid.y), axis=-1)
    lines = np.append(shapely.linestrings(corners), shapely.linestrings(corners.swapaxes(0, 1)))
    names = [f"Street {n + 1}" for n in range(len(grid.y))] + [f"Avenue {n + 1}" for n in range(len(grid.x))]
    lines = selection.projection.geometry_to_degrees(lines)
    return geopandas.GeoDataFrame({"name": names}, geometry=lines, crs=4326)
