"""Twin of ``compiled/tree.pyx``."""

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import pointer
from fastcrime_ext.jit.options import inlined, kernel
from fastcrime_ext.jit.space import extent

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@kernel
def bound_leaves(columns: Floats, starts: Integers, start: int, stop: int, leaf_boxes: Floats) -> None:
    """Write the lowest and highest coordinates of a range of leaves."""
    d, stride = columns.shape
    values, edges, ends = pointer(columns), pointer(starts), pointer(leaf_boxes)
    for leaf in range(start, stop):
        for axis in range(d):
            at = 2 * (leaf * d + axis)
            ends[at], ends[at + 1] = extent(
                values, axis * stride + edges[leaf], axis * stride + edges[leaf + 1]
            )


@inlined
def _cut(depth: NDArray[np.uint16], edges: Integers) -> int:
    parts = 1
    while parts < 4:
        largest = 0
        for part in range(1, parts):
            if edges[part + 1] - edges[part] > edges[largest + 1] - edges[largest]:
                largest = part
        if edges[largest + 1] - edges[largest] == 1:
            break
        shallowest = 1 << 62
        for at in range(edges[largest] + 1, edges[largest + 1]):
            shallowest = min(shallowest, int(np.int64(depth[at])) << 46 | at)
        for part in range(parts, largest, -1):
            edges[part + 1] = edges[part]
        edges[largest + 1] = shallowest & ((1 << 46) - 1)
        parts += 1
    return parts


@kernel
def link_nodes(
    starts: Integers,
    depth: NDArray[np.uint16],
    leaf_boxes: Floats,
    leaf_rows: int,
    spans: Integers,
    links: Integers,
    boxes: Floats,
) -> tuple[int, int]:
    """Write the nodes, parents before children, and return how many there are and the tree's height."""
    d, edges = leaf_boxes.shape[1], np.empty(5, np.int64)
    n_nodes, node = 1, 0
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(leaf_boxes), 1
    while node < n_nodes:
        edges[0], edges[1] = spans[node, 0], spans[node, 1]
        parts = _cut(pointer(depth), edges)
        for lane in range(4):
            slot = 4 * node + lane
            if lane >= parts:
                links[slot, 0] = links[slot, 1] = 0
                for axis in range(d):
                    boxes[node, axis, 0, lane], boxes[node, axis, 1, lane] = np.inf, -np.inf
            elif edges[lane + 1] - edges[lane] > 1:
                links[slot, 0], links[slot, 1] = n_nodes, 0
                spans[n_nodes, 0], spans[n_nodes, 1] = edges[lane], edges[lane + 1]
                spans[n_nodes, 2] = spans[node, 2] + 1
                n_nodes += 1
            else:
                leaf = edges[lane]
                size = starts[leaf + 1] - starts[leaf]
                links[slot, 0], links[slot, 1] = starts[leaf], size if size <= leaf_rows else -size
                for axis in range(d):
                    boxes[node, axis, 0, lane] = leaf_boxes[leaf, axis, 0]
                    boxes[node, axis, 1, lane] = leaf_boxes[leaf, axis, 1]
        node += 1

    for slot in range(4 * n_nodes - 1, -1, -1):
        child = links[slot, 0]
        if links[slot, 1] == 0 and child:
            for axis in range(d):
                low, high = np.inf, -np.inf
                for lane in range(4):
                    low, high = min(low, boxes[child, axis, 0, lane]), max(high, boxes[child, axis, 1, lane])
                boxes[slot >> 2, axis, 0, slot & 3], boxes[slot >> 2, axis, 1, slot & 3] = low, high
    return n_nodes, spans[n_nodes - 1, 2]
