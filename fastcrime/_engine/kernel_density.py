"""Drive the sums of a kernel over weighted points: merge repeats, order the queries, and find each one's scale."""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.backend import compiled
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.partition import check_range, partition
from fastcrime._engine.radius import RadiusSearch
from fastcrime._engine.search import kth_distances
from fastcrime._engine.threads import for_chunks
from fastcrime._engine.tree import METRICS, Tree, build_tree

_WITHOUT_EDGE = "gaussian", "exponential"
KERNELS = *_WITHOUT_EDGE, "tophat", "linear", "epanechnikov", "cosine"

_FEW_QUERIES = 16  # More are merged, and put in spatial order down to groups of this size; a convention.
# Queries times coordinates. Fewer are not worth a thread; more could keep Ctrl-C waiting. Both are conventions.
_MIN_CHUNK_VALUES, _MAX_CHUNK_VALUES = 1 << 21, 1 << 26


@dataclass(frozen=True)
class WeightedPoints:
    """The distinct points that have weight, in a tree.

    Attributes
    ----------
    weights, slot_weights : float64
        The share of all the weight at each of the tree's positions, padded, and under each of its slots.
    runs : (n_slots, 2) int64
        The first position under each slot, and how many there are.
    metric : str
        One of `METRICS`.
    origin : (2,) float64, optional
        For haversine, the place around which the tree's points are vectors.
    """

    tree: Tree
    weights: Floats
    slot_weights: Floats
    runs: NDArray[np.int64]
    metric: str
    origin: Floats | None


def weigh_points(rows: Floats, weights: Floats | None, metric: str, threads: int) -> WeightedPoints:
    """Index finite `rows`, under one of `METRICS` or "haversine". `weights` are at least 0, and not all 0."""
    points, _, point_of = merge_rows(rows)
    shares = np.bincount(point_of, None if weights is None else weights / weights.max()).astype(
        float, copy=False
    )
    shares /= shares.sum()
    if not shares.all():
        points, shares = points[shares > 0], shares[shares > 0]
    origin = None
    if metric == "haversine":
        metric, origin = "euclidean", np.median(points[:: len(points) // 64 | 1], axis=0)
        points = _vectors_around(origin, points, threads)
    tree = build_tree(points, threads, load=compiled)
    search = RadiusSearch(tree, metric)
    sizes, firsts = search.spans
    runs = np.column_stack([firsts, sizes.astype(np.int64)])
    return WeightedPoints(tree, *search.place_weights(shares), runs, metric, origin)


def log_sums(
    points: WeightedPoints,
    queries: Floats,
    kernel: str,
    bandwidth: float,
    threads: int,
    *,
    rtol: float,
    log_atol: float = -inf,
) -> Floats:
    """Give the logarithm of each finite query's weighted mean of `kernel`, which is 1 at its centre.

    The mean is within ``rtol * mean + exp(log_atol)`` of the truth.
    """
    many, tree = len(queries) > _FEW_QUERIES, points.tree
    if many:
        queries, _, query_of = merge_rows(queries)
    if points.origin is not None:
        queries = _vectors_around(points.origin, queries, threads)
    if many:
        order = partition(compiled("partition"), queries, _FEW_QUERIES, threads).rows
        queries = queries.take(order, axis=0)
    else:
        check_range(queries)

    if kernel in _WITHOUT_EDGE:
        nearest = kth_distances(tree, points.metric, 1, queries.T.copy(), threads)
    else:
        nearest = np.zeros(len(queries))
    logs, add_up = np.empty(len(queries)), compiled("distance_sums").log_densities
    source = tree.arrays, points.weights, points.slot_weights, points.runs
    space = METRICS[points.metric], points.origin is not None
    # The kernel's bound grows with its own sum so far, error included; halving the tolerances allows for that.
    settings = KERNELS.index(kernel), bandwidth, min(rtol, 1) / 2, log_atol - np.log(2)

    def task(_: int, start: int, stop: int) -> None:
        pending = np.empty(8 * tree.height), np.empty(4 * tree.height, np.int64)
        add_up(*source, *space, *settings, queries, nearest, start, stop, *pending, logs)

    values = min(max(len(queries) * tree.columns.size // (8 * threads), _MIN_CHUNK_VALUES), _MAX_CHUNK_VALUES)
    for_chunks(task, len(queries), chunk=max(1, values // tree.columns.size), threads=threads)
    if not many:
        return logs
    logs[order] = logs.copy()
    return logs.take(query_of)


def _vectors_around(origin: Floats, places: Floats, threads: int) -> Floats:
    """Give the vectors from `origin` to `places` on the unit sphere, as east, north and down.

    Unit vectors round by 1e-16, which a narrow kernel magnifies past 1e-9 in its tails. These round in
    proportion to their length.
    """
    vectors, (sine, cosine) = np.empty((len(places), 3)), (np.sin(origin[0]), np.cos(origin[0]))

    def turn(_: int, start: int, stop: int) -> None:
        north_sine, north_versine = _sines_and_versines(places[start:stop, 0] - origin[0])
        east_sine, east_versine = _sines_and_versines(places[start:stop, 1] - origin[1])
        ring = cosine * (1 - north_versine) - sine * north_sine  # The cosine of the latitude.
        inward = ring * east_versine
        vectors[start:stop, 0] = ring * east_sine
        vectors[start:stop, 1] = north_sine + sine * inward
        vectors[start:stop, 2] = north_versine + cosine * inward

    for_chunks(turn, len(places), chunk=1 << 14, threads=threads)
    return vectors


def _sines_and_versines(angles: Floats) -> tuple[Floats, Floats]:
    """Give the sines, and 1 less the cosines, from one tangent of the half angle."""
    tangents = np.tan(angles / 2)
    sines = 2 * tangents / (1 + tangents * tangents)
    return sines, sines * tangents
