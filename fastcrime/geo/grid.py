"""Square cells on the projected plane."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime.errors import InputError
from fastcrime.geo.projection import as_points

MAX_CELLS = 16_000_000  # 4,000 by 4,000, or 128 MB a map; a convention.


@dataclass(frozen=True)
class Grid:
    """Square cells in rows from south to north; cell ``row * columns + column`` in flat order.

    A cell holds its west and south edges. Edges lie on multiples of `cell_m`, so two grids with one
    projection and cell size line up.

    Parameters
    ----------
    first_column, first_row : int
        The south-west corner, in cells from the centre of the projection.
    columns, rows : int
    cell_m : float
        The side of a cell in metres.

    Examples
    --------
    >>> grid = Grid.covering([[10, 10], [250, 120]], cell_m=100)
    >>> grid.count([[10, 10], [20, 20], [250, 120], [900, 0]]).tolist()
    [[2, 0, 0], [0, 0, 1]]
    """

    first_column: int
    first_row: int
    columns: int
    rows: int
    cell_m: float

    @classmethod
    def covering(
        cls, points: ArrayLike, cell_m: float, *, margin_m: float = 0.0, max_cells: int = MAX_CELLS
    ) -> "Grid":
        """The smallest grid that holds `points` (NaN rows aside) and `margin_m` around them.

        For a boundary in metres, pass ``np.reshape(boundary.bounds, (2, 2))``.
        """
        if not 0 < cell_m < np.inf:
            raise InputError(f"The cell size, `cell_m`, must be a positive number of metres, not {cell_m:g}.")
        x, y = as_points(points).T
        known = np.isfinite(x) & np.isfinite(y)
        if not known.any():
            raise InputError("There is no located point to lay a grid over.", "no_rows", "points")
        x, y = x[known], y[known]
        low, high = np.array([x.min(), y.min()]) - margin_m, np.array([x.max(), y.max()]) + margin_m
        with np.errstate(over="ignore", invalid="ignore"):
            first = np.floor(low / cell_m)
            columns, rows = np.floor(high / cell_m) - first + 1
            too_many = not columns * rows <= max_cells
        if too_many:
            width, height = high - low
            enough = max(np.sqrt(width * height / max_cells), (width + height) / max_cells) * 1.1
            raise InputError(
                f"Cells of {cell_m:g} m over {width / 1000:,.1f} by {height / 1000:,.1f} km pass the limit "
                f"of {max_cells:,} cells. Use cells of {np.ceil(enough):.0f} m or more, or a smaller area.",
                "over_limit",
                "cell_m",
            )
        return cls(int(first[0]), int(first[1]), int(columns), int(rows), float(cell_m))

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, columns), the shape of a map on this grid."""
        return self.rows, self.columns

    @property
    def size(self) -> int:
        """The number of cells."""
        return self.rows * self.columns

    @property
    def x(self) -> NDArray[np.float64]:
        """The centre of each column, in metres."""
        return (np.arange(self.columns) + self.first_column + 0.5) * self.cell_m

    @property
    def y(self) -> NDArray[np.float64]:
        """The centre of each row, in metres."""
        return (np.arange(self.rows) + self.first_row + 0.5) * self.cell_m

    @property
    def centres(self) -> NDArray[np.float64]:
        """The centres of all cells in flat order, shape (size, 2)."""
        return self.centres_of(np.arange(self.size))

    def centres_of(self, cells: ArrayLike) -> NDArray[np.float64]:
        """The centres of the cells with these flat indices, shape (n, 2)."""
        row, column = np.divmod(np.asarray(cells, dtype=np.int64), self.columns)
        return np.column_stack([self.x[column], self.y[row]])

    def cell_of(self, points: ArrayLike) -> NDArray[np.int64]:
        """The flat index of each point's cell; -1 for a point that is outside or NaN."""
        x, y = as_points(points).T
        column = np.floor(x / self.cell_m) - self.first_column
        row = np.floor(y / self.cell_m) - self.first_row
        inside = (column >= 0) & (column < self.columns) & (row >= 0) & (row < self.rows)
        with np.errstate(invalid="ignore"):
            return np.where(inside, row * self.columns + column, -1).astype(np.int64)

    def count(self, points: ArrayLike, weights: ArrayLike | None = None) -> NDArray[Any]:
        """Points (int64), or the sum of their `weights` (float64), in each cell; of shape `shape`."""
        weights = None if weights is None else np.asarray(weights, dtype=np.float64)
        return np.bincount(self.cell_of(points) + 1, weights, self.size + 1)[1:].reshape(self.shape)

    def polygons(self, cells: ArrayLike) -> NDArray[np.object_]:
        """Shapely squares, in metres, for the cells with these flat indices."""
        import shapely

        row, column = np.divmod(np.asarray(cells, dtype=np.int64), self.columns)
        row, column = row + self.first_row, column + self.first_column
        return shapely.box(*(edge * self.cell_m for edge in (column, row, column + 1, row + 1)))

    def mask(self, boundary: Any) -> NDArray[np.bool_]:
        """Which cells have their centre in `boundary`, a shapely geometry in metres; of shape `shape`."""
        import shapely

        shapely.prepare(boundary)
        return shapely.intersects_xy(boundary, self.x[np.newaxis, :], self.y[:, np.newaxis])
