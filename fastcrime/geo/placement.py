"""Which rows can go on a map, and where."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.distinct import merge_rows
from fastcrime.errors import Note
from fastcrime.geo.projection import Projection, as_points, checked_degrees
from fastcrime.messages.wording import counted

# Conventions, which `strays` and `placeholders` explain.
MIN_GAP_M, MIN_SHARE, MIN_PLACES = 25_000.0, 0.01, 5
PLACEHOLDER_ROWS, PLACEHOLDER_SHARE, PLACEHOLDER_RATIO = 20, 0.2, 5


@dataclass(frozen=True)
class Placement:
    """Rows on a plane.

    Attributes
    ----------
    projection : Projection
    points : ndarray of shape (n, 2)
        Metres, for every row; NaN where it has no coordinates.
    usable : ndarray of bool
        Rows that are located and not strays.
    stray : ndarray of bool
        Rows far from all the rest.
    notes : tuple of Note
        Sentences that name the strays, if there are any.
    """

    projection: Projection
    points: NDArray[np.float64]
    usable: NDArray[np.bool_]
    stray: NDArray[np.bool_]
    notes: tuple[Note, ...]


def place(longitude: ArrayLike, latitude: ArrayLike, *, anchored: bool = False) -> Placement:
    """Project rows around their own middle, and set aside those far from all the rest.

    With `anchored`, the plane is `Projection.anchored`, on which grids of one city share their cells.

    Examples
    --------
    >>> placed = place([-87.63, -87.64, 0.0], [41.88, 41.89, 0.0])
    >>> placed.usable.tolist()
    [True, True, False]
    >>> placed.notes
    ('Set aside as far from all the rest: 1 row near latitude 0, longitude 0.',)
    """
    longitude, latitude = checked_degrees(longitude, latitude)
    # Most rows repeat an address, so each distinct point is projected once.
    degrees, _, point = merge_rows(np.column_stack([longitude, latitude]))
    projection = Projection.around(degrees[:, 0], degrees[:, 1], np.bincount(point))
    projection = projection.anchored() if anchored else projection
    points = projection.to_metres(*degrees.T).take(point, axis=0)
    stray = strays(points)
    notes = (Note(_name_strays(longitude[stray], latitude[stray]), "stray"),) if stray.any() else ()
    return Placement(projection, points, ~np.isnan(points[:, 0]) & ~stray, stray, notes)


def strays(points: ArrayLike) -> NDArray[np.bool_]:
    """Find the rows that lie far from all the rest.

    Rows fall into groups parted by empty land: at least 25 km of it, or the data's own median radius if
    that is more. A group is stray if it holds under 1% of the rows or fewer than five distinct places,
    so a second town stays and a false coordinate goes, however often it is repeated.

    Parameters
    ----------
    points : array-like of shape (n, 2)
        Metres. A NaN row is not a stray.

    Examples
    --------
    >>> strays([[0, 0], [900, 300], [500_000, 0]]).tolist()
    [False, False, True]
    """
    x, y = as_points(points).T
    stray = np.zeros(len(x), dtype=bool)
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) == 0 or max(np.ptp(x), np.ptp(y)) < MIN_GAP_M:
        return stray
    x, y = x - np.median(x), y - np.median(y)
    group = groups(x, y, max(MIN_GAP_M, float(np.median(np.maximum(np.abs(x), np.abs(y))))))
    rows = np.bincount(group)
    kept = rows >= MIN_SHARE * len(x)
    for candidate in np.flatnonzero(kept):
        members = group == candidate
        kept[candidate] = _varied(x[members]) or _varied(y[members])
    if not kept.any():
        kept = rows == rows.max()
    # What is most of the data is not astray, however thinly it is spread.
    if (~kept).sum() < MIN_PLACES or rows[kept].sum() * 2 > len(x):
        stray[known] = ~kept[group]
    return stray


def _varied(values: NDArray[np.float64]) -> bool:
    """Whether there are `MIN_PLACES` different values. The first few nearly always show it, without a long sort."""
    return any(len(np.unique(part)) >= MIN_PLACES for part in (values[:100], values))


def placeholders(points: ArrayLike) -> NDArray[np.bool_]:
    """Find the rows on a coordinate that probably stands for "place unknown", such as a police station.

    Such a coordinate holds at least 20 rows, a fifth of all located rows, and five times as many as nine
    in ten of the other places, of which there are five or more.

    Parameters
    ----------
    points : array-like of shape (n, d)

    Examples
    --------
    >>> points = [[0, 0]] * 40 + [[metres, 50] for metres in range(60)]
    >>> int(placeholders(points).sum())
    40
    """
    points = np.asarray(points, dtype=np.float64)
    flagged = np.zeros(len(points), dtype=bool)
    known = np.flatnonzero(~np.isnan(sum(points.T)))
    least = max(PLACEHOLDER_ROWS, PLACEHOLDER_SHARE * len(known))
    # Equal points have equal bits, so no point has more rows than the fullest of these bins.
    if np.bincount((points[known, 0] + 0).view(np.int64) % 251, minlength=1).max() < least:
        return flagged
    spot = merge_rows(np.ascontiguousarray(points[known])).point_of
    rows = np.bincount(spot)
    if len(others := rows[rows < least]) >= MIN_PLACES:
        flagged[known] = rows[spot] >= max(least, PLACEHOLDER_RATIO * np.quantile(others, 0.9))
    return flagged


def groups(x: NDArray[np.float64], y: NDArray[np.float64], gap_m: float) -> NDArray[np.intp]:
    """Number the groups of touching squares, each `gap_m` wide, that hold the points."""
    import pandas as pd
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    column, row = (np.floor(values / gap_m).clip(-(2**20), 2**20 - 1) + 2**20 for values in (x, y))
    square, keys = pd.factorize((column * 2**21 + row).astype(np.int64))
    pairs = KDTree(np.column_stack(np.divmod(keys, 2**21))).query_pairs(1.5, output_type="ndarray")
    touching = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(keys), len(keys)))
    return connected_components(touching, directed=False)[1][square]


def _name_strays(longitude: NDArray[np.float64], latitude: NDArray[np.float64]) -> str:
    """Only roughly, as a stray may be one incident's real place."""
    places, rows = np.unique(np.column_stack([latitude, longitude]).round(1) + 0, axis=0, return_counts=True)
    named = np.argsort(-rows, kind="stable")[:3]
    parts = [
        f"{counted(rows[i], 'row')} near latitude {places[i, 0]:g}, longitude {places[i, 1]:g}" for i in named
    ]
    if others := len(longitude) - rows[named].sum():
        parts.append(f"{others:,} more elsewhere")
    return f"Set aside as far from all the rest: {'; '.join(parts)}."
