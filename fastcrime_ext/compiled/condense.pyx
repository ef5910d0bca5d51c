"""Condense a spanning tree into HDBSCAN's hierarchy of clusters.

The edges are added from the densest down, and all edges of one density at once. The hierarchy is then that of
the density's level sets: it cannot depend on row order, or on which of several minimum spanning trees was found.
"""

from libc.stdint cimport UINT32_MAX, int64_t, uint64_t

from fastcrime_ext.compiled.forest_sorts cimport radix_sort
from fastcrime_ext.compiled.lanes cimport prefetch

cdef enum:
    AHEAD = 16  # Edges whose ends are fetched before they are needed; a convention.

# Edges come in no spatial order, so all that is read of a point shares a cache line. A component has two circular
# lists: its points that no cluster holds yet, and its clusters that have no parent yet.
cdef struct Point:
    int64_t parent  # For the root of a component, minus its rows.
    int64_t next_loose
    int64_t loose, clusters  # For a root, an item of each list, or -1.


def sort_edges(const uint64_t[::1] lengths, uint64_t[:, ::1] scratch, int64_t[::1] order):
    """Write the `order` of fewer than 2**32 `lengths`, given as their bits. `scratch` has two rows as long."""
    cdef Py_ssize_t n = lengths.shape[0], at
    cdef uint64_t *keys = &scratch[0, 0]
    cdef uint64_t *spare = &scratch[1, 0]
    cdef uint64_t *ordered
    with nogil:
        for at in range(n):  # By the lower half of the bits, and then by the upper half.
            keys[at] = lengths[at] << 32 | <uint64_t>at
        ordered = radix_sort(keys, spare, n, 0, UINT32_MAX)
        for at in range(n):
            order[at] = ordered[at] & UINT32_MAX
            keys[at] = lengths[order[at]] >> 32 << 32 | <uint64_t>at
        ordered = radix_sort(keys, spare, n, 0, UINT32_MAX)
        for at in range(n):
            ordered[at] = order[ordered[at] & UINT32_MAX]
        for at in range(n):
            order[at] = ordered[at]


cdef inline int64_t root_of(Point *points, int64_t item) noexcept nogil:
    cdef int64_t root = item
    while points[root].parent >= 0:
        root = points[root].parent
    if root != item:
        points[item].parent = root
    return root


cdef inline void unite(Point *points, int64_t *next_cluster, int64_t a, int64_t b) noexcept nogil:
    # Swapping two successors joins two circular lists.
    if points[a].parent > points[b].parent:
        a, b = b, a
    points[a].parent, points[b].parent = points[a].parent + points[b].parent, a
    cdef int64_t kept = points[a].loose, added = points[b].loose
    if kept < 0:
        points[a].loose = added
    elif added >= 0:
        points[kept].next_loose, points[added].next_loose = points[added].next_loose, points[kept].next_loose
    kept, added = points[a].clusters, points[b].clusters
    if kept < 0:
        points[a].clusters = added
    elif added >= 0:
        next_cluster[kept], next_cluster[added] = next_cluster[added], next_cluster[kept]


def condense(
    const int64_t[:, ::1] ends, const double[::1] density, int64_t min_size, const int64_t[::1] weight,
    int64_t[:, ::1] scratch, int64_t[::1] last_cluster, double[::1] exit_density, int64_t[:, ::1] integers,
    double[:, ::1] floats,
):
    """Find the clusters, children before parents, and return how many there are. The cost is near linear.

    Edges come by falling `density` (1 / length), with a loop at each point whose `weight` is several rows. `scratch`
    has four entries a point. Each point gets the `last_cluster` that holds it, until `exit_density`. The rows of
    `integers` are each cluster's parent, its size and scratch space; of `floats`, its birth, death and stability.
    """
    cdef Point *points = <Point *>&scratch[0, 0]
    cdef int64_t[::1] parent = integers[0], size = integers[1], next_cluster = integers[2]
    cdef double[::1] birth = floats[0], death = floats[1], stability = floats[2]
    cdef Py_ssize_t n_edges = density.shape[0], start = 0, stop, edge, n_clusters = 0
    cdef int64_t a, b, cluster, child, point
    cdef double level
    with nogil:
        for point in range(weight.shape[0]):
            points[point] = Point(-weight[point], point, point, -1)
        while start < n_edges:
            level, stop = density[start], start
            while stop < n_edges and density[stop] == level:
                edge = min(stop + AHEAD, n_edges - 1)
                prefetch(points + ends[edge, 0])
                prefetch(points + ends[edge, 1])
                a, b = root_of(points, ends[stop, 0]), root_of(points, ends[stop, 1])
                if a != b:
                    unite(points, &next_cluster[0], a, b)
                stop += 1

            for edge in range(start, stop):
                a = root_of(points, ends[edge, 0])
                if -points[a].parent < min_size:
                    continue
                child = cluster = points[a].clusters
                while child >= 0:  # Until it has a parent, a cluster's birth is the latest level that touched it.
                    if birth[child] > level:
                        stability[child] += size[child] * (birth[child] - level)
                        birth[child] = level
                    if next_cluster[cluster] != cluster:
                        parent[child] = n_clusters
                    child = next_cluster[child] if next_cluster[child] != cluster else -1
                if cluster < 0 or next_cluster[cluster] != cluster:
                    cluster = points[a].clusters = next_cluster[n_clusters] = n_clusters
                    parent[cluster], birth[cluster], death[cluster], stability[cluster] = -1, level, level, 0
                    n_clusters += 1
                size[cluster] = -points[a].parent

                point = points[a].loose
                while point >= 0:
                    last_cluster[point], exit_density[point] = cluster, level
                    point = points[point].next_loose if points[point].next_loose != points[a].loose else -1
                points[a].loose = -1
            start = stop

        cluster = n_clusters - 1
        stability[cluster] += size[cluster] * birth[cluster]
        birth[cluster] = 0
    return n_clusters
