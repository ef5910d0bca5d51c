"""The cells that are forecast and scored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.smoothing import Runs, blur
from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError
from fastcrime.geo import Grid, Projection

MAX_GRID_CELLS, MAX_CELLS = 8_000_000, 500_000  # Conventions that bound memory.
LEAST_CELLS = 9  # One cell and its neighbours.
WIDEST_MARGIN, HELD_SHARE = 5, 0.98  # Conventions: in cells, and of later incidents.


@dataclass(frozen=True, eq=False)
class StudyArea:
    """Some cells of a grid, numbered from 0 in the grid's order. Every map of a forecast is over these.

    Attributes
    ----------
    projection : fastcrime.geo.Projection
    grid : fastcrime.geo.Grid
    mask : ndarray of bool, of the grid's shape

    Examples
    --------
    >>> import shapely
    >>> area = StudyArea.within(shapely.box(-0.01, -0.01, 0.01, 0.01), cell_m=500)
    >>> len(area), area.km2
    (16, 4.0)
    """

    projection: Projection
    grid: Grid
    mask: NDArray[np.bool_]

    def __post_init__(self) -> None:
        if len(self) > MAX_CELLS:
            enough = np.ceil(self.grid.cell_m * np.sqrt(len(self) / MAX_CELLS) / 50) * 50
            raise InputError(
                f"The study area holds {len(self):,} cells of {self.grid.cell_m:g} m, past the limit of "
                f"{MAX_CELLS:,}. Use `cell_m={enough:.0f}` or more, or a smaller `boundary`.",
                "over_limit",
            )
        if len(self) < LEAST_CELLS:
            raise InputError(
                f"The study area holds {len(self)} cells of {self.grid.cell_m:g} m, and a forecast needs "
                f"{LEAST_CELLS}. Use a smaller `cell_m` or a larger `boundary`."
            )

    @classmethod
    def within(cls, boundary: Any, cell_m: float, projection: Projection | None = None) -> "StudyArea":
        """The cells whose centres lie in `boundary`, a shapely geometry in degrees; by default on an anchored plane."""
        import shapely

        projection = projection or Projection.around(*shapely.get_coordinates(boundary).T).anchored()
        outline = projection.geometry_to_metres(boundary)
        grid = Grid.covering(np.reshape(outline.bounds, (2, 2)), cell_m, max_cells=MAX_GRID_CELLS)
        return cls(projection, grid, grid.mask(outline))

    @classmethod
    def around(cls, points: Floats, projection: Projection, cell_m: float) -> "StudyArea":
        """The cells that hold `points`, which are metres in time order, and a margin of one to five cells.

        The margin is the least with which the earlier points would have held 98% of the latest fifth.
        """
        from scipy.ndimage import distance_transform_cdt

        grid = Grid.covering(points, cell_m, margin_m=WIDEST_MARGIN * cell_m, max_cells=MAX_GRID_CELLS)
        cells = grid.cell_of(points)

        def steps_from(occupied: NDArray[np.int64]) -> NDArray[np.int32]:
            return distance_transform_cdt(
                (np.bincount(occupied, minlength=grid.size) == 0).reshape(grid.shape)
            )

        cut = len(cells) * 4 // 5
        needed = np.quantile(steps_from(cells[:cut]).ravel()[cells[cut:]], HELD_SHARE, method="higher")
        return cls(projection, grid, steps_from(cells) <= np.clip(needed, 1, WIDEST_MARGIN))

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def cells(self) -> NDArray[np.intp]:
        """Each cell's flat number in the grid."""
        return np.flatnonzero(self.mask)

    @property
    def centres(self) -> Floats:
        """Each cell's centre in metres, shape (cells, 2)."""
        return self.grid.centres_of(self.cells)

    @property
    def km2(self) -> float:
        """The size of the area."""
        return len(self) * (self.grid.cell_m / 1000) ** 2

    def cell_of(self, points: ArrayLike) -> NDArray[np.int32]:
        """The cell of each point, in metres; -1 for one that is outside or NaN."""
        numbers = np.full(self.grid.size + 1, -1, np.int32)
        numbers[self.cells] = np.arange(len(self))
        return numbers[self.grid.cell_of(points)]

    def on_grid(self, values: ArrayLike) -> Floats:
        """Lay one value for each cell out on the grid, with NaN outside the area."""
        laid = np.full(self.grid.shape, np.nan)
        laid[self.mask] = values
        return laid

    def smooth(self, maps: Floats, bandwidth_m: float) -> Floats:
        """Blur each column of `maps`, of shape (cells, k), by a Gaussian. What leaves the area is lost."""
        return blur(maps, self._runs, bandwidth_m / self.grid.cell_m, thread_count(None))

    @cached_property
    def _runs(self) -> Runs:
        return Runs.of(self.mask)
