"""From degrees to metres and square cells."""

from fastcrime.geo.grid import MAX_CELLS, Grid
from fastcrime.geo.placement import Placement, place, placeholders, strays
from fastcrime.geo.projection import Projection

__all__ = ["MAX_CELLS", "Grid", "Placement", "Projection", "place", "placeholders", "strays"]
