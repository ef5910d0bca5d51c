"""Scores for a ranking of places, and for expected counts.

Places with equal scores are never told apart by their position. Where the watched area ends within a tie,
each tied place is watched in the same part, which is the average over all their orders.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit, xlogy

from fastcrime._engine.arrays import Floats
from fastcrime.errors import InputError

RESAMPLES = 2_000  # A convention. The standard error is then good to about 1 / sqrt(2 * 2,000) = 1.6%.


def surveillance_curve(
    counts: ArrayLike, scores: ArrayLike, *, sizes: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """Trace the share of incidents caught as more area is watched, from the highest score down.

    Parameters
    ----------
    counts : array-like
        The incidents that then happened in each place of the study area. Any shape.
    scores : array-like
        Of the same shape. Only their order matters.
    sizes : array-like, optional
        The area of each cell or the length of each street; equal by default. Places are still ranked by
        `scores`, so divide expected counts by `sizes` to rank by density.

    Returns
    -------
    coverage, hit_rate : ndarray
        The corners of the curve from (0, 0) to (1, 1), one for each distinct score. The curve is straight
        between them. Without incidents, `hit_rate` is NaN.

    Examples
    --------
    >>> surveillance_curve([3, 0, 1, 0], [9, 5, 5, 1])
    (array([0.  , 0.25, 0.75, 1.  ]), array([0.  , 0.75, 1.  , 1.  ]))
    """
    shape = np.shape(counts)
    caught = _amounts(counts, "counts", shape)
    ranked = _flat(scores, "scores", shape)
    if np.isnan(ranked).any():
        raise InputError("`scores` holds NaN. Leave out the places that are outside the study area.")
    order = np.argsort(ranked)[::-1]
    ranked = ranked[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    watched = ends + 1.0 if sizes is None else _sizes(sizes, shape)[order].cumsum()[ends]
    caught = caught[order].cumsum()[ends]
    with np.errstate(invalid="ignore"):
        return np.append(0, watched) / watched[-1], np.append(0, caught) / caught[-1]


def surveillance_auc(counts: ArrayLike, scores: ArrayLike, *, sizes: ArrayLike | None = None) -> float:
    """Measure the area under `surveillance_curve`, which takes the same arguments. Chance is 0.5.

    Examples
    --------
    >>> surveillance_auc([3, 0, 1, 0], [9, 5, 5, 1])
    0.78125
    """
    watched, caught = surveillance_curve(counts, scores, sizes=sizes)
    return float(np.trapezoid(caught, watched))


def hit_rate(
    counts: ArrayLike, scores: ArrayLike, *, coverage: float, sizes: ArrayLike | None = None
) -> float:
    """Find the share of incidents that fall in the places with the highest scores.

    `counts`, `scores` and `sizes` are as for `surveillance_curve`.

    Parameters
    ----------
    coverage : float
        The share of the study area that is watched, above 0 and up to 1. The last place may be watched
        in part.

    Returns
    -------
    float
        NaN if there is no incident.

    Examples
    --------
    >>> hit_rate([3, 0, 1, 0], [9, 5, 5, 1], coverage=0.5)
    0.875
    """
    if not 0 < coverage <= 1:
        raise InputError(f"`coverage` must be a share above 0 and up to 1, such as 0.05, not {coverage!r}.")
    return float(np.interp(coverage, *surveillance_curve(counts, scores, sizes=sizes)))


def pai(counts: ArrayLike, scores: ArrayLike, *, coverage: float, sizes: ArrayLike | None = None) -> float:
    """Compute the predictive accuracy index: `hit_rate`, with the same arguments, over `coverage`.

    Chance is 1. Empty land or water in the study area inflates it.

    Examples
    --------
    >>> pai([4, 0, 0, 0], [1, 1, 1, 1], coverage=0.25)
    1.0
    """
    return hit_rate(counts, scores, coverage=coverage, sizes=sizes) / coverage


def pei(counts: ArrayLike, scores: ArrayLike, *, coverage: float, sizes: ArrayLike | None = None) -> float:
    """Compute the predictive efficiency index: `hit_rate`, with the same arguments, over the best possible.

    Examples
    --------
    >>> pei([3, 0, 1, 0], [1, 5, 9, 5], coverage=0.25)
    0.333...
    """
    reached = hit_rate(counts, scores, coverage=coverage, sizes=sizes)
    best_scores = np.asarray(counts, dtype=np.float64) / (1 if sizes is None else np.asarray(sizes))
    return reached / hit_rate(counts, best_scores, coverage=coverage, sizes=sizes)


def poisson_deviance(counts: ArrayLike, expected: ArrayLike) -> float:
    """Compute the mean Poisson deviance of `expected` counts. Lower is better.

    An incident where none was expected makes it infinite.

    Examples
    --------
    >>> poisson_deviance([0, 2], [0.5, 2])
    0.5
    """
    shape = np.shape(counts)
    seen, mean = _amounts(counts, "counts", shape), _amounts(expected, "expected", shape)
    some = np.flatnonzero(seen)
    log_ratio = xlogy(seen[some], seen[some]) - xlogy(seen[some], mean[some])
    return float(2 * (log_ratio.sum() + mean.sum() - seen.sum()) / len(seen))


@dataclass(frozen=True)
class Calibration:
    """Expected against observed counts, for groups of places from the lowest expectation to the highest.

    Attributes
    ----------
    places : ndarray of int
        How many places each group holds.
    expected, observed : ndarray
        The totals of each group.
    """

    places: NDArray[np.int64]
    expected: Floats
    observed: Floats


def calibration(counts: ArrayLike, expected: ArrayLike, *, groups: int = 10) -> Calibration:
    """Compare expected and observed counts in up to `groups` groups that expect about as much each.

    Places that expect the same stay in one group.

    Examples
    --------
    >>> found = calibration([0, 1, 0, 3], [0.5, 0.5, 1, 2], groups=2)
    >>> found.expected.tolist(), found.observed.tolist()
    ([2.0, 2.0], [1.0, 3.0])
    """
    if groups < 1:
        raise InputError(f"`groups` must be 1 or more, not {groups!r}.")
    shape = np.shape(counts)
    seen, mean = _amounts(counts, "counts", shape), _amounts(expected, "expected", shape)
    values, level, places = np.unique(mean, return_inverse=True, return_counts=True)
    mass = values * places
    middle = (mass.cumsum() - mass / 2) / (mass.sum() or 1)
    group = np.unique((middle * groups).astype(np.intp), return_inverse=True)[1][level]
    totals = (np.bincount(group, counts).astype(np.float64) for counts in (mean, seen))
    return Calibration(np.bincount(group), *totals)


@dataclass(frozen=True)
class Difference:
    """A mean difference from a baseline, with its interval. The ends are NaN if there was one window."""

    estimate: float
    low: float
    high: float

    @classmethod
    def of(
        cls,
        gaps: ArrayLike,
        weights: ArrayLike | None = None,
        level: float = 0.95,
        *,
        seed: int | None = None,
    ) -> "Difference":
        """The weighted mean of `gaps`, with Student's t interval around its jackknife standard error.

        Each gap must come from an independent unit, such as a run of days. Those that are NaN or have no
        weight are left out. With a `seed`, the standard error is the bootstrap's.

        Examples
        --------
        >>> gain = Difference.of([1, 2, 3])
        >>> gain.estimate, round(gain.low, 2), gain.verdict
        (2.0, -0.48, 'similar')
        """
        if not 0 < level < 1:
            raise InputError(f"`level` must be between 0 and 1, such as 0.95, not {level!r}.")
        values = np.asarray(gaps, dtype=np.float64).ravel()
        sizes = np.ones(len(values)) if weights is None else _amounts(weights, "weights", np.shape(gaps))
        known = np.isfinite(values) & (sizes > 0)
        values, sizes, n = values[known], sizes[known], int(known.sum())
        if n < 2:
            return cls(float(values[0]) if n else np.nan, np.nan, np.nan)
        estimate = float(np.average(values, weights=sizes))
        if seed is None:
            shifts = sizes * (estimate - values) / (sizes.sum() - sizes)  # Of the mean, without each unit.
            error = np.sqrt(n - 1) * shifts.std()
        else:
            drawn = np.random.default_rng(seed).integers(n, size=(RESAMPLES, n))
            error = np.sqrt(n / (n - 1)) * np.average(values[drawn], axis=1, weights=sizes[drawn]).std()
        margin = float(stdtrit(n - 1, (1 + level) / 2) * error)
        return cls(estimate, estimate - margin, estimate + margin)

    @property
    def verdict(self) -> Literal["better", "similar", "worse"]:
        """Whether the interval lies above zero, around it or below it, for a score that should be high."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "similar"


def bootstrap_difference(
    scores: ArrayLike,
    baseline: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Difference:
    """Estimate by how much a model's score exceeds a baseline's on the same windows.

    Whole windows are resampled, because the incidents of one window are not independent. The interval is
    Student's t around the bootstrap's standard error: percentiles would be too narrow for a dozen windows.

    Parameters
    ----------
    scores, baseline : array-like of shape (windows,)
        A window where either is NaN is left out.
    weights : array-like of shape (windows,), optional
        With each window's incidents, the mean of hit rates is the hit rate of all incidents together.
    level : float
    seed : int

    Examples
    --------
    >>> gain = bootstrap_difference([0.24, 0.22, 0.25, 0.23], [0.21, 0.20, 0.21, 0.20])
    >>> round(gain.estimate, 2), gain.verdict
    (0.03, 'better')
    """
    shape = np.shape(scores)
    gaps = _flat(scores, "scores", shape) - _flat(baseline, "baseline", shape)
    return Difference.of(gaps.reshape(shape), weights, level, seed=seed)


def _flat(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if array.shape != shape:
        raise InputError(f"`{name}` must have the shape {shape}, like the first argument, not {array.shape}.")
    if array.size == 0:
        raise InputError(f"`{name}` is empty.", "empty")
    return array.ravel()


def _amounts(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    array = _flat(values, name, shape)
    if not (usable := (array >= 0) & (array < np.inf)).all():
        raise InputError(f"`{name}` must be finite and not negative, but holds {array[~usable][0]}.")
    return array


def _sizes(values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    sizes = _amounts(values, "sizes", shape)
    if not sizes.all():
        raise InputError("`sizes` must be above zero. Leave out the places that have no area or length.")
    return sizes
