"""Neighbourhoods of an incident, and the sites that they are made of.

A *site* is a square of the map, a set of equal categories, or both. All incidents at a site become one row
of a table, and a wide neighbourhood is a few large sites, so every scale costs the same to count.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastcrime._engine.arrays import Floats, Integers
from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.errors import InputError
from fastcrime.neighbors import NearestNeighbors

_CATEGORY_GAP = 1e9  # Between sites of different categories, in cells: more than any distance on the map.
_MOST_CELLS = 2**25  # Farther from the origin than any place on Earth, even in cells of 1 m.
_SITES_AT_ONCE = 100_000  # A convention, to bound memory.
_MOST_THREADS = 4  # A convention: each holds several arrays as long as the history.


@dataclass(frozen=True)
class Circle:
    """A kind of neighbourhood: which earlier incidents count as a row's neighbours.

    Parameters
    ----------
    same : tuple of str
        Columns in which a neighbour has the row's value.
    cell_m : float, optional
        A neighbour lies in the row's square of this width, or in one of the nearest. By default anywhere.
    cells : int
        How many of the nearest squares with incidents count, the nearer the more. With 0, only the row's own.
    half_life_days : float
        An incident that is this much older than another counts half as much.

    Examples
    --------
    >>> Circle(same=("premise",), cell_m=100, cells=12).name
    'premise, 12 cells of 100 m'
    """

    same: tuple[str, ...] = ()
    cell_m: float | None = None
    cells: int = 0
    half_life_days: float = 365.0

    def __post_init__(self) -> None:
        if self.cell_m is not None and not 1 <= self.cell_m < np.inf:
            raise InputError(f"`cell_m` must be at least 1 metre, not {self.cell_m!r}.")
        if not 0 <= self.cells <= 100 or (self.cells and self.cell_m is None):
            raise InputError(f"`cells` must be from 0 to 100, and needs `cell_m`; it is {self.cells!r}.")
        if not self.half_life_days >= 1:
            raise InputError(f"`half_life_days` must be at least 1, not {self.half_life_days!r}.")

    @property
    def name(self) -> str:
        """A phrase that tells this circle from any other."""
        parts = list(self.same)
        if self.cell_m:
            parts.append(f"{f'{self.cells} cells' if self.cells else 'cell'} of {self.cell_m:g} m")
        if self.half_life_days != 365:
            parts.append(f"half-life {self.half_life_days:g} days")
        return ", ".join(parts) or "all"


def for_like_circles(
    task: Callable[[list[int]], None], circles: Sequence[Circle], n_jobs: int | None = None
) -> None:
    """Call `task`, on several threads, with the positions of each set of circles that have the same sites."""
    alike: dict[Circle, list[int]] = {}
    for at, circle in enumerate(circles):
        alike.setdefault(Circle(circle.same, circle.cell_m), []).append(at)
    groups, threads = list(alike.values()), min(thread_count(n_jobs), _MOST_THREADS)
    for_chunks(lambda _, at, __: task(groups[at]), len(groups), chunk=1, threads=threads)


def sites_of(columns: pd.DataFrame | Mapping[str, Any], circle: Circle) -> tuple[NDArray[np.intp], Integers]:
    """Each row's site, and the distinct sites: their codes, then their squares east and north.

    A row that lacks what the circle needs gets the number after the last site's.
    """
    n_rows = len(columns["time"])
    keys = [np.asarray(columns[name]) for name in circle.same]
    known = np.logical_and.reduce([np.ones(n_rows, bool), *(codes >= 0 for codes in keys)])
    if circle.cell_m:
        keys += [np.floor(np.asarray(columns[axis]) / circle.cell_m) for axis in "xy"]
        known &= (np.abs(keys[-2]) < _MOST_CELLS) & (np.abs(keys[-1]) < _MOST_CELLS)
    some = slice(None) if known.all() else np.flatnonzero(known)
    keys = [key[some].astype(np.int64) for key in keys or [np.zeros(n_rows)]]
    number, rows = distinct_rows(keys)
    site = np.full(n_rows, len(rows))
    site[some] = number
    return site, np.column_stack([key[rows] for key in keys])


def sort_key(columns: Sequence[Integers] | Integers) -> Integers:
    """One number for each row of these columns, which sorts as the rows do."""
    key, reach = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        low = int(column.min(initial=0))
        span = int(column.max(initial=0)) - low + 1
        if reach * span >= 2**63:
            key, reach = pd.factorize(key, sort=True)[0], len(key)
        key *= span
        key += column - low
        reach *= span
    return key


def distinct_rows(columns: Sequence[Integers] | Integers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the distinct rows of these columns, and give the position of one row of each."""
    key = sort_key(columns)
    if key.max(initial=0) < len(key):  # A table as long as the rows is several times faster than hashing.
        position = np.full(key.max() + 1, -1)
        position[key] = np.arange(len(key))
        return (np.cumsum(position >= 0) - 1)[key], position[position >= 0]
    number, distinct = pd.factorize(key, size_hint=2**16)  # By default, room for every row.
    position = np.zeros(len(distinct), np.intp)
    position[number] = np.arange(len(number))
    return number, position


def sum_nearest(
    tally: NDArray[Any], sites: Integers, wanted: Integers, cells: int, n_jobs: int | None = None
) -> Floats:
    """For each wanted site, sum the tallies of the nearest `sites` that have its categories.

    The weights fall to 0 at the first site that is left out. Sites at that distance thus all weigh nothing,
    and the order of the rows cannot matter.
    """
    counts = np.zeros((len(wanted), tally.shape[1]))
    filled = np.flatnonzero(tally @ np.ones(tally.shape[1]))
    if not len(filled):
        return counts
    both, tally = np.concatenate([sites[filled], wanted]), tally[filled].astype(np.float64)
    categories = [distinct_rows(both[:, :-2].T)[0] * _CATEGORY_GAP] if both.shape[1] > 2 else []
    known, asked = np.split(np.column_stack([both[:, -2:].astype(np.float64), *categories]), [len(filled)])
    k = min(cells + 1, len(filled))
    search = NearestNeighbors(n_neighbors=k, n_jobs=n_jobs).fit(known)
    for start in range(0, len(asked), _SITES_AT_ONCE):
        part = slice(start, start + _SITES_AT_ONCE)
        distance, site = search.kneighbors(asked[part])
        reach = distance[:, -1:] if k > cells else np.full((1, 1), _CATEGORY_GAP)
        weights = np.maximum(1 - distance / np.minimum(reach, _CATEGORY_GAP / 2), 0)
        spans = np.arange(0, site.size + 1, k)
        counts[part] = csr_array((weights.ravel(), site.ravel(), spans), (len(site), len(tally))) @ tally
    return counts


def shares_and_total(counts: NDArray[Any], prior: Floats, smoothing: float) -> NDArray[np.float32]:
    """Each class's share, after adding `smoothing` pseudo-counts split as the `prior`; then the total count."""
    total = counts @ np.ones((counts.shape[1], 1))
    return np.hstack([(counts + smoothing * prior) / (total + smoothing), total], dtype=np.float32)
