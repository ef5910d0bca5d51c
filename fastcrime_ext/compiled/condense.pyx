"""Condense a spanning tree into HDBSCAN's hierarchy of clusters.

The edges are added from the densest down, and all edges of one density at once. The hierarchy is then that of
the density's level sets: it cannot depend on row order, or on which of several minimum spanning trees was found.
"""

from libc.stdint cimport int64_t

from fastcrime_ext.compiled.disjoint cimport find_root


cdef inline void splice(int64_t[::1] ring, int64_t[::1] heads, int64_t keep, int64_t drop) noexcept nogil:
    # Each component keeps circular lists; swapping two successors joins two of them.
    cdef int64_t a = heads[keep], b = heads[drop]
    if a < 0:
        heads[keep] = b
    elif b >= 0:
        ring[a], ring[b] = ring[b], ring[a]


def condense(
    const int64_t[:, ::1] ends, const double[::1] density, int64_t min_size, int64_t[::1] size,
    int64_t[:, ::1] scratch, int64_t[::1] home, double[::1] exit_density, int64_t[:, ::1] family,
    double[:, ::1] life,
):
    """Find the clusters, children before parents, and return how many there are. The cost is near linear.

    Edges come by falling `density` (1 / length), with a loop at each point that stands for several rows.
    `size` starts as the rows of each point, and is used up. `scratch` has four rows of one entry a point.
    For each point, `home` is the last cluster that holds it, until `exit_density`. For each cluster, `family` is
    its parent, its rows and a scratch entry; `life` is its densities at birth and at death, and its stability.
    """
    cdef int64_t[::1] parent = scratch[0], loose = scratch[1], next_loose = scratch[2], clusters = scratch[3]
    cdef int64_t[::1] next_cluster = family[2]
    cdef Py_ssize_t start = 0, stop, edge, n_clusters = 0
    cdef int64_t a, b, cluster, child, point
    cdef double level
    with nogil:
        for point in range(size.shape[0]):
            parent[point] = loose[point] = next_loose[point] = point
            clusters[point] = -1
        while start < density.shape[0]:
            level, stop = density[start], start
            while stop < density.shape[0] and density[stop] == level:
                a, b = find_root(parent, ends[stop, 0]), find_root(parent, ends[stop, 1])
                if a != b:
                    if size[a] < size[b]:
                        a, b = b, a
                    parent[b] = a
                    size[a] += size[b]
                    splice(next_loose, loose, a, b)
                    splice(next_cluster, clusters, a, b)
                stop += 1

            for edge in range(start, stop):
                a = find_root(parent, ends[edge, 0])
                if size[a] < min_size:
                    continue
                child = cluster = clusters[a]
                while child >= 0:  # Until it has a parent, a cluster's birth is the latest level that touched it.
                    if life[0, child] > level:
                        life[2, child] += family[1, child] * (life[0, child] - level)
                        life[0, child] = level
                    if next_cluster[clusters[a]] != clusters[a]:
                        family[0, child] = n_clusters
                    child = next_cluster[child] if next_cluster[child] != clusters[a] else -1
                if cluster < 0 or next_cluster[cluster] != cluster:
                    cluster = clusters[a] = next_cluster[n_clusters] = n_clusters
                    family[0, cluster], life[0, cluster], life[1, cluster], life[2, cluster] = -1, level, level, 0
                    n_clusters += 1
                family[1, cluster] = size[a]

                point = loose[a]
                while point >= 0:
                    home[point], exit_density[point] = cluster, level
                    point = next_loose[point] if next_loose[point] != loose[a] else -1
                loose[a] = -1
            start = stop

        cluster = n_clusters - 1
        life[2, cluster] += family[1, cluster] * life[0, cluster]
        life[0, cluster] = 0
    return n_clusters
