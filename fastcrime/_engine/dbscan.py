"""Drive DBSCAN: merge repeated rows, find the core points, join them level by level, and attach the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.backend import compiled
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.fallback import Uncovered
from fastcrime._engine.radius import RadiusSearch
from fastcrime._engine.threads import for_steps

NOISE = -1

# Conventions that affect speed only:
_CHUNK_LEAVES = 256
_CHUNK_NODES = 256

_EXACT_UNIT = 2.0**-10  # Multiples of this, such as whole numbers and halves, are summed without rounding.
_MAX_ROUNDINGS = 64  # That a term goes through in NumPy's pairwise sum, whatever its length.


def cluster(
    rows: Floats,
    metric: str,
    eps: float,
    min_samples: float,
    weights: NDArray[np.floating] | None,
    threads: int,
    decide: Callable[[NDArray[np.int64]], NDArray[np.bool_]],
) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Tell which `rows` are core rows, and label them all, as scikit-learn does.

    Where the weight around a row is `min_samples` but for rounding, the order of the sum settles whether it is
    a core row. Such rows are handed to `decide`.
    """
    points, first_row, point_of = merge_rows(rows)
    search = RadiusSearch.of_points(points, metric, threads)
    del points
    order, (first, size) = search.tree.rows, search.tree.links.T
    if size.min() < 0:
        raise Uncovered("many different coordinates name one place on the sphere")
    leaves = np.flatnonzero(size)
    leaves = leaves[first[leaves].argsort()]

    doubt = 0.0 if weights is None else _rounding(weights, min_samples)
    enough = np.inf if weights is not None and weights.min() < 0 else min_samples + doubt
    placed = search.place_weights(np.bincount(point_of, weights).astype(float, copy=False))
    masses = np.empty(len(order))
    _for_leaves(compiled("dbscan").weigh_neighbors, search, eps, leaves, threads, *placed, enough, masses)
    is_core = masses >= min_samples
    if doubt and len(unsure := np.flatnonzero(np.abs(masses - min_samples) < doubt)):
        is_core[unsure] = decide(first_row[order[unsure]])
    del placed, masses, first_row

    names = _name(search, eps, leaves, is_core, threads)
    numbers = np.full(len(order) + 1, NOISE, np.intp)
    seeds = np.sort(order[names == order])
    numbers[seeds] = np.arange(len(seeds))
    labels, cores = np.empty(len(order), np.intp), np.empty(len(order), np.bool_)
    labels[order], cores[order] = numbers.take(names), is_core
    return cores.take(point_of), labels.take(point_of)


def _rounding(weights: NDArray[np.floating], min_samples: float) -> float:
    """Bound how far our sum of some `weights` can be from scikit-learn's, when it is near `min_samples`."""
    precision = float(np.finfo(weights.dtype).eps)
    largest = 2 * min_samples if weights.min() >= 0 else float(np.abs(weights).sum(dtype=np.float64))
    units = weights / _EXACT_UNIT
    if largest * precision < _EXACT_UNIT and np.array_equal(units, np.rint(units)):
        return 0.0
    return largest * (_MAX_ROUNDINGS * precision + len(weights) * float(np.finfo(np.float64).eps))


def _name(
    search: RadiusSearch, eps: float, leaves: NDArray[np.intp], is_core: NDArray[np.bool_], threads: int
) -> NDArray[np.int64]:
    """Name each position's cluster by its first core point; noise is named by the number of points."""
    kernel, tree = compiled("dbscan"), search.tree
    parent, names = np.empty(len(is_core), np.int64), np.empty(len(is_core), np.int64)
    sets = is_core.view(np.uint8), parent, np.empty((len(tree.links), 3), np.int64)
    pairs = np.zeros((threads, 12 * tree.height + 32), np.int64)

    def join(level: range) -> None:
        def step(worker: int, start: int, stop: int) -> int:
            nodes = level.start + start, level.start + stop
            return kernel.join_cores(search.space, eps, *nodes, pairs[worker], *sets) - level.start

        # The few nodes near the root are each much work, unless the whole tree is little.
        chunk = min(max(len(level) // (4 * threads), 16 * _CHUNK_NODES // len(leaves), 1), _CHUNK_NODES)
        for_steps(step, len(level), chunk=chunk, threads=threads)

    for level in reversed(tree.levels()):
        join(level)
    kernel.name_clusters(search.space, *sets, names)
    _for_leaves(kernel.attach_borders, search, eps, leaves, threads, sets[2], names)
    return names


def _for_leaves(
    kernel: Callable[..., int],
    search: RadiusSearch,
    eps: float,
    leaves: NDArray[np.intp],
    threads: int,
    *rest: Any,
) -> None:
    def step(_: int, start: int, stop: int) -> int:
        return kernel(search.space, eps, start, stop, search.scratch(), leaves, *rest)

    for_steps(step, len(leaves), chunk=_CHUNK_LEAVES, threads=threads)
