"""Twin of ``compiled/search.pyx`` and ``ballot.pxd``, which explain the method and the arguments."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import (
    greater,
    lanes_add,
    lanes_all,
    lanes_below,
    lanes_load,
    lanes_max,
    lanes_store,
    lanes_sub,
    lesser,
    local_doubles,
    part,
    pointer,
    prefetch,
)
from fastcrime_ext.jit.options import helper, kernel
from fastcrime_ext.jit.space import ONE, ZERO
from fastcrime_ext.jit.walk import MARGIN, MAX_SPREAD, NO_ROOM, RADIUS, REPEATED, SPREAD, Search, settle

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Labels = NDArray[np.int32]
Constant = tuple[int, ...]  # A number, as a length: that is part of a tuple's type, so Numba compiles for it.

MAX_RANKED = 64
INT32_MAX = 2**31 - 1


class Ballot(NamedTuple):
    labels: Labels
    tally_starts: Integers
    tallies: Integers
    votes: Floats
    voted: Labels


def _space(job: tuple[Any, ...]) -> tuple[Constant, Constant]:
    """The metric, and 2 or 3 dimensions or else 0. A kernel is compiled for each pair when it first occurs."""
    n_dims = len(job[0])
    return (0,) * job[4], (0,) * (n_dims if n_dims in (2, 3) else 0)


def list_neighbors(job: tuple[Any, ...], *arguments: Any) -> int:
    """Write each query's k neighbours and, if `distances` has rows, how far they are."""
    return _list_neighbors(*_space(job), job, *arguments)


def count_votes(job: tuple[Any, ...], *arguments: Any) -> int:
    """Write each query's winning class and, if `shares` has rows, the classes' shares."""
    by_distance, _, tally_starts = arguments[5:8]
    ranked = (0,) * (by_distance or not len(tally_starts))  # The default rules need no code that sorts.
    return _count_votes(*_space(job), ranked, job, *arguments)


@helper
def _prepare(
    job: tuple[Any, ...],
    work: Floats,
    places: Integers,
    whole_stacks: bool,
    read_next: int,
    read_size: int,
    latest: Floats,
) -> Search:
    columns, rows, boxes, links, _, k, queries, _, skip_own = job
    n, doubles, integers = work.shape[1], pointer(work), pointer(places)
    for at in range(SPREAD):
        latest[at] = np.inf if at < RADIUS else 0.0
    latest[SPREAD], latest[MARGIN] = MAX_SPREAD, 1.5
    return Search(
        pointer(columns),
        pointer(rows),
        pointer(boxes),
        pointer(links),
        pointer(queries),
        columns.shape[1],
        queries.shape[1],
        k + skip_own,
        n - 4,
        skip_own,
        whole_stacks,
        read_next,
        read_size,
        part(doubles, 0, n),
        part(doubles, n, n),
        part(doubles, 2 * n, n),
        part(doubles, 3 * n, n),
        part(doubles, 4 * n, n),
        part(integers, 0, n),
        part(integers, n, n),
        part(integers, 2 * n, n),
        part(integers, 3 * n, n),
        part(integers, 4 * n, n),
        latest,
    )


@helper
def _row_at(s: Search, position: int) -> int:
    return s.rows[position] if position >= 0 else position


@helper
def _sort_found(s: Search, n: int) -> tuple[Floats, Integers]:
    width, start, rows, ranks = n if n <= MAX_RANKED else 32, 0, s.pending_gap, local_doubles()
    for at in range(n):
        rows[at] = _row_at(s, s.position[at])
    while start < n:
        i, stop = start, lesser(start + width, n)
        while i < stop:
            distance, row, rank = lanes_load(s.distance, i), lanes_load(rows, i), lanes_all(float(start))
            for j in range(start, stop):
                other = lanes_all(s.distance[j])
                earlier = lanes_sub(lanes_below(lanes_all(rows[j]), row), lanes_below(distance, other))
                rank = lanes_add(rank, lanes_max(lanes_below(other, distance), earlier))
            lanes_store(ranks, 0, rank)
            for j in range(i, lesser(i + 4, stop)):
                place = np.int64(ranks[j - i])
                s.noted_distance[place], s.noted_position[place] = s.distance[j], s.position[j]
            i += 4
        start = stop

    distances, positions, spare_distances, spare_positions = (
        s.noted_distance,
        s.noted_position,
        s.distance,
        s.position,
    )
    while width < n:
        for start in range(0, n, 2 * width):
            middle, stop = lesser(start + width, n), lesser(start + 2 * width, n)
            i, j = start, middle
            for at in range(start, stop):
                if i == middle or j == stop:
                    second = i == middle
                elif distances[j] == distances[i]:
                    second = _row_at(s, positions[j]) < _row_at(s, positions[i])
                else:
                    second = distances[j] < distances[i]
                spare_distances[at] = distances[i + second * (j - i)]
                spare_positions[at] = positions[i + second * (j - i)]
                i, j = i + 1 - second, j + second
        distances, spare_distances = spare_distances, distances
        positions, spare_positions = spare_positions, positions
        width *= 2
    return distances, positions


@kernel
def _list_neighbors(
    metric: Constant,
    dims: Constant,
    job: tuple[Any, ...],
    start: int,
    stop: int,
    work: Floats,
    places: Integers,
    distances: Floats,
    neighbors: Integers,
) -> int:
    s = _prepare(job, work, places, np.False_, job[1].ctypes.data, job[1].itemsize, local_doubles())
    k, order, out_distances, out_neighbors = job[5], pointer(job[7]), pointer(distances), pointer(neighbors)
    distance, position = s.distance, s.position
    for at in range(start, stop):
        first = order[at] * k
        prefetch(out_neighbors, first)
        prefetch(out_neighbors, first + k - 1)
        if len(distances):
            prefetch(out_distances, first)
            prefetch(out_distances, first + k - 1)
        found = settle(len(metric), len(dims) if len(dims) else len(job[0]), s, at)
        if found == NO_ROOM:
            return at
        if found != REPEATED:
            distance, position = _sort_found(s, found)
        if len(distances):
            for i in range(k):
                out_distances[first + i] = distance[i]
        for i in range(k):
            out_neighbors[first + i] = s.rows[position[i]]
    return stop


@helper
def _cast(b: Ballot, n_voted: int, label: int, weight: float) -> int:
    b.voted[n_voted] = label
    n_voted += (b.votes[label] == 0) & (weight > 0)
    b.votes[label] += weight
    return n_voted


@helper
def _holds_query(s: Search, slot: int, query: int) -> bool:
    return s.skip_own and 0 <= query - s.links[2 * slot] < -s.links[2 * slot + 1]


@helper
def _cast_rows(
    b: Ballot, s: Search, n_voted: int, total: float, position: int, query: int, weight: float, singly: bool
) -> tuple[int, float]:
    if position >= 0:
        return _cast(b, n_voted, np.int64(b.labels[position]), weight), total + weight
    slot = -1 - position
    own_label = b.labels[query] if _holds_query(s, slot, query) else -1
    for j in range(b.tally_starts[slot], b.tally_starts[slot + 1]):
        count = b.tallies[2 * j + 1] - (b.tallies[2 * j] == own_label)
        votes = weight if singly else weight * count
        for _ in range(count if singly else 1):
            n_voted = _cast(b, n_voted, b.tallies[2 * j], votes)
            total += votes
    return n_voted, total


@helper
def _inverse(distance: float, touching: bool) -> float:
    if touching:
        return 1.0 if 1 / distance == np.inf else 0.0
    return 1 / distance


@helper
def _weigh_by_distance(
    b: Ballot, s: Search, distance: Floats, position: Integers, n: int, query: int
) -> tuple[int, float]:
    n_voted, total, touching = ZERO, 0.0, 1 / distance[0] == np.inf
    for i in range(n):
        weight = _inverse(distance[i], touching)
        n_voted, total = _cast_rows(b, s, n_voted, total, position[i], query, weight, np.False_)
    return n_voted, total


@helper
def _count_places(
    s: Search, distance: Floats, position: Integers, n: int, k: int, query: int
) -> tuple[int, int]:
    # This and the next two are `share_votes`.
    places, tied, radius = k, ZERO, s.latest[RADIUS]
    for i in range(n):
        slot, count = -1 - position[i], 1
        if slot >= 0:
            count = -s.links[2 * slot + 1] - _holds_query(s, slot, query)
        places -= count * (distance[i] < radius)
        tied += count * (distance[i] == radius)
    return places, tied


@helper
def _share_evenly(
    b: Ballot, s: Search, position: Integers, n: int, places: int, tied: int, query: int
) -> tuple[int, float]:
    n_voted, total = ZERO, 0.0
    for i in range(n):
        weight = float(places + (tied - places) * (s.distance[i] < s.latest[RADIUS]))
        n_voted, total = _cast_rows(b, s, n_voted, total, position[i], query, weight, np.False_)
    return n_voted, total


@helper
def _share_by_distance(
    b: Ballot, s: Search, distance: Floats, position: Integers, n: int, places: int, tied: int, query: int
) -> tuple[int, float]:
    n_voted, total, radius, unit = ZERO, 0.0, s.latest[RADIUS], 2.0**-64
    touching = 1 / distance[0] == np.inf
    weight = _inverse(radius, touching) * unit * places
    counted = 1.0 if weight > 0 else 0.0
    while n and distance[n - 1] == radius:
        n -= 1
        n_voted, total = _cast_rows(b, s, n_voted, total, position[n], query, counted, np.False_)
    for i in range(n_voted):
        b.votes[b.voted[i]] *= weight
    total *= weight
    for i in range(n):
        weight = _inverse(distance[i], touching) * unit * tied
        n_voted, total = _cast_rows(b, s, n_voted, total, position[i], query, weight, np.True_)
    return n_voted, total


@helper
def _is_untied(position: Integers, n: int, k: int) -> bool:
    if n != k:
        return False
    signs = ZERO
    for i in range(k):
        signs |= position[i]
    return signs >= 0


@helper
def _keep_first(s: Search, n: int) -> bool:
    # Into `noted_position`. If that fails, the caller sorts, so that the sort is compiled once.
    kept, tied, nearer, disorder = s.noted_position, s.pending_slot, ZERO, False
    for i in range(n):
        kept[nearer] = tied[i - nearer] = s.position[i]
        nearer += s.distance[i] < s.latest[RADIUS]
    kept[nearer] = tied[0]
    for i in range(1, n - nearer):
        kept[nearer + i] = tied[i]
        disorder |= s.rows[tied[i]] < s.rows[tied[i - 1]]
    return not disorder


@helper
def _elect(b: Ballot, n_voted: int) -> int:
    most, winner = 0.0, INT32_MAX
    for i in range(n_voted):
        most = greater(most, b.votes[b.voted[i]])
    for i in range(n_voted):
        winner = lesser(winner, b.voted[i] | INT32_MAX * (b.votes[b.voted[i]] < most))
    return winner


@helper
def _elect_plain(labels: Labels, positions: Integers, k: int, scores: Integers, floor: int) -> int:
    best = ZERO
    for i in range(k):
        label = labels[positions[i]]
        scores[label] = score = greater(scores[label], floor - label) + (1 << 31)
        best = greater(best, score)
    return -best & INT32_MAX


@kernel
def _count_votes(
    metric: Constant,
    dims: Constant,
    ranked: Constant,
    job: tuple[Any, ...],
    start: int,
    stop: int,
    work: Floats,
    places: Integers,
    labels: Labels,
    by_distance: bool,
    shared: bool,
    tally_starts: Integers,
    tallies: Integers,
    votes: Floats,
    voted: Labels,
    shares: Floats,
    winners: Integers,
    scores: Integers,
) -> int:
    s = _prepare(
        job, work, places, len(tally_starts) > 0, labels.ctypes.data, labels.itemsize, local_doubles()
    )
    b = Ballot(pointer(labels), pointer(tally_starts), pointer(tallies), pointer(votes), pointer(voted))
    k, order, out_shares, out_winners = job[5], pointer(job[7]), pointer(shares), pointer(winners)
    n_voted, winner, floor, total = ZERO, ZERO, ZERO, 0.0
    for at in range(start, stop):
        prefetch(out_winners, order[at])
        found = settle(len(metric), len(dims) if len(dims) else len(job[0]), s, at)
        if found == NO_ROOM:
            return at
        if found != REPEATED:
            distance, position = s.distance, s.position
            tied = s.whole_stacks and not _is_untied(position, found, k)
            if len(ranked) == 1:
                crowded = found > k and not tied
                if crowded and not by_distance and _keep_first(s, found):
                    position = s.noted_position
                elif crowded or by_distance:
                    distance, position = _sort_found(s, found)
            if tied or by_distance or len(shares):
                for i in range(n_voted):
                    b.votes[b.voted[i]] = 0
                places_left, n_tied = (
                    _count_places(s, distance, position, found, k, at) if tied and shared else (ONE, ONE)
                )
                if len(ranked) == 0 or not by_distance:
                    n_voted, total = _share_evenly(
                        b, s, position, found if tied else k, places_left, n_tied, at
                    )
                elif tied and shared:
                    n_voted, total = _share_by_distance(
                        b, s, distance, position, found, places_left, n_tied, at
                    )
                else:
                    n_voted, total = _weigh_by_distance(b, s, distance, position, found if tied else k, at)
                winner = _elect(b, n_voted)
            else:
                floor += (k + 1) << 31
                winner = _elect_plain(b.labels, position, k, pointer(scores), floor)
        out_winners[order[at]] = winner
        if len(shares):
            for i in range(n_voted):
                out_shares[order[at] * len(votes) + b.voted[i]] = b.votes[b.voted[i]] / total
    return stop
