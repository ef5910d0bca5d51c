"""The grid of a hotspot map, and what is drawn on it: counts, density, Gi* and change."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fastcrime._engine.arrays import Floats
from fastcrime.density import BandwidthChoice, choose_bandwidth, density_grid
from fastcrime.geo import Grid, Projection
from fastcrime.hotspots.cities import City
from fastcrime.hotspots.getis_ord import GiStar, gi_star, neighbourhood_sums
from fastcrime.io.disclosure import snapped
from fastcrime.selection import Selection
from fastcrime.selection.period_counts import PeriodCounts
from fastcrime.selection.periods import Pairing
from fastcrime.selection.places import LEAST_INCIDENTS
from fastcrime.stats.change import UNCLEAR, Blocks

MAX_CELLS = 4_000_000  # 32 MB a map, and a result holds about ten.
# Publishers blur places to about a block, so smaller cells would map the blurring.
CELL_STEPS_M = (100, 150, 200, 250, 500, 1_000, 2_000, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000)
COARSE_CELL_M = 500.0  # For a handful of incidents, which a finer map would show one by one; a convention.
MOST_CELLS_ACROSS = 400  # About two pixels a cell on a page.
# The change test looks at five by five cells, and the grid leaves room for them.
MARGIN_CELLS = CHANGE_CELLS = 2
# Under 10 offences, even all in one period give p > 0.002, which no map's correction passes.
LEAST_TESTED = 10


@dataclass(frozen=True)
class Surface:
    """Maps of shape ``grid.shape``.

    Attributes
    ----------
    projection : fastcrime.geo.Projection
    grid : fastcrime.geo.Grid
    study_area : ndarray of bool
        The cells in the boundary; without one, those with an incident of any type and the gaps between.
    bounded : bool
        Whether there is a boundary, at which density is corrected.
    counts, per_km2 : ndarray
        Offences, and their kernel density, over the whole period.
    kernel : str
    bandwidth_m : float
    choice : fastcrime.density.BandwidthChoice or None
        None if the bandwidth was given, or the map is `coarse`.
    gi : GiStar
        Of the events, so that repeated rows make no hot cell.
    coarse : bool
        Whether there are under 20 incidents. Density then tells no more of their places than `counts` does.
    """

    projection: Projection
    grid: Grid
    study_area: NDArray[np.bool_]
    bounded: bool
    counts: Floats
    per_km2: Floats
    kernel: str
    bandwidth_m: float
    choice: BandwidthChoice | None
    gi: GiStar
    coarse: bool

    @property
    def area_km2(self) -> float:
        """The size of the study area."""
        return float(self.study_area.sum() * self.grid.cell_m**2 / 1e6)


@dataclass(frozen=True)
class ChangeMap:
    """Where density rose and fell between two periods.

    Attributes
    ----------
    periods : Pairing
    per_km2 : ndarray
        The current period's density less the earlier one's, scaled to the same length and share located.
    verdict : ndarray of str
        The change test on the five by five cells around each cell, adjusted for the number of cells.
    bandwidth_m : float
    """

    periods: Pairing
    per_km2: Floats
    verdict: NDArray[np.object_]
    bandwidth_m: float


def lay_grid(
    points: Floats, everywhere: Floats, boundary: Any, cell_m: float | None
) -> tuple[Grid, NDArray[np.bool_]]:
    """The grid and its study area, for `points` among the incidents of every type, `everywhere`."""
    extent = everywhere if boundary is None else np.reshape(boundary.bounds, (2, 2))
    if cell_m is None:
        # The width of the city, judged from its middle so that a few outlying rows do not coarsen the map.
        bulk = 1.7 * np.ptp(np.quantile(points, [0.1, 0.9], axis=0), axis=0).max()
        # Fewer incidents get larger cells, so that the map shows a pattern and not each incident.
        across = min(MOST_CELLS_ACROSS, 3 * max(len(points), LEAST_INCIDENTS) ** 0.5)
        least = COARSE_CELL_M * (len(points) < LEAST_INCIDENTS)
        wanted = max(bulk / across, max(map(np.ptp, extent.T)) / (0.7 * MAX_CELLS**0.5), least)
        cell_m = next((float(step) for step in CELL_STEPS_M if step >= wanted), wanted)
    grid = Grid.covering(extent, cell_m, margin_m=MARGIN_CELLS * cell_m, max_cells=MAX_CELLS)
    occupied = grid.count(everywhere) > 0
    return grid, _gaps_closed(occupied) if boundary is None else grid.mask(boundary) | occupied


def _gaps_closed(occupied: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Close the gaps between occupied cells, up to about three times their usual spacing.

    The outer edge stays where it is. A margin of empty cells there would be one long cold spot.
    """
    rows, columns = (np.ptp(np.quantile(cells, [0.01, 0.99])) + 1 for cells in np.nonzero(occupied))
    reach = max(2, round(1.5 * np.sqrt(rows * columns / occupied.sum())))
    closed = ndimage.grey_closing(np.pad(occupied, reach).view(np.uint8), 2 * reach + 1, mode="constant")
    return closed[reach:-reach, reach:-reach] > 0


def map_city(
    selection: Selection, city: City, *, cell_m: float | None, kernel: str, bandwidth_m: float | None
) -> Surface:
    """Count, smooth and test the incidents of one city."""
    grid, study_area = lay_grid(city.points, city.everywhere, city.boundary, cell_m)
    bounded, weights, choice = city.boundary is not None, selection.events.offences[city.rows], None
    settings: dict[str, Any] = {"kernel": kernel, "weights": weights, "mask": study_area if bounded else None}
    coarse = len(city.points) < LEAST_INCIDENTS
    points = snapped(city.points, grid.cell_m) if coarse else city.points
    if bandwidth_m is None and coarse:
        bandwidth_m = grid.cell_m * (0.5 if kernel == "gaussian" else 1.5)
    elif bandwidth_m is None:
        time = selection.incidents.table["time"].to_numpy()[city.rows]
        choice = choose_bandwidth(city.points, time, grid.x, grid.y, **settings)
        bandwidth_m = choice.bandwidth
    per_km2 = 1e6 * density_grid(points, grid.x, grid.y, bandwidth=bandwidth_m, **settings)
    evidence = selection.events.independent[city.rows] * (not selection.on_area_centres)
    gi = gi_star(grid.count(city.points, evidence), mask=study_area)
    counts = grid.count(city.points, weights)
    return Surface(
        city.projection, grid, study_area, bounded, counts, per_km2, kernel, bandwidth_m, choice, gi, coarse
    )


def map_change(counts: PeriodCounts, exposure: Blocks, city: City, surface: Surface) -> ChangeMap:
    """Map one comparison. With no change, each block would have offences in proportion to its `exposure`."""
    grid, offences = surface.grid, counts.selection.events.offences
    # One period holds far fewer incidents than all of them, for which the bandwidth was chosen.
    bandwidth_m = max(
        surface.bandwidth_m, CHANGE_CELLS * grid.cell_m * (1 if surface.kernel == "gaussian" else 3)
    )
    settings: dict[str, Any] = {
        "kernel": surface.kernel,
        "mask": surface.study_area if surface.bounded else None,
    }
    cell, density, both = np.full(len(offences), -1), [], np.zeros(grid.shape)
    for earlier in (False, True):
        inside = np.isin(city.rows, counts.rows_of(earlier), kind="table")
        rows, points = city.rows[inside], city.points.compress(inside, axis=0)
        density.append(
            density_grid(points, grid.x, grid.y, bandwidth=bandwidth_m, weights=offences[rows], **settings)
        )
        cell[rows] = grid.cell_of(points)
        both += grid.count(points)

    def around(values: Floats) -> Floats:
        return neighbourhood_sums(values.reshape(grid.shape), CHANGE_CELLS)

    tested = surface.study_area & (around(both) >= LEAST_TESTED)
    verdict = np.full(grid.shape, UNCLEAR, dtype=object)
    verdict[tested] = counts.by_cell(cell, grid.size, exposure, around, tested)
    per_km2 = 1e6 * (density[0] - exposure.current.sum() / exposure.earlier.sum() * density[1])
    return ChangeMap(counts.periods, per_km2, verdict, bandwidth_m)
