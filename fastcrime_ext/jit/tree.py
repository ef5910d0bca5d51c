"""Twin of ``compiled/tree.pyx``."""

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import greater, lesser, local_integers, pointer
from fastcrime_ext.jit.options import helper, kernel
from fastcrime_ext.jit.space import ONE, ZERO

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@helper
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
            shallowest = lesser(shallowest, np.int64(depth[at]) << 46 | at)
        for part in range(parts, largest, -1):
            edges[part + 1] = edges[part]
        edges[largest + 1] = shallowest & ((1 << 46) - 1)
        parts += 1
    return parts


@helper
def _set_box(boxes: Floats, d: int, slot: int, axis: int, low: float, high: float) -> None:
    at = 8 * ((slot >> 2) * d + axis) + (slot & 3)
    boxes[at], boxes[at + 4] = low, high


@helper
def _bound_nodes(n_nodes: int, d: int, links: Integers, boxes: Floats) -> None:
    for slot in range(4 * n_nodes - 1, -1, -1):
        child = links[2 * slot]
        for axis in range(d if (links[2 * slot + 1] == 0) & (child > 0) else 0):
            at, low, high = 8 * (child * d + axis), np.inf, -np.inf
            for lane in range(4):
                low, high = lesser(low, boxes[at + lane]), greater(high, boxes[at + 4 + lane])
            _set_box(boxes, d, slot, axis, low, high)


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
    d, edges, firsts, ends = leaf_boxes.shape[1], local_integers(), pointer(starts), pointer(leaf_boxes)
    span, link, box, n_nodes, node = pointer(spans), pointer(links), pointer(boxes), ONE, ZERO
    span[0], span[1], span[2] = 0, len(leaf_boxes), 1
    while node < n_nodes:
        edges[0], edges[1] = span[3 * node], span[3 * node + 1]
        parts = _cut(pointer(depth), edges)
        for lane in range(parts):
            slot, leaf, end = 4 * node + lane, edges[lane], edges[lane + 1]
            if end - leaf > 1:
                link[2 * slot], link[2 * slot + 1] = n_nodes, 0
                span[3 * n_nodes], span[3 * n_nodes + 1], span[3 * n_nodes + 2] = (
                    leaf,
                    end,
                    span[3 * node + 2] + 1,
                )
                n_nodes += 1
            else:
                size = firsts[end] - firsts[leaf]
                link[2 * slot], link[2 * slot + 1] = firsts[leaf], size if size <= leaf_rows else -size
                for axis in range(d):
                    _set_box(box, d, slot, axis, ends[2 * (leaf * d + axis)], ends[2 * (leaf * d + axis) + 1])
        for slot in range(4 * node + parts, 4 * node + 4):
            link[2 * slot] = link[2 * slot + 1] = 0
            for axis in range(d):
                _set_box(box, d, slot, axis, np.inf, -np.inf)
        node += 1
    _bound_nodes(n_nodes, d, link, box)
    return n_nodes, span[3 * n_nodes - 1]
