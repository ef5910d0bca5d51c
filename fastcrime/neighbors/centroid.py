"""The nearest centroid of each point."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.centroid import check_coordinates, nearest
from fastcrime._engine.floats import as_floats
from fastcrime._engine.sphere import angle_of, to_vectors
from fastcrime._engine.threads import thread_count
from fastcrime._engine.tree import metric_name
from fastcrime.errors import InputError

EARTH_RADIUS_M = 6_371_008.8  # The mean radius of the WGS84 ellipsoid, (2a + b) / 3.
_GREAT_CIRCLE = "haversine", "great_circle", "great-circle"


def nearest_centroid(
    points: ArrayLike, centroids: ArrayLike, *, metric: str = "euclidean", n_jobs: int | None = None
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Find the nearest centroid of each point, exactly. A tie goes to the lowest index.

    Parameters
    ----------
    points : array-like of shape (n, d)
    centroids : array-like of shape (m, d)
    metric : {"euclidean", "manhattan", "haversine"}
        ``"haversine"`` (or ``"great_circle"``) takes latitude, then longitude, in degrees, and gives
        metres on a sphere of the Earth's mean radius. The others keep the units of the input.
    n_jobs : int, optional
        Threads; by default every usable core.

    Returns
    -------
    distance : ndarray of shape (n,)
    index : ndarray of shape (n,)
        Rows of `centroids`.

    Examples
    --------
    >>> distance, index = nearest_centroid([[60, 0]], [[61, 0], [60, 0.01]], metric="haversine")
    >>> distance.round(2).tolist(), index.tolist()
    ([555.98], [1])
    """
    planar = metric_name(metric, None)
    if planar not in ("euclidean", "manhattan") and not (isinstance(metric, str) and metric in _GREAT_CIRCLE):
        raise InputError(f"`metric` must be 'euclidean', 'manhattan' or 'haversine', not {metric!r}.")
    points, centroids = _matrix(points, "points"), _matrix(centroids, "centroids")
    if points.shape[1] != centroids.shape[1]:
        raise InputError(
            f"`points` has {points.shape[1]} columns and `centroids` has {centroids.shape[1]}: they must match."
        )
    # Counting the cores would be a good part of a very small job.
    threads = 1 if n_jobs is None and len(points) * centroids.size < 1 << 16 else thread_count(n_jobs)
    if planar:
        return nearest(points, centroids, manhattan=planar == "manhattan", threads=threads)
    # The chord through the Earth grows with the arc, so both have the same nearest centroid.
    points, centroids = _on_sphere(points, "points", threads), _on_sphere(centroids, "centroids", threads)
    chord, index = nearest(points, centroids, manhattan=False, threads=threads)
    return EARTH_RADIUS_M * angle_of(chord), index


def _matrix(values: ArrayLike, name: str) -> NDArray[np.float64]:
    matrix = as_floats(values, name)
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"`{name}` must have the shape (n, d), both at least 1, not {matrix.shape}.")
    return matrix


def _on_sphere(degrees: NDArray[np.float64], name: str, threads: int) -> NDArray[np.float64]:
    if degrees.shape[1] != 2:
        raise InputError(f"`{name}` must have two columns, latitude and longitude, not {degrees.shape[1]}.")
    check_coordinates(degrees, name)
    for column, role, limit in ((0, "latitude", 90), (1, "longitude", 360)):
        if (largest := np.abs(degrees[:, column]).max()) > limit:
            raise InputError(
                f"`{name}` holds a {role} of {largest:g} degrees. Its columns must be latitude, then longitude."
            )
    return to_vectors(np.radians(degrees), threads)
