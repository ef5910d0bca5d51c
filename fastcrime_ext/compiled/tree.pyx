"""Join the leaves that `partition` marked into a tree with four children a node."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint16_t


cdef Py_ssize_t cut(const uint16_t[::1] depth, Py_ssize_t *edges) noexcept nogil:
    # Split the leaves from edges[0] to edges[1] into up to four parts, always halving the largest.
    cdef Py_ssize_t parts = 1, part, largest, at
    cdef int64_t shallowest
    while parts < 4:
        largest = 0
        for part in range(1, parts):
            if edges[part + 1] - edges[part] > edges[largest + 1] - edges[largest]:
                largest = part
        if edges[largest + 1] - edges[largest] == 1:
            break
        shallowest = <int64_t>1 << 62
        for at in range(edges[largest] + 1, edges[largest + 1]):
            shallowest = min(shallowest, <int64_t>depth[at] << 46 | at)
        for part in range(parts, largest, -1):
            edges[part + 1] = edges[part]
        edges[largest + 1] = shallowest & ((<int64_t>1 << 46) - 1)
        parts += 1
    return parts


def link_nodes(
    const int64_t[::1] starts, const uint16_t[::1] depth, const double[:, :, ::1] leaf_boxes,
    Py_ssize_t leaf_rows, int64_t[:, ::1] spans, int64_t[:, ::1] links, double[:, :, :, ::1] boxes,
):
    """Write the nodes, parents before children, and return how many there are and the tree's height.

    `depth` is that of each leaf's start. The outputs and the scratch `spans` have room for a node a leaf.
    The cost is the leaves times the height.
    """
    cdef Py_ssize_t n_nodes = 1, node = 0, d = leaf_boxes.shape[1], parts, lane, slot, axis, leaf, size, child
    cdef Py_ssize_t[5] edges
    cdef double low, high
    with nogil:
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, leaf_boxes.shape[0], 1
        while node < n_nodes:
            edges[0], edges[1] = spans[node, 0], spans[node, 1]
            parts = cut(depth, edges)
            for lane in range(4):
                slot = 4 * node + lane
                if lane >= parts:
                    links[slot, 0] = links[slot, 1] = 0
                    for axis in range(d):
                        boxes[node, axis, 0, lane], boxes[node, axis, 1, lane] = INFINITY, -INFINITY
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
                    low, high = INFINITY, -INFINITY
                    for lane in range(4):
                        low = min(low, boxes[child, axis, 0, lane])
                        high = max(high, boxes[child, axis, 1, lane])
                    boxes[slot >> 2, axis, 0, slot & 3], boxes[slot >> 2, axis, 1, slot & 3] = low, high
    return n_nodes, spans[n_nodes - 1, 2]
