"""The spatial tree that neighbour searches and clustering share."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import kernels
from fastcrime._engine.memory import empty_aligned
from fastcrime._engine.partition import partition

LEAF_ROWS = 60  # The most that the search kernels can scan at once, and the fastest on incident data.
ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")  # scikit-learn's; this tree stands in for them all.
METRICS = {"manhattan": 0, "euclidean": 1, "chebyshev": 2}

_ALIASES = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean"}
_POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


def metric_name(metric: object, p: object) -> str | None:
    """Name the one of `METRICS` that scikit-learn means by `metric` and `p`, if any."""
    if not isinstance(metric, str):
        return None
    if metric == "minkowski":
        return _POWERS.get(float(p)) if isinstance(p, Real) else None
    return metric if metric in METRICS else _ALIASES.get(metric)


@dataclass(frozen=True)
class Tree:
    """Points in spatial order, under nodes of four children each. Node 0 is the root.

    Attributes
    ----------
    columns : (n_dims, n + 3) float64
        Coordinates by position, padded so that four can be loaded from any position.
    rows : (n,) int64
        The row of the input at each position.
    boxes : (n_nodes, n_dims, 2, 4) float64
        The lowest and highest coordinates under each child; an unused child's box is infinitely far.
    links : (4 * n_nodes, 2) int64
        For each child's slot: (node, 0); or (first position, size) of a leaf; or (first position, -size) of
        one point that is repeated in more rows than a leaf holds; or (0, 0) if unused.
    height : int
    """

    columns: NDArray[np.float64]
    rows: NDArray[np.int64]
    boxes: NDArray[np.float64]
    links: NDArray[np.int64]
    height: int

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        """The tree as kernels take it."""
        return self.columns, self.rows, self.boxes, self.links

    def points(self) -> NDArray[np.float64]:
        """Rebuild the input, in its own order."""
        points = np.empty((len(self.rows), len(self.columns)))
        points[self.rows] = self.columns[:, : len(self.rows)].T
        return points

    def levels(self) -> list[range]:
        """The nodes at each depth, from the root down."""
        first, size = self.links.T
        levels = [range(1)]
        for _ in range(1, self.height):
            slots = slice(4 * levels[-1].start, 4 * levels[-1].stop)
            levels.append(range(levels[-1].stop, int(first[slots][size[slots] == 0].max()) + 1))
        return levels


def build_tree(
    points: NDArray[np.float64],
    threads: int,
    *,
    leaf_rows: int = LEAF_ROWS,
    load: Callable[[str], Any] = kernels,
) -> Tree:
    """Build the tree of `points`, which are as `partition` takes them, with the kernels that `load` finds."""
    placed = partition(load("partition"), points, leaf_rows, threads, boxed=True)
    n_leaves, n_dims, _ = placed.boxes.shape
    spans, links = np.empty((n_leaves, 3), np.int64), empty_aligned(4 * n_leaves, 2, dtype=np.int64)
    boxes = empty_aligned(n_leaves, n_dims, 2, 4)
    n_nodes, height = load("tree").link_nodes(
        placed.starts, placed.depth[placed.starts], placed.boxes, leaf_rows, spans, links, boxes
    )
    return Tree(placed.columns, placed.rows, boxes[:n_nodes], links[: 4 * n_nodes], height)
