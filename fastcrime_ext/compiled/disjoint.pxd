from libc.stdint cimport int64_t


cdef inline int64_t find_root(int64_t[::1] parent, int64_t item) noexcept nogil:
    # Disjoint sets, with path halving.
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item
