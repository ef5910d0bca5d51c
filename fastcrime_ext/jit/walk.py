"""Twin of ``compiled/walk.pxd``, which explains the method.

Numba has no cheap mutable struct, so the search's pointers travel in a named tuple. `latest` holds the latest
query's coordinates, and after them the numbers that change.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import (
    lanes_add,
    lanes_all,
    lanes_at_most,
    lanes_below,
    lanes_least,
    lanes_load,
    lanes_max,
    lanes_min,
    lanes_mul,
    lanes_shift,
    lanes_store,
    local_doubles,
    lowest_bit,
    prefetch,
)
from fastcrime_ext.jit.options import helper, kernel
from fastcrime_ext.jit.space import CHEBYSHEV, EUCLIDEAN, MANHATTAN, THREE, TWO, ZERO, to_boxes, to_points

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MAX_LEAF = 60
MAX_HELD = 16
MAX_SORTED = 256
NO_ROOM = -1
REPEATED = -2
RADIUS, USUAL_RADIUS, PATH_LENGTH = 16, 17, 18


class Search(NamedTuple):
    columns: Floats
    rows: Integers
    boxes: Floats
    links: Integers
    queries: Floats
    stride: int
    query_stride: int
    n_dims: int
    k: int
    room: int
    metric: int
    skip_own: bool
    whole_stacks: bool
    best: Floats
    pending_gap: Floats
    noted_distance: Floats
    distance: Floats
    path: Integers
    pending_slot: Integers
    noted_position: Integers
    position: Integers
    latest: Floats


@helper
def _admit(best: Floats, k: int, x: float) -> float:
    blocks = max(4, (k + 3) >> 2)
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
    blocks = max(4, (k + 3) >> 2)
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
def _gather(metric: int, d: int, s: Search, bound: float) -> tuple[int, float]:
    k, query, gaps = s.k, local_doubles(), local_doubles()
    found = pending = first = size = slot = level = ZERO
    gap, slack = 0.0, 1 + 2.0**-50 if metric == EUCLIDEAN else 1.0
    descending = True

    for at in range(d):
        query[at] = s.latest[at]
    kth = bound = min(bound, 1e305)
    _reset(s.best, k, bound)
    path_length = int(s.latest[PATH_LENGTH])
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
            hits = at = ZERO
            prefetch(s.rows, first)
            prefetch(s.rows, first + (size >> 1))
            prefetch(s.rows, first + size - 1)
            while at < size:
                lanes = to_points(metric, d, query, s.columns, s.stride, first + at)
                lanes_store(gaps, at, lanes)
                hits |= lanes_at_most(lanes, limit) << at
                at += 4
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
            for at in range(min(-size, k)):
                kth = _admit(s.best, k, gap)
                s.noted_distance[found + at], s.noted_position[found + at] = gap, first + at
            if s.whole_stacks:
                s.noted_position[found] = -1 - slot
            found += 1 if s.whole_stacks else min(-size, k)
            bound = kth * slack

        descending = False
        while pending and s.pending_gap[pending - 1] > bound:
            pending -= 1
        if not pending:
            s.latest[PATH_LENGTH] = level
            return found, kth
        pending -= 1
        gap, slot = float(s.pending_gap[pending]), s.pending_slot[pending]
        first, size = s.links[2 * slot], s.links[2 * slot + 1]


@helper
def _gather_in(metric: int, s: Search, bound: float) -> tuple[int, float]:
    if s.n_dims == 2:
        return _gather(metric, TWO, s, bound)
    if s.n_dims == 3:
        return _gather(metric, THREE, s, bound)
    return _gather(metric, s.n_dims, s, bound)


@kernel
def settle(s: Search, query: int) -> int:
    """Leave in `distance` and `position` all that is within the query's k-th distance, and return how many."""
    step = 0.0
    for at in range(s.n_dims):
        x = s.queries[at * s.query_stride + query]
        step += abs(x - s.latest[at])
        s.latest[at] = x
    if step == 0 and not s.skip_own:
        return REPEATED

    certain = (s.latest[RADIUS] + step) * (1 + 1e-12) + 1e-150
    bound = min(1.5 * s.latest[USUAL_RADIUS] + 1e-150, certain)
    while True:
        if s.metric == MANHATTAN:
            found, radius = _gather_in(MANHATTAN, s, bound)
        elif s.metric == EUCLIDEAN:
            found, radius = _gather_in(EUCLIDEAN, s, bound * bound)
            radius = sqrt(radius)
        else:
            found, radius = _gather_in(CHEBYSHEV, s, bound)
        if found == NO_ROOM:
            return NO_ROOM
        if radius < 0.999 * bound or bound == certain:
            break
        bound = certain
    s.latest[RADIUS] = radius
    s.latest[USUAL_RADIUS] += 0.4 * (radius - s.latest[USUAL_RADIUS])
    for at in range(found if s.metric == EUCLIDEAN else 0):
        s.noted_distance[at] = sqrt(s.noted_distance[at])

    kept, own = 0, query if s.skip_own else s.stride
    for at in range(found):
        x, position = s.noted_distance[at], s.noted_position[at]
        s.distance[kept], s.position[kept] = x, position
        kept += (x <= radius) & (position != own)
    return kept
