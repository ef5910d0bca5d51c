"""Streets as edges between junctions, and points snapped to them."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
import shapely

from fastcrime._engine.arrays import Floats, Indices
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.snapping import nearest_spans
from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError
from fastcrime.geo.junctions import Lines, split_into_edges
from fastcrime.geo.projection import Projection

TOO_FAR, OUTSIDE, UNLOCATED = -1, -2, -3
WITHIN_M = 50.0  # A convention: half a block.
MOST_WITHIN_M = 5_000.0  # The search slows with its square, and no incident belongs to so far a street.
_ON_JUNCTION_M = 1e-6  # Above the rounding of a projection.


def nearest_lines(
    points: Floats, lines: Lines, beyond: Lines, within_m: float, n_jobs: int | None = None
) -> tuple[Indices, Floats]:
    """The nearest of `lines` to each point, and how many metres along it the point lies, if it has one part.

    Of equally near lines the longest is taken, and then the first. The number is `TOO_FAR` with none `within_m`
    metres, and `OUTSIDE` where one of the lines `beyond` is nearer.
    """
    if not isinstance(within_m, Real) or not 0 < float(within_m) <= MOST_WITHIN_M:
        raise InputError(
            f"`within_m` must be a positive number of metres up to {MOST_WITHIN_M:,g}, not {within_m}."
        )
    preferred = np.argsort(-shapely.length(lines).round(2), kind="stable")
    parts, line = shapely.get_parts(np.append(lines[preferred], beyond), return_index=True)
    corners, part = shapely.get_coordinates(parts, return_index=True)
    length = np.hypot(*np.diff(corners, axis=0).T)
    starts = np.flatnonzero((np.diff(part) == 0) & (length > 0))
    spans, length, part = np.hstack([corners[starts], corners[starts + 1]]), length[starts], part[starts]
    before = pd.Series(length).groupby(part).cumsum().to_numpy() - length
    finite = np.isfinite(points).all(axis=1)
    span, share = np.full(len(points), len(spans)), np.zeros(len(points))
    span[finite], share[finite] = nearest_spans(points[finite], spans, within_m, thread_count(n_jobs))
    answers = np.append(preferred, np.full(len(beyond), OUTSIDE))[line[part]]
    return np.append(answers, TOO_FAR)[span], np.append(before, 0)[span] + share * np.append(length, 0)[span]


@dataclass(frozen=True, eq=False, repr=False)
class StreetNetwork:
    """Street segments that run from junction to junction.

    Attributes
    ----------
    lines : ndarray of shapely lines, shape (segments,)
        In metres.
    source : ndarray of int
        The line that each was cut from.
    names : ndarray of str
    ends : ndarray of int, shape (segments, 2)
        The junctions at the start and the end of each.
    projection : fastcrime.geo.Projection or None
        The plane of `lines`. None if they were given in metres.
    beyond : ndarray of shapely lines
        The streets that a boundary cut off. They keep their own points.
    """

    lines: Lines
    source: Indices
    names: Lines
    ends: Indices
    projection: Projection | None
    beyond: Lines

    @classmethod
    def of(
        cls, lines: Lines, levels: Indices, names: Lines, projection: Projection | None, beyond: Lines
    ) -> "StreetNetwork":
        """Cut `lines` where they meet. Lines of two `levels` meet only where one of them ends."""
        edges, source, ends = split_into_edges(lines, levels)
        return cls(edges, source, names[source], ends, projection, beyond)

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        return f"<StreetNetwork: {len(self):,} segments, {self.length_m.sum() / 1000:,.1f} km>"

    @cached_property
    def length_m(self) -> Floats:
        """The length of each segment."""
        return shapely.length(self.lines)

    def snap(self, points: Floats, within_m: float = WITHIN_M, n_jobs: int | None = None) -> "SnappedPoints":
        """Move points, in the metres of `lines`, to the nearest street."""
        distinct, _, point = merge_rows(np.ascontiguousarray(points, np.float64))
        segment, metres = nearest_lines(distinct, self.lines, self.beyond, within_m, n_jobs)
        near, along = segment >= 0, np.zeros(len(segment))
        metres = metres[near]
        length_m = self.length_m[segment[near]]
        at_ends = [metres < _ON_JUNCTION_M, metres > length_m - _ON_JUNCTION_M]
        along[near] = np.select(at_ends, [0, 1], metres / length_m)
        return SnappedPoints.of(self, segment, along, point)

    def middles(self, pieces: Indices) -> Floats:
        """With each segment cut into so many equal `pieces`, the middle of each in turn, of shape (n, 2)."""
        points, line = shapely.get_coordinates(self.lines, return_index=True)
        # The lines are laid end to end, a metre apart, so that one interpolation serves all.
        first = np.diff(line, prepend=-1) > 0
        run = np.where(first, 1, np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T)).cumsum()
        segment = np.repeat(np.arange(len(self)), pieces)
        piece = np.arange(len(segment)) - (pieces.cumsum() - pieces)[segment]
        at = run[first][segment] + (piece + 0.5) * (self.length_m / pieces)[segment]
        return np.column_stack([np.interp(at, run, axis) for axis in points.T])


@dataclass(frozen=True, eq=False, repr=False)
class SnappedPoints:
    """Points on a street `network`. Those at one place on it share a *site*.

    Attributes
    ----------
    network : StreetNetwork
    site : ndarray of int, shape (points,)
        Negative for a point that is on no street.
    segment, along : ndarray, shape (sites,)
        Each site's segment, and its share of the way along it. Sites are sorted by both.
    """

    network: StreetNetwork
    site: Indices
    segment: Indices
    along: Floats

    @classmethod
    def of(cls, network: StreetNetwork, segment: Indices, along: Floats, place: Indices) -> "SnappedPoints":
        """Make sites of places that lie `along` a `segment`, or on none. `place` gives that of each point."""
        near, site = segment >= 0, segment.copy()
        sites, site[near] = np.unique(segment[near] + 1j * along[near], return_inverse=True)
        return cls(network, site[place], sites.real.astype(np.intp), sites.imag.copy())

    def __len__(self) -> int:
        return len(self.site)

    def __repr__(self) -> str:
        return f"<SnappedPoints: {(self.site >= 0).sum():,} of {len(self):,} on {len(self.segment):,} sites>"

    def at_sites(self, weights: Floats) -> Floats:
        """The sum of the points' `weights` at each site, to the last bit the same in any order of the points."""
        order = np.argsort(weights) if (weights != weights.round()).any() else slice(None)
        sums = np.bincount(self.site[order].clip(-1) + 1, weights[order], len(self.segment) + 1)
        return sums[1:].astype(np.float64)
