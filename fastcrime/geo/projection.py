"""A plane in metres, centred on the data.

The projection is stereographic. It keeps angles, so a circle on the ground is a circle on the plane, and
unlike a UTM zone it has no seam: it works across the antimeridian and at the poles, and a stray point on
another continent still lands somewhere finite.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.errors import InputError


@dataclass(frozen=True)
class Projection:
    """Metres east and north of a centre, on the WGS84 ellipsoid.

    Lengths are too long by 0.002% at 50 km from the centre, 0.06% at 300 km and 0.6% at 1,000 km.

    Parameters
    ----------
    longitude, latitude : float
        The centre in degrees. These two numbers are all there is to save.

    Examples
    --------
    >>> projection = Projection.around([0.0, 0.01], [60.0, 60.0])
    >>> projection.to_metres([0.0, 0.01], [60.0, 60.0])[:, 0].round().tolist()
    [0.0, 558.0]
    """

    longitude: float
    latitude: float

    def __post_init__(self) -> None:
        if not (abs(self.longitude) <= 180 and abs(self.latitude) <= 90):
            raise InputError(
                f"A projection cannot be centred on longitude {self.longitude}, latitude {self.latitude}."
            )

    @classmethod
    def around(cls, longitude: ArrayLike, latitude: ArrayLike, rows: ArrayLike = 1) -> "Projection":
        """Centre a projection on the middle of these points, each of which stands for so many `rows`.

        NaN, strays and the order of the points do not matter.
        """
        longitude, latitude = checked_degrees(longitude, latitude)
        known = ~(np.isnan(longitude) | np.isnan(latitude))
        if not known.any():
            raise InputError(
                "No row has both a longitude and a latitude: there is nothing to map.", "no_rows"
            )
        weights = np.broadcast_to(rows, known.shape)[known]
        (east, east_rows), (north, north_rows) = (
            _tally(axis[known], weights) for axis in (longitude, latitude)
        )
        # Cut the circle of longitudes at its widest gap, which need not be the antimeridian.
        first = (int(np.diff(east, append=east[0] + 360).argmax()) + 1) % len(east)
        middle = _weighted_median(np.roll(east, -first), np.roll(east_rows, -first))
        return cls(
            round(middle - 360 if middle > 180 else middle, 3), round(_weighted_median(north, north_rows), 3)
        )

    def anchored(self) -> "Projection":
        """Centred on the nearest multiples of 5 degrees, so that any rows of one city give the same plane.

        The city is then within 400 km of the centre, where lengths are too long by at most 0.1%.
        """
        return Projection(*(5.0 * round(degrees / 5) for degrees in (self.longitude, self.latitude)))

    @property
    def crs(self) -> str:
        """The PROJ string, which pyproj, GeoPandas and QGIS accept."""
        return f"+proj=stere +lat_0={self.latitude} +lon_0={self.longitude} +datum=WGS84 +units=m +type=crs"

    @property
    def description(self) -> str:
        """A phrase for reports."""
        north = f"{abs(self.latitude):g}° {'S' if self.latitude < 0 else 'N'}"
        east = f"{abs(self.longitude):g}° {'W' if self.longitude < 0 else 'E'}"
        return f"stereographic projection in metres, centred on {north}, {east}"

    def to_metres(self, longitude: ArrayLike, latitude: ArrayLike) -> NDArray[np.float64]:
        """Project degrees to points of shape (n, 2): metres east, then north. NaN stays NaN."""
        return np.column_stack(self._convert(*checked_degrees(longitude, latitude), "FORWARD"))

    def to_degrees(self, points: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Turn points of shape (n, 2) back into longitudes and latitudes."""
        points = as_points(points)
        return self._convert(points[:, 0], points[:, 1], "INVERSE")

    def geometry_to_metres(self, geometry: Any) -> Any:
        """Project a shapely geometry, or an array of them, from WGS84."""
        import shapely

        return shapely.transform(geometry, lambda points: self.to_metres(points[:, 0], points[:, 1]))

    def geometry_to_degrees(self, geometry: Any) -> Any:
        """Turn a shapely geometry, or an array of them, back into WGS84."""
        import shapely

        def back(points: NDArray[np.float64]) -> NDArray[np.float64]:
            longitude, latitude = self.to_degrees(points)
            # A shape on the antimeridian runs on past 180°, or it would be drawn around the globe.
            longitude -= 360 * np.round((longitude - self.longitude) / 360)
            return np.column_stack([longitude, latitude])

        return shapely.transform(geometry, back)

    def _convert(
        self, first: NDArray[np.float64], second: NDArray[np.float64], direction: str
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        first, second, transformer = first.copy(), second.copy(), _transformer(self.crs)

        def task(_: int, start: int, stop: int) -> None:
            rows = slice(start, stop)
            first[rows], second[rows] = transformer.transform(first[rows], second[rows], direction=direction)

        for_chunks(task, len(first), chunk=1 << 16, threads=thread_count(None))
        unknown = ~(np.isfinite(first) & np.isfinite(second))
        first[unknown] = second[unknown] = np.nan
        return first, second


def as_points(points: ArrayLike) -> NDArray[np.float64]:
    """Check that `points` has the shape (n, 2)."""
    points = np.asarray(points, dtype=np.float64)
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"`points` must have the shape (n, 2), metres east and north, not {points.shape}.")
    return points


@lru_cache(maxsize=16)
def _transformer(crs: str) -> Any:
    from pyproj import Transformer

    # A bare pipeline skips the search of PROJ's database that a pair of systems costs in every thread.
    return Transformer.from_pipeline(crs.removesuffix(" +type=crs"))


def checked_degrees(
    longitude: ArrayLike, latitude: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Both as flat arrays of one length, within the range of degrees."""
    east, north = (np.atleast_1d(np.asarray(values, dtype=np.float64)) for values in (longitude, latitude))
    if east.ndim != 1 or east.shape != north.shape:
        raise InputError(
            f"`longitude` and `latitude` must be flat and of one length, not {east.shape} and {north.shape}."
        )
    for name, values, limit in (("longitude", east, 360), ("latitude", north, 90)):
        if (beyond := np.abs(values) > limit).any():
            raise InputError(
                f"{values[beyond][0]:g} is not a {name} in degrees. "
                "Check the order of the two columns, and that they are not in metres or feet.",
                parameter=name,
            )
    return east, north


def _tally(values: NDArray[np.float64], rows: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """The distinct values in order, and the rows of each. Most repeat, so hashing first leaves few to sort."""
    distinct, _, number = merge_rows(values[:, np.newaxis])
    order = np.argsort(distinct[:, 0])
    return distinct[order, 0], np.bincount(number, rows)[order]


def _weighted_median(values: NDArray[np.float64], rows: NDArray[Any]) -> float:
    """The median of ordered distinct values. Each weighs sqrt(rows), so a placeholder cannot dominate."""
    weight = np.sqrt(rows).cumsum()
    return float(values[weight.searchsorted(weight[-1] / 2)])
