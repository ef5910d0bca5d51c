"""Twin of ``compiled/walk.pxd`` and ``nearest.pxd``, which explain the method.

Numba has no cheap mutable struct, so the search's pointers travel in a named tuple. `latest` holds the latest
query's coordinates, and after them the numbers that change. `settle` is given the metric and the dimensions, which its
callers make constants.
"""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import (
    greater,
    lanes_add,
    lanes_all,
    lanes_at_most,
    lanes_below,
    lanes_first,
    lanes_least,
    lanes_load,
    lanes_max,
    lanes_min,
    lanes_mul,
    lanes_shift,
    lanes_store,
    lanes_sub,
    lesser,
    local_doubles,
    lowest_bit,
    prefetch,
)
from fastcrime_ext.jit.options import helper
from fastcrime_ext.jit.space import EUCLIDEAN, ONE, ZERO, combine, to_boxes, to_points

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MAX_LEAF = 60
MAX_HELD = 16  # Cython's eight registers for a larger k would add to the time of compiling.
MAX_SORTED = 256
MAX_SHARED = 64
MAX_GROUP = 64
MAX_SPREAD = 9.0
MAX_GROUP_K = 32
NO_ROOM = -1
REPEATED = -2
RADIUS, USUAL_RADIUS, PATH_LENGTH, GROUP_END, N_SHARED, REACH, MARGIN, SPREAD = range(16, 24)


class Search(NamedTuple):
    columns: Floats
    rows: Integers
    boxes: Floats
    links: Integers
    queries: Floats
    stride: int
    query_stride: int
    k: int
    room: int
    skip_own: bool
    whole_stacks: bool
    read_next: int
    read_size: int
    best: Floats
    pending_gap: Floats
    noted_distance: Floats
    distance: Floats
    shared_boxes: Floats
    path: Integers
    pending_slot: Integers
    noted_position: Integers
    position: Integers
    shared_slot: Integers
    latest: Floats


@helper
def _admit(best: Floats, k: int, x: float) -> float:
    blocks = greater(4, (k + 3) >> 2)
    if k <= MAX_SORTED:
        new, before = lanes_all(x), lanes_shift(lanes_load(best, 4 * (blocks - 1)))
        for at in range(blocks):
            here = lanes_load(best, 4 * at)
            lanes_store(best, 4 * at, lanes_min(lanes_max(before, new), here))
            before = here
        return best[4 * blocks - 1]
    if x < best[0]:
        at, child = 0, 1
        while child < k:
            child += best[child + 1] > best[child]
            if best[child] <= x:
                break
            best[at] = best[child]
            at, child = child, 2 * child + 1
        best[at] = x
    return best[0]


@helper
def _reset(best: Floats, k: int, bound: float) -> None:
    blocks = greater(4, (k + 3) >> 2)
    unneeded, step = 4 * blocks - k if k <= MAX_SORTED else 0, lanes_all(blocks)
    rank = lanes_shift(lanes_add(step, lanes_shift(lanes_add(step, lanes_shift(step)))))
    for at in range(blocks):
        lanes_store(
            best, 4 * at, lanes_mul(lanes_all(bound), lanes_below(lanes_all(unneeded - at - 1), rank))
        )
    if k > MAX_SORTED:
        best[k] = 0


@helper
def _defer(s: Search, pending: int, node: int, gaps: Floats, children: int) -> int:
    for child in range(4):
        s.pending_gap[pending], s.pending_slot[pending] = gaps[child], 4 * node + child
        pending += children >> child & 1
    return pending


@helper
def _fetch_ahead(s: Search, slot: int) -> None:
    first, size = s.links[2 * slot], greater(s.links[2 * slot + 1], 1)
    prefetch(s.read_next, first * s.read_size)
    prefetch(s.read_next, (first + (size >> 1)) * s.read_size)
    prefetch(s.read_next, (first + size - 1) * s.read_size)


@helper
def _form_group(d: int, s: Search, query: int, low: Floats, high: Floats) -> bool:
    end, stop, sides = query + 1, lesser(query + MAX_GROUP, s.query_stride), 0.0
    widest = s.latest[SPREAD] * s.latest[USUAL_RADIUS]
    for axis in range(d):
        low[axis] = high[axis] = s.latest[axis]
    while end < stop:
        wider = 0.0
        for axis in range(d):
            x = s.queries[axis * s.query_stride + end]
            wider += greater(high[axis], x) - lesser(low[axis], x)
        if wider > widest:
            break
        for axis in range(d):
            x = s.queries[axis * s.query_stride + end]
            low[axis], high[axis] = lesser(low[axis], x), greater(high[axis], x)
        sides, end = wider, end + 1
    s.latest[GROUP_END], s.latest[REACH], s.latest[SPREAD] = (
        end,
        0.0,
        lesser(1.03 * s.latest[SPREAD], MAX_SPREAD),
    )
    return (end - query > 2) & (sides > 0)


@helper
def _share_leaves(metric: int, d: int, s: Search, query: int) -> None:
    low, high, nodes, slots = local_doubles(), local_doubles(), s.pending_slot, s.shared_slot
    if not _form_group(d, s, query, low, high):
        return
    radius = (s.latest[MARGIN] + 0.1) * s.latest[USUAL_RADIUS] + 1e-150
    limit, far = lanes_all(radius * radius if metric == EUCLIDEAN else radius), lanes_all(1e305)
    beyond, n_nodes, n, at, nodes[0] = far, ONE, ZERO, ZERO, 0
    while at < n_nodes:
        node, lanes = nodes[at], lanes_all(0.0)
        for axis in range(d):
            box = 8 * (node * d + axis)
            below = lanes_sub(lanes_load(s.boxes, box), lanes_all(high[axis]))
            above = lanes_sub(lanes_all(low[axis]), lanes_load(s.boxes, box + 4))
            lanes = combine(metric, lanes, lanes_max(lanes_max(below, above), lanes_all(0.0)))
        hits = ~lanes_at_most(limit, lanes)
        beyond = lanes_min(beyond, lanes_max(lanes, lanes_mul(far, lanes_below(lanes, limit))))
        for child in range(4):
            slot = 4 * node + child
            nodes[n_nodes], slots[n], is_node = s.links[2 * slot], slot, s.links[2 * slot + 1] == 0
            n_nodes += hits >> child & is_node
            n += hits >> child & (1 - is_node)
        at += 1
        if (n > MAX_SHARED) | (n_nodes > 2 * MAX_SHARED):
            s.latest[GROUP_END], s.latest[SPREAD] = query + 1, 0.7 * s.latest[SPREAD]
            return
    if n == 0:
        return

    for axis in range(2 * d):
        lanes_store(s.shared_boxes, 8 * d * ((n - 1) >> 2) + 4 * axis, lanes_all(np.inf))
    for at in range(n):
        _fetch_ahead(s, slots[at])
        box, target = 8 * d * (slots[at] >> 2) + (slots[at] & 3), 8 * d * (at >> 2) + (at & 3)
        for axis in range(2 * d):
            s.shared_boxes[target + 4 * axis] = s.boxes[box + 4 * axis]
    reach = lanes_first(lanes_least(beyond))
    s.latest[N_SHARED], s.latest[REACH] = n, (sqrt(reach) if metric == EUCLIDEAN else reach) * (1 - 1e-12)


@helper
def _bits_within(gaps: Floats, n: int, limit: Any) -> int:
    at, bits = (n - 1) & -4, ZERO
    while at >= 0:
        bits = bits << 4 | lanes_at_most(lanes_load(gaps, at), limit)
        at -= 4
    return bits


@helper
def _gather(metric: int, d: int, s: Search, bound: float, shared: bool) -> tuple[int, float]:
    k, query, gaps, shared_gaps = s.k, local_doubles(), local_doubles(), local_doubles()
    found = pending = first = size = slot = level = nearest = waiting = ZERO
    gap, slack = 0.0, 1 + 2.0**-50 if metric == EUCLIDEAN else 1.0
    descending = True

    for at in range(d):
        query[at] = s.latest[at]
    kth = bound = lesser(bound, 1e305)
    _reset(s.best, k, bound)
    path_length, n_shared = np.int64(s.latest[PATH_LENGTH]), np.int64(s.latest[N_SHARED])
    if shared:
        limit = lanes_all(np.inf)
        for at in range((n_shared + 3) >> 2):
            lanes = to_boxes(metric, d, query, s.shared_boxes, at)
            lanes_store(shared_gaps, 4 * at, lanes)
            limit = lanes_min(limit, lanes)
        nearest = lowest_bit(_bits_within(shared_gaps, n_shared, lanes_least(limit)))
        gap, slot, level = shared_gaps[nearest], s.shared_slot[nearest], path_length
        first, size = s.links[2 * slot], s.links[2 * slot + 1]
    while level < path_length:
        slot = s.path[level]
        lanes = to_boxes(metric, d, query, s.boxes, slot >> 2)
        hits = lanes_at_most(lanes, lanes_all(bound)) & ~(1 << (slot & 3))
        if hits:
            lanes_store(gaps, 0, lanes)
            if lanes_at_most(lanes_all(gaps[slot & 3]), lanes) != 15:
                break
            pending = _defer(s, pending, slot >> 2, gaps, hits)
        first = s.links[2 * slot]
        level += 1

    while True:
        limit = lanes_all(bound)
        if size == 0:
            lanes = to_boxes(metric, d, query, s.boxes, first)
            hits = lanes_at_most(lanes, limit)
            if hits:
                lanes_store(gaps, 0, lanes)
                at = lowest_bit(lanes_at_most(lanes, lanes_least(lanes)))
                gap, slot = gaps[at], 4 * first + at
                pending = _defer(s, pending, first, gaps, hits & ~(1 << at))
                first, size = s.links[2 * slot], s.links[2 * slot + 1]
                s.path[level] = slot
                level += (size == 0) & descending
                continue
        elif found + k + MAX_LEAF > s.room:
            return NO_ROOM, kth
        elif size > 0:
            if not shared:
                _fetch_ahead(s, slot)
            hits, at = ZERO, (size - 1) & -4
            while at >= 0:
                lanes = to_points(metric, d, query, s.columns, s.stride, first + at)
                lanes_store(gaps, at, lanes)
                hits = hits << 4 | lanes_at_most(lanes, limit)
                at -= 4
            hits &= (1 << size) - 1
            if hits and k <= MAX_HELD:
                b0, b1 = lanes_load(s.best, 0), lanes_load(s.best, 4)
                b2, b3 = lanes_load(s.best, 8), lanes_load(s.best, 12)
                while hits:
                    at = lowest_bit(hits)
                    hits &= hits - 1
                    s.noted_distance[found], s.noted_position[found] = gaps[at], first + at
                    found += 1
                    lanes = lanes_all(gaps[at])
                    b0, b1, b2, b3 = (
                        lanes_min(lanes_max(lanes_shift(b3), lanes), b0),
                        lanes_min(lanes_max(b0, lanes), b1),
                        lanes_min(lanes_max(b1, lanes), b2),
                        lanes_min(lanes_max(b2, lanes), b3),
                    )
                lanes_store(s.best, 0, b0)
                lanes_store(s.best, 4, b1)
                lanes_store(s.best, 8, b2)
                lanes_store(s.best, 12, b3)
                kth = s.best[15]
            while hits:
                at = lowest_bit(hits)
                hits &= hits - 1
                s.noted_distance[found], s.noted_position[found] = gaps[at], first + at
                found += 1
                kth = _admit(s.best, k, gaps[at])
            bound = kth * slack
        else:
            for at in range(lesser(-size, k)):
                kth = _admit(s.best, k, gap)
                s.noted_distance[found + at], s.noted_position[found + at] = gap, first + at
            if s.whole_stacks:
                s.noted_position[found] = -1 - slot
            found += 1 if s.whole_stacks else lesser(-size, k)
            bound = kth * slack

        if shared:
            if descending:
                waiting = _bits_within(shared_gaps, n_shared, lanes_all(bound)) & ~(1 << nearest)
            while waiting and shared_gaps[lowest_bit(waiting)] > bound:
                waiting &= waiting - 1
            if not waiting:
                break
            gap, slot = shared_gaps[lowest_bit(waiting)], s.shared_slot[lowest_bit(waiting)]
            waiting &= waiting - 1
        else:
            while pending and s.pending_gap[pending - 1] > bound:
                pending -= 1
            if not pending:
                break
            pending -= 1
            gap, slot = s.pending_gap[pending], s.pending_slot[pending]  # type: ignore[assignment]
        first, size, descending = s.links[2 * slot], s.links[2 * slot + 1], False
    s.latest[PATH_LENGTH] = level
    return found, kth


@helper
def settle(metric: int, d: int, s: Search, query: int) -> int:
    """Leave in `distance` and `position` all that is within the query's k-th distance, and return how many."""
    step, usual = 0.0, s.latest[USUAL_RADIUS]
    for at in range(d):
        x = s.queries[at * s.query_stride + query]
        step += abs(x - s.latest[at])
        s.latest[at] = x
    if step == 0 and not s.skip_own:
        return REPEATED
    if s.k <= MAX_GROUP_K and (query >= s.latest[GROUP_END] or 0 < s.latest[REACH] < 1.25 * usual):
        _share_leaves(metric, d, s, query)

    reach, certain = s.latest[REACH], (s.latest[RADIUS] + step) * (1 + 1e-12) + 1e-150
    bound = lesser(lesser(s.latest[MARGIN] * usual + 1e-150, certain), reach if reach > 0 else np.inf)
    while True:
        found, radius = _gather(metric, d, s, bound * bound if metric == EUCLIDEAN else bound, bound <= reach)
        if found == NO_ROOM:
            return NO_ROOM
        if metric == EUCLIDEAN:
            radius = sqrt(radius)
        if radius < 0.999 * bound or bound == certain:
            break
        bound = reach if bound < reach < certain else certain
        s.latest[MARGIN] = lesser(s.latest[MARGIN] + 0.05, 2.4)
    s.latest[RADIUS], s.latest[MARGIN] = radius, greater(s.latest[MARGIN] - 0.004, 1.3)
    s.latest[USUAL_RADIUS] += 0.3 * (radius - usual)
    for at in range(found if metric == EUCLIDEAN else 0):
        s.noted_distance[at] = sqrt(s.noted_distance[at])

    kept, own = 0, query if s.skip_own else s.stride
    for at in range(found):
        x, position = s.noted_distance[at], s.noted_position[at]
        s.distance[kept], s.position[kept] = x, position
        kept += (x <= radius) & (position != own)
    return kept
