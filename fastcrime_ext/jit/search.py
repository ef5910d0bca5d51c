"""Twin of ``compiled/search.pyx``, which explains the method.

Numba has no cheap mutable struct, so the search's pointers travel in a named tuple, and the radius and the
length of the path are passed along.
"""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import (
    lanes_abs,
    lanes_add,
    lanes_all,
    lanes_at_most,
    lanes_below,
    lanes_load,
    lanes_max,
    lanes_min,
    lanes_mul,
    lanes_shift,
    lanes_store,
    lanes_sub,
    lowest_bit,
    pointer,
    prefetch,
)
from fastcrime_ext.jit.options import helper, kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# NumPy integers, because Numba compiles a function anew for each plain integer constant that it is given.
MANHATTAN, EUCLIDEAN, CHEBYSHEV = np.arange(3)
ZERO, TWO, THREE = np.array([0, 2, 3])
MAX_LEAF = 60
MAX_HELD = 16
MAX_SORTED = 256
MAX_RANKED = 64
FAR = 1e305
ROOT_SLACK = 1 + 2.0**-50


class Search(NamedTuple):
    columns: Floats
    rows: Integers
    boxes: Floats
    links: Integers
    queries: Floats
    stride: int
    n_dims: int
    k: int
    room: int
    metric: int
    whole_stacks: bool
    best: Floats
    distance: Floats
    row: Floats
    spare_distance: Floats
    spare_row: Floats
    pending_gap: Floats
    gaps: Floats
    pending_slot: Integers
    position: Integers
    path: Integers


@helper
def _combine(metric: int, axis: int, total: Any, gap: Any) -> Any:
    gap = lanes_mul(gap, gap) if metric == EUCLIDEAN else lanes_abs(gap)
    if axis == 0:
        return gap
    return lanes_add(total, gap) if metric <= EUCLIDEAN else lanes_max(total, gap)


@helper
def _to_points(metric: int, d: int, s: Search, query: int, first: int) -> Any:
    total = lanes_all(0.0)
    for axis in range(d):
        gap = lanes_sub(
            lanes_load(s.columns, axis * s.stride + first), lanes_all(s.queries[query * d + axis])
        )
        total = _combine(metric, axis, total, gap)
    return total


@helper
def _to_boxes(metric: int, d: int, s: Search, query: int, node: int) -> Any:
    total = lanes_all(0.0)
    for axis in range(d):
        here, at = lanes_all(s.queries[query * d + axis]), 8 * (node * d + axis)
        gap = lanes_max(
            lanes_sub(lanes_load(s.boxes, at), here), lanes_sub(here, lanes_load(s.boxes, at + 4))
        )
        total = _combine(metric, axis, total, lanes_max(gap, lanes_all(0.0)))
    return total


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
def _gather(
    metric: int, d: int, s: Search, query: int, bound: float, path_length: int
) -> tuple[int, float, int]:
    k, gaps = s.k, s.gaps
    found = pending = first = size = slot = level = ZERO
    gap, kth, slack = 0.0, bound, ROOT_SLACK if metric == EUCLIDEAN else 1.0
    descending = True

    _reset(s.best, k, bound)
    while level < path_length:
        slot = s.path[level]
        lanes = _to_boxes(metric, d, s, query, slot >> 2)
        hits = lanes_at_most(lanes, lanes_all(bound)) & ~(1 << (slot & 3))
        if hits:
            lanes_store(gaps, 0, lanes)
            if lanes_at_most(lanes_all(gaps[slot & 3]), lanes) != 15:
                break
            while hits:
                at = lowest_bit(hits)
                hits &= hits - 1
                s.pending_gap[pending], s.pending_slot[pending] = gaps[at], (slot & -4) + at
                pending += 1
        first = s.links[2 * slot]
        level += 1

    while True:
        limit = lanes_all(bound)
        if size == 0:
            lanes = _to_boxes(metric, d, s, query, first)
            hits = lanes_at_most(lanes, limit)
            if hits:
                lanes_store(gaps, 0, lanes)
                at = lowest_bit(hits)
                gap, slot = gaps[at], 4 * first + at
                hits &= hits - 1
                while hits:
                    at = lowest_bit(hits)
                    hits &= hits - 1
                    other, other_gap = 4 * first + at, gaps[at]
                    nearer = other_gap < gap
                    s.pending_gap[pending] = other_gap if other_gap > gap else gap
                    s.pending_slot[pending] = other + nearer * (slot - other)
                    pending += 1
                    gap = other_gap if nearer else gap
                    slot += nearer * (other - slot)
                first, size = s.links[2 * slot], s.links[2 * slot + 1]
                s.path[level] = slot
                level += (size == 0) & descending
                continue
        elif found + k + MAX_LEAF > s.room:
            return -1, kth, 0
        elif size > 0:
            hits = at = ZERO
            prefetch(s.rows, first)
            prefetch(s.rows, first + (size >> 1))
            prefetch(s.rows, first + size - 1)
            while at < size:
                lanes = _to_points(metric, d, s, query, first + at)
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
                    s.distance[found], s.position[found] = gaps[at], first + at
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
                s.distance[found], s.position[found] = gaps[at], first + at
                found += 1
                kth = _admit(s.best, k, gaps[at])
            bound = kth * slack
        else:
            for at in range(min(-size, k)):
                kth = _admit(s.best, k, gap)
                s.distance[found + at], s.position[found + at] = gap, first + at
            if s.whole_stacks:
                s.position[found] = -1 - slot
            found += 1 if s.whole_stacks else min(-size, k)
            bound = kth * slack

        descending = False
        while pending and s.pending_gap[pending - 1] > bound:
            pending -= 1
        if not pending:
            return found, kth, level
        pending -= 1
        gap, slot = float(s.pending_gap[pending]), s.pending_slot[pending]
        first, size = s.links[2 * slot], s.links[2 * slot + 1]


@helper
def _gather_in(metric: int, s: Search, query: int, bound: float, path_length: int) -> tuple[int, float, int]:
    if s.n_dims == 2:
        return _gather(metric, TWO, s, query, bound, path_length)
    if s.n_dims == 3:
        return _gather(metric, THREE, s, query, bound, path_length)
    return _gather(metric, s.n_dims, s, query, bound, path_length)


@helper
def _step_between(s: Search, a: int, b: int) -> float:
    total = 0.0
    for axis in range(s.n_dims):
        total += abs(s.queries[a * s.n_dims + axis] - s.queries[b * s.n_dims + axis])
    return total


@kernel
def _settle(s: Search, query: int, reach: float, path_length: int, own: int) -> tuple[int, float, int]:
    bound = reach * (1 + 1e-12) + 1e-150
    if s.metric == MANHATTAN:
        found, radius, path_length = _gather_in(MANHATTAN, s, query, min(bound, FAR), path_length)
    elif s.metric == EUCLIDEAN:
        found, radius, path_length = _gather_in(EUCLIDEAN, s, query, min(bound * bound, FAR), path_length)
        radius = sqrt(radius)
        for at in range(found):
            s.distance[at] = sqrt(s.distance[at])
    else:
        found, radius, path_length = _gather_in(CHEBYSHEV, s, query, min(bound, FAR), path_length)
    if found < 0:
        return found, radius, path_length

    kept = 0
    for at in range(found):
        distance, position = s.distance[at], s.position[at]
        s.distance[kept], s.position[kept] = distance, position
        kept += (distance <= radius) & (position != own)
    for at in range(kept):
        position = s.position[at]
        s.row[at] = s.rows[position] if position >= 0 else position
    return kept, radius, path_length


@helper
def _sort_found(s: Search, n: int) -> tuple[Floats, Floats]:
    width, start = n if n <= MAX_RANKED else 32, 0
    while start < n:
        i, stop = start, min(start + width, n)
        while i < stop:
            distance, row, rank = lanes_load(s.distance, i), lanes_load(s.row, i), lanes_all(float(start))
            for j in range(start, stop):
                other = lanes_all(s.distance[j])
                earlier = lanes_sub(lanes_below(lanes_all(s.row[j]), row), lanes_below(distance, other))
                rank = lanes_add(rank, lanes_max(lanes_below(other, distance), earlier))
            lanes_store(s.gaps, 0, rank)
            for j in range(i, min(i + 4, stop)):
                at = int(s.gaps[j - i])
                s.spare_distance[at], s.spare_row[at] = s.distance[j], s.row[j]
            i += 4
        start = stop

    distances, rows, spare_distances, spare_rows = s.spare_distance, s.spare_row, s.distance, s.row
    while width < n:
        for start in range(0, n, 2 * width):
            middle, stop = min(start + width, n), min(start + 2 * width, n)
            i, j = start, middle
            for at in range(start, stop):
                second = (i == middle) | (j < stop) & (
                    (distances[j] < distances[i]) | (distances[j] == distances[i]) & (rows[j] < rows[i])
                )
                spare_distances[at], spare_rows[at] = (
                    distances[i + second * (j - i)],
                    rows[i + second * (j - i)],
                )
                i, j = i + 1 - second, j + second
        distances, rows, spare_distances, spare_rows = spare_distances, spare_rows, distances, rows
        width *= 2
    return distances, rows


@helper
def _prepare(
    tree: tuple[Any, ...],
    metric: int,
    k: int,
    whole_stacks: bool,
    queries: Floats,
    work: Floats,
    places: Integers,
) -> Search:
    columns, rows, boxes, links = tree
    return Search(
        pointer(columns),
        pointer(rows),
        pointer(boxes),
        pointer(links),
        pointer(queries),
        columns.shape[1],
        columns.shape[0],
        k,
        work.shape[1] - 4,
        metric,
        whole_stacks,
        pointer(work[0]),
        pointer(work[1]),
        pointer(work[2]),
        pointer(work[3]),
        pointer(work[4]),
        pointer(work[5]),
        pointer(work[6]),
        pointer(places[0]),
        pointer(places[1]),
        pointer(places[2]),
    )


@kernel
def list_neighbors(
    tree: tuple[Any, ...],
    metric: int,
    k: int,
    queries: Floats,
    order: Integers,
    skip_own: bool,
    start: int,
    stop: int,
    work: Floats,
    places: Integers,
    distances: Floats,
    neighbors: Integers,
) -> int:
    """Write the k neighbours of each query in ``order[start:stop]``, and return where it stopped."""
    s = _prepare(tree, metric, k + skip_own, np.False_, queries, work, places)
    out_distances, out_neighbors = pointer(distances), pointer(neighbors)
    radius, path_length, nearest, rows = FAR, ZERO, s.distance, s.row
    for at in range(start, stop):
        query = order[at]
        prefetch(s.queries, order[min(at + 4, stop - 1)] * s.n_dims)
        step = _step_between(s, query, order[at - 1]) if at > start else FAR
        if step > 0 or skip_own:
            for i in (0, k - 1):
                prefetch(out_neighbors, query * k + i)
                if len(distances):
                    prefetch(out_distances, query * k + i)
            found, radius, path_length = _settle(
                s, query, radius + step, path_length, at if skip_own else s.stride
            )
            if found < 0:
                return at
            nearest, rows = _sort_found(s, found)
        if len(distances):
            for i in range(k):
                out_distances[query * k + i] = nearest[i]
        for i in range(k):
            out_neighbors[query * k + i] = rows[i]
    return stop


@kernel
def count_votes(
    tree: tuple[Any, ...],
    metric: int,
    k: int,
    queries: Floats,
    order: Integers,
    skip_own: bool,
    start: int,
    stop: int,
    work: Floats,
    places: Integers,
    labels: NDArray[np.int32],
    by_distance: bool,
    tally_starts: Integers,
    tallies: Integers,
    votes: Floats,
    voted: NDArray[np.int32],
    shares: Floats,
    winners: Integers,
) -> int:
    """As `list_neighbors`, but write each query's winning class and, if `shares` has rows, the classes' shares."""
    s = _prepare(tree, metric, k + skip_own, len(tally_starts) > 0, queries, work, places)
    label_of, votes_for, candidates = pointer(labels), pointer(votes), pointer(voted)
    radius, path_length, n_voted, winner, total = FAR, ZERO, 0, 0, 0.0
    for at in range(start, stop):
        query = order[at]
        prefetch(s.queries, order[min(at + 4, stop - 1)] * s.n_dims)
        step = _step_between(s, query, order[at - 1]) if at > start else FAR
        if step > 0 or skip_own:
            found, radius, path_length = _settle(
                s, query, radius + step, path_length, at if skip_own else s.stride
            )
            if found < 0:
                return at
            distance, row = s.distance, s.row
            if by_distance or (found > k and not s.whole_stacks):
                distance, row = _sort_found(s, found)
            for i in range(n_voted):
                votes_for[candidates[i]] = 0
            n_voted, total = 0, 0.0

            touching = by_distance and 1 / distance[0] == np.inf
            for i in range(found if s.whole_stacks else k):
                weight = 1 / distance[i] if by_distance else 1.0
                if touching:
                    if weight < np.inf:
                        break
                    weight = 1.0
                if row[i] >= 0:
                    label = label_of[int(row[i])]
                    candidates[n_voted] = label
                    n_voted += votes_for[label] == 0
                    votes_for[label] += weight
                    total += weight
                    continue
                slot, own_label = int(-1 - row[i]), -1
                if skip_own and 0 <= at - s.links[2 * slot] < -s.links[2 * slot + 1]:
                    own_label = label_of[query]
                for j in range(tally_starts[slot], tally_starts[slot + 1]):
                    label, count = tallies[j, 0], tallies[j, 1] - (tallies[j, 0] == own_label)
                    candidates[n_voted] = label
                    n_voted += (votes_for[label] == 0) & (count > 0)
                    votes_for[label] += weight * count
                    total += weight * count

            winner = candidates[0]
            for i in range(1, n_voted):
                label = candidates[i]
                winner += (label - winner) * (
                    (votes_for[label] > votes_for[winner])
                    | (votes_for[label] == votes_for[winner]) & (label < winner)
                )
        winners[query] = winner
        if len(shares):
            for i in range(n_voted):
                shares[query, candidates[i]] = votes_for[candidates[i]] / total
    return stop
