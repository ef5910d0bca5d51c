"""Driver of the kernel that spreads events along streets."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fastcrime._engine.arrays import Floats, Integers
from fastcrime._engine.backend import compiled
from fastcrime._engine.threads import for_chunks
from fastcrime.errors import InputError

# The error falls with the square of the steps in a bandwidth. A network gets as many as fit in 128 MB.
_LEAST_STEPS, _MOST_STEPS, _STEPS_TIMES_ARCS = 32, 512, 2**23
MAX_STREETS = 2_000_000  # 2 GB at the least number of steps. Chicago has 79,000.
MAX_PIECES = 20_000_000  # 320 MB; a convention.
MAX_WORK = 2e10  # Pieces passed over: a minute or two.
_WORK_OF_AN_ARC = 10  # In pieces.
_CHUNK = 4096  # Streets, or groups of junctions, in one task.


@dataclass(frozen=True, eq=False)
class _Arcs:
    """The streets in both directions, in the layout that the kernel describes."""

    first_junction: Integers
    first_arc: Integers
    forward: Integers
    twin: Integers
    head: Integers
    length: Floats
    pieces: Integers
    first_piece: Integers

    @classmethod
    def of(cls, ends: Integers, length: Floats, pieces: Integers, steps: int) -> "_Arcs":
        n_streets, n_junctions, short = len(ends), ends.max() + 1, length * steps < 1
        links = coo_array((np.ones(short.sum(), bool), tuple(ends[short].T)), shape=(n_junctions,) * 2)
        group = connected_components(links, directed=False)[1]
        number = np.empty(n_junctions, np.int64)
        number[np.argsort(group, kind="stable")] = np.arange(n_junctions)
        tail = number[ends.T.ravel()]
        order, arc = np.argsort(tail, kind="stable"), np.empty(2 * n_streets, np.int64)
        arc[order] = np.arange(len(order))
        twin, street = np.roll(arc, n_streets)[order], order % n_streets
        return cls(
            _starts(np.bincount(group)),
            _starts(np.bincount(tail, minlength=n_junctions)),
            arc[:n_streets],
            twin,
            tail[order][twin],
            length[street],
            pieces[street],
            _starts(pieces[street]),
        )

    def by_street(self, masses: Floats) -> Floats:
        """Add the `masses` of both directions, for each piece of each street in turn."""
        pieces = self.pieces[self.forward]
        piece = np.arange(pieces.sum()) - _starts(pieces)[:-1].repeat(pieces)
        first, last = self.first_piece[self.forward], self.first_piece[self.twin[self.forward] + 1] - 1
        return masses[first.repeat(pieces) + piece] + masses[last.repeat(pieces) - piece]


def piece_masses(
    ends: Integers,
    length: Floats,
    pieces: Integers,
    street: Integers,
    along: Floats,
    weights: Floats,
    threads: int,
) -> Floats:
    """The mass of the equal-split kernels on each piece of each street in turn.

    `ends`, of shape (streets, 2), numbers the junctions from 0, and `length` is in bandwidths. Events are sorted by
    `street`, and lie a share `along` it. One at exactly 0 or 1 is on the junction.
    """
    steps = int(np.clip(_STEPS_TIMES_ARCS // (2 * len(ends)), _LEAST_STEPS, _MOST_STEPS))
    kernel = compiled("network")
    _check_work(length, pieces, street, steps, kernel.MOST_VISITS)
    arcs = _Arcs.of(ends, length, pieces, steps)
    arriving, masses = np.zeros((steps, 4 * len(ends))), np.zeros(2 * pieces.sum())
    streets = arcs.length, arcs.pieces, arcs.first_piece

    # An event on a junction sends an equal share into each street, as it would if such a share came along each.
    inside, degree = (along > 0) & (along < 1), np.diff(arcs.first_arc)
    arc = arcs.forward[street[~inside]]
    junction = arcs.head[np.where(along[~inside] > 0, arc, arcs.twin[arc])]
    arriving[0] = np.repeat(np.bincount(junction, weights[~inside], len(degree)) / degree.clip(1), 2 * degree)

    events = weights[inside], along[inside], _starts(np.bincount(street[inside], minlength=len(ends)))

    def release(_: int, start: int, stop: int) -> None:
        kernel.release(*events, arcs.forward, arcs.twin, *streets, start, stop, arriving, masses)

    junctions = arcs.first_junction, arcs.first_arc, arcs.twin, arcs.head
    scratch = np.empty_like(degree), np.empty_like(degree), np.empty_like(arriving[0])

    def advance(step: int, _: int, start: int, stop: int) -> None:
        kernel.advance(step, *junctions, *streets, start, stop, *scratch, arriving, masses)

    for_chunks(release, len(ends), chunk=_CHUNK, threads=threads)
    for step in range(steps):
        for_chunks(partial(advance, step), len(arcs.first_junction) - 1, chunk=_CHUNK, threads=threads)
    return arcs.by_street(masses)


def _starts(sizes: Integers) -> Integers:
    return np.append(0, sizes.cumsum())


def _check_work(length: Floats, pieces: Integers, street: Integers, steps: int, most_visits: int) -> None:
    in_reach = np.ceil(pieces / length.clip(1))
    visits = (1 / (length * steps)).clip(1, most_visits)
    work = 2 * (steps * (visits * (in_reach + _WORK_OF_AN_ARC)).sum() + in_reach[street].sum())
    if work > MAX_WORK:
        raise InputError(
            f"These settings could pass over {work:.1e} pieces of street, and the limit is {MAX_WORK:.0e}. "
            "Use a narrower `bandwidth_m`, a longer `piece_m`, or fewer streets.",
            "over_limit",
        )
