"""The prospective space-time permutation scan of Kulldorff and others (2005)."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.scan import MAX_WINDOWS, Cylinders
from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError
from fastcrime.geo.projection import as_points
from fastcrime.io.disclosure import GRID_M, snapped
from fastcrime.selection.knox import check_permutations
from fastcrime.stats.change import ALPHA

RADIUS_M, LEAST_RADIUS_M, MOST_RADIUS_M = 1_000.0, 200.0, 10_000.0  # Of the widest disc: a beat, by default.
# Centres are a quarter of that radius apart, and radii rise by a tenth of it. An event is then in the widest
# discs of about 50 centres, whatever the radius.
_CENTRES, _RADII = 4, 10
MAX_DRAWS = 4e9  # Recent events times shuffles: some minutes of one core.
_MOST_STRATA = 10_000  # Each takes a call of its own.
_TIE = 1e-9  # Equal ratios may differ by the order in which their expected counts were summed.


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """What `space_time_scan` found.

    Attributes
    ----------
    clusters : pandas.DataFrame
        The strongest cylinder, if any has an excess; then each next strongest with a `p` of 5% or less whose disc
        overlaps no earlier one. The columns are `x`, `y`, `radius_m`, `length` (in periods), `observed`,
        `expected`, `llr` (the log-likelihood ratio) and `p`.
    maxima : ndarray of shape (permutations,)
        The greatest ratio under each shuffle.
    """

    clusters: pd.DataFrame
    maxima: Floats

    def __repr__(self) -> str:
        rows = self.clusters.round(3).to_string(index=False)
        return f"Space-time scan, {len(self.maxima):,} permutations\n{rows}"


def space_time_scan(
    points: ArrayLike,
    ages: ArrayLike,
    *,
    longest: int = 28,
    radius_m: float = RADIUS_M,
    least: int = 2,
    strata: ArrayLike | None = None,
    permutations: int = 999,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Scan:
    """Find the discs with more events in the latest periods than their share of all the events would give.

    Parameters
    ----------
    points : array-like of shape (n, 2)
        In metres.
    ages : array-like of shape (n,)
        Whole periods, such as days, before the last one: 0 for an event of the last day.
    longest : int
        Clusters last from 1 to this many periods. Above 32, the lengths tried are 32 evenly spaced ones.
    radius_m : float
        Of the widest disc, from 200 to 10,000. Radii are its tenths, from 100 m up. Centres are those of the
        squares that hold an event, on a grid of a quarter of it, or of 100 m if that is more.
    least : int
        The fewest events in a cluster.
    strata : array-like of shape (n,), optional
        Labels, such as weekdays. Events swap dates only with others of their label.
    permutations : int
        From 1 to 9,999.
    seed : int
    n_jobs : int, optional
        The result depends neither on this nor on the order of the rows.

    Examples
    --------
    >>> counts = np.array([[1, 0, 1, 5], [2, 2, 1, 1], [2, 2, 2, 1]])  # Three places on four days.
    >>> place, day = np.divmod(np.repeat(np.arange(12), counts.ravel()), 4)
    >>> points = np.column_stack([125 + 1000 * place, np.full(20, 125)])
    >>> space_time_scan(points, 3 - day, longest=2)
    Space-time scan, 999 permutations
        x     y  radius_m  length  observed  expected   llr     p
    125.0 125.0     100.0       1         5      2.45 1.212 0.0...
    """
    points, age, stratum = _checked(points, ages, strata)
    for name, value in (("longest", longest), ("least", least)):
        if not isinstance(value, Integral) or not 1 <= value < 2**31:
            raise InputError(f"`{name}` must be a whole number from 1 up, not {value!r}.")
    check_settings(radius_m, permutations, int((age < longest).sum()))
    lengths = np.unique(-(-np.arange(1, MAX_WINDOWS + 1) * longest // MAX_WINDOWS))
    windows = np.where(age < longest, lengths.searchsorted(age, "right"), MAX_WINDOWS)
    radii = np.unique((np.arange(1, _RADII + 1) * radius_m / _RADII).clip(GRID_M))
    squares = np.unique(snapped(points, max(radius_m / _CENTRES, GRID_M)).view(np.complex128))
    centres = np.column_stack([squares.real, squares.imag])
    cylinders = Cylinders(points, windows, stratum, centres, radii, least, thread_count(n_jobs))
    maxima = cylinders.maxima(permutations, seed)
    centre, ring = _apart(cylinders.best[..., 0], centres, radii, maxima)
    ratio, window, observed, expected = cylinders.best[centre, ring].T
    columns = {"x": centres[centre, 0], "y": centres[centre, 1], "radius_m": radii[ring]}
    columns |= {"length": lengths[window.astype(np.intp)], "observed": observed.astype(np.int64)}
    columns |= {"expected": expected, "llr": ratio, "p": p_values(ratio, maxima)}
    return Scan(pd.DataFrame(columns), maxima)


def p_values(ratios: Floats, maxima: Floats) -> Floats:
    """For each ratio, the share of the orders of the dates, the true one among them, whose greatest reaches it."""
    return (1 + len(maxima) - np.sort(maxima).searchsorted(ratios - _TIE)) / (1 + len(maxima))


def check_settings(radius_m: float, permutations: int, recent: int = 0) -> None:
    """Refuse settings out of range, or too many shuffles of this many `recent` events."""
    if not LEAST_RADIUS_M <= radius_m <= MOST_RADIUS_M:
        raise InputError(
            f"`radius_m` must be from {LEAST_RADIUS_M:g} to {MOST_RADIUS_M:,g}, not {radius_m!r}."
        )
    check_permutations(permutations, 1)
    if recent * int(permutations) > MAX_DRAWS:
        raise InputError(
            f"{recent:,} recent events under {permutations:,} `permutations` pass the limit of {MAX_DRAWS:,.0f} "
            f"draws. Take at most {int(MAX_DRAWS // recent):,}, or one type, or a shorter period.",
            "over_limit",
        )


def _apart(
    ratios: Floats, centres: Floats, radii: Floats, maxima: Floats
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The centre and ring of each disc to report. Of equal ones, the smallest is taken."""
    # Most discs are below the median of the maxima, and so cannot pass.
    least = min(np.median(maxima), ratios.max(initial=0)) - 2 * _TIE
    ring, centre = np.nonzero((ratios > max(least, 0)).T)
    ratio = ratios[centre, ring].round(9)
    wanted = (ratio == ratio.max(initial=0)) | (p_values(ratios[centre, ring], maxima) <= ALPHA)
    left, taken = np.flatnonzero(wanted)[np.argsort(-ratio[wanted], kind="stable")], list[int]()
    while len(left) and (not taken or p_values(ratios[centre[left[:1]], ring[left[:1]]], maxima) <= ALPHA):
        taken.append(best := left[0])
        apart_m = np.hypot(*(centres[centre[left]] - centres[centre[best]]).T)
        left = left[apart_m > radii[ring[left]] + radii[ring[best]]]
    return centre[taken], ring[taken]


def _checked(
    points: ArrayLike, ages: ArrayLike, strata: ArrayLike | None
) -> tuple[Floats, NDArray[np.int64], NDArray[np.int64]]:
    points, age = np.ascontiguousarray(as_points(points)), np.asarray(ages)
    if not len(points):
        raise InputError("`points` is empty: there is nothing to scan.", "no_rows")
    if not (np.abs(points) < 1e9).all():
        raise InputError("`points` must be metres, without NaN or infinity. Leave out rows without a place.")
    whole = age.dtype.kind in "iuf" and ((age >= 0) & (age < 2**31) & (age == np.floor(age))).all()
    if age.shape != (len(points),) or not whole:
        raise InputError(f"`ages` must hold a whole number from 0 up for each of the {len(points):,} points.")
    if strata is None:
        return points, age.astype(np.int64), np.zeros(len(points), np.int64)
    if np.shape(strata) != age.shape:
        raise InputError(f"`strata` must have the shape {age.shape}, not {np.shape(strata)}.")
    stratum, labels = pd.Series(strata).factorize(sort=True, use_na_sentinel=False)
    if len(labels) > _MOST_STRATA:
        raise InputError(
            f"`strata` has {len(labels):,} labels, and the limit is {_MOST_STRATA:,}.", "over_limit"
        )
    return points, age.astype(np.int64), stratum.astype(np.int64)
