"""Kernel density on a grid, and the bandwidth that best predicts later incidents."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.density import REACH, Axis, cell_masses, share_inside
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.floats import as_floats
from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError

MAX_CELLS = 100_000_000  # An 800 MB map; a convention.
LEAST_EVENTS = 10  # A convention: it leaves 2 to hold out.
HELD_OUT_SHARE = 0.2  # The conventional 80:20 split.
# Without a little density everywhere, one later incident far from all earlier ones would decide alone.
BACKGROUND_SHARE = 0.01  # A convention.


def density_grid(
    points: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    *,
    bandwidth: float,
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """Estimate the mean number of events per unit area in each cell.

    The kernel is integrated over each cell, not sampled at its centre, so a map holds all its events however
    narrow the kernel is. Small jobs are exact. Large ones are within 0.005% of the map's peak (Gaussian) or
    0.2% (quartic).

    Parameters
    ----------
    points : array-like of shape (n, 2)
        x and y, in the units of the grid. Events outside the grid add to the cells near them.
    x, y : array-like
        Evenly spaced cell centres. At most 100 million cells.
    bandwidth : float
        The Gaussian's standard deviation, or the quartic kernel's radius. See `choose_bandwidth`.
    kernel : {"gaussian", "quartic"}
    weights : array-like of shape (n,), optional
        How many events each point stands for.
    mask : array-like of bool of shape (len(y), len(x)), optional
        The study area. Events outside it are left out, and cells outside it are 0. Each cell inside is
        divided by the share of its kernel that is inside, so that density does not sag at the edge.
    n_jobs : int, optional

    Returns
    -------
    ndarray of shape (len(y), len(x))

    Examples
    --------
    >>> centres = [-250, 250]
    >>> events = density_grid([[0, 0]], centres, centres, bandwidth=100) * 500**2
    >>> events.round(3).tolist()
    [[0.25, 0.25], [0.25, 0.25]]
    """
    points = checked_points(points)
    weights = checked_weights(weights, len(points))
    cells = _Cells.of(x, y, mask)
    _check_kernel(kernel)
    if not isinstance(bandwidth, Real) or not 1e-100 < float(bandwidth) < 1e100:
        raise InputError(f"`bandwidth` must be a positive number in the grid's units, not {bandwidth!r}.")
    if cells.mask is not None:
        inside = cells.index_of(points) >= 0
        points, weights = points.compress(inside, axis=0), weights[inside]
    density = cells.density(points, weights, kernel, float(bandwidth), thread_count(n_jobs))
    return np.ascontiguousarray(density[cells.order])


@dataclass(frozen=True)
class BandwidthChoice:
    """The bandwidths that were tried, and the best.

    Attributes
    ----------
    bandwidth : float
    tried : tuple of float
        From narrow to wide.
    gain : tuple of float
        For each, the mean log of how much likelier the held-out events are than on a flat map.
    by_time : bool
        Whether the held-out events were the latest. If all share one time they are drawn at random.
    """

    bandwidth: float
    tried: tuple[float, ...]
    gain: tuple[float, ...]
    by_time: bool


def choose_bandwidth(
    points: ArrayLike,
    times: ArrayLike | None,
    x: ArrayLike,
    y: ArrayLike,
    *,
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> BandwidthChoice:
    """Find the bandwidth whose map of the earlier events makes the latest fifth most likely.

    Bandwidths rise in steps of about 1.4 from half a cell (one cell for the quartic kernel), below which a
    map only shows the counts, until three in a row do worse.

    The parameters other than `times` are those of `density_grid`. At least 10 points must lie on the grid.

    Parameters
    ----------
    times : array-like of shape (n,), or None
        Dates or numbers. Events with one time stay together; those without a time count as earlier.

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(scale=500, size=(400, 2))
    >>> centres = np.arange(-2000, 2001, 100)
    >>> 100 < choose_bandwidth(points, np.arange(400), centres, centres).bandwidth < 300
    True
    """
    points = checked_points(points)
    weights = checked_weights(weights, len(points))
    cells = _Cells.of(x, y, mask)
    _check_kernel(kernel)
    times = np.zeros(len(points)) if times is None else _times(times, len(points))
    index = cells.index_of(points)
    used = (index >= 0) & (weights > 0)
    if used.sum() < LEAST_EVENTS:
        raise InputError(
            f"`points` needs {LEAST_EVENTS} events on the grid, not {used.sum()}.", "too_few_rows"
        )
    points, weights, index = points.compress(used, axis=0), weights[used], index[used]
    later, by_time = _held_out(points, times[used])
    places, _, place = merge_rows(points.compress(~later, axis=0))
    order = places.view(np.complex128)[:, 0].argsort()  # So that the order of the rows changes no sum.
    points, earlier = places.take(order, axis=0), np.bincount(place, weights[~later]).astype(float)[order]
    index, weights = index[later], weights[later]

    area = cells.x.size * cells.y.size if cells.mask is None else cells.mask.sum()
    narrowest = max(cells.x.step, cells.y.step) * (0.5 if kernel == "gaussian" else 1.0)
    tried: list[float] = []
    gain: list[float] = []
    for step in range(30):
        tried.append(float(f"{narrowest * 2 ** (step / 2):.2g}"))
        density = cells.density(points, earlier, kernel, tried[-1], thread_count(n_jobs)).ravel()
        lift = (1 - BACKGROUND_SHARE) * density[index] * (area / density.sum()) + BACKGROUND_SHARE
        gain.append(float(np.average(np.log(lift), weights=weights)))
        # While the map is worse than a flat one, the kernels have not yet reached the later events.
        if step - np.argmax(gain) >= 3 and max(gain) > 0:
            break
        if tried[-1] > max(cells.x.step * cells.x.size, cells.y.step * cells.y.size):
            break
    return BandwidthChoice(tried[np.argmax(gain)], tuple(tried), tuple(gain), by_time)


@dataclass(frozen=True)
class _Cells:
    """The grid with both axes rising; `order` turns a map on it to the caller's order, and back."""

    x: Axis
    y: Axis
    mask: NDArray[np.bool_] | None
    order: tuple[slice, slice]

    @classmethod
    def of(cls, x: ArrayLike, y: ArrayLike, mask: ArrayLike | None) -> "_Cells":
        x, y = as_floats(x, "x"), as_floats(y, "y")
        across, along = _step(x, "x"), _step(y, "y")
        if not (across or along):
            raise InputError("`x` and `y` each hold one centre, so the size of the cell is unknown.")
        if len(x) * len(y) > MAX_CELLS:
            raise InputError(f"`x` and `y` pass the limit of {MAX_CELLS:,} cells: widen them.", "over_limit")
        order = slice(None, None, -1 if along < 0 else 1), slice(None, None, -1 if across < 0 else 1)
        across, along = abs(across or along), abs(along or across)
        if mask is not None:
            if type(mask) is not np.ndarray or mask.dtype != bool:
                mask = as_floats(mask, "mask")
                if np.isnan(mask).any():
                    raise InputError("`mask` holds NaN: it must be True in the study area and False outside.")
                mask = mask != 0
            if mask.shape != (len(y), len(x)):
                raise InputError(f"`mask` must have the shape {len(y), len(x)}, y then x, not {mask.shape}.")
            if not mask.any():
                raise InputError("`mask` holds no cell: it must be True inside the study area.", "empty")
            mask = mask[order]
        return cls(
            Axis(x.min() - across / 2, across, len(x)), Axis(y.min() - along / 2, along, len(y)), mask, order
        )

    def index_of(self, points: Floats) -> NDArray[np.intp]:
        """The flat index of each point's cell, or -1 outside the study area."""
        column, row = (points[:, 0] - self.x.edge) / self.x.step, (points[:, 1] - self.y.edge) / self.y.step
        inside = (column >= 0) & (column < self.x.size) & (row >= 0) & (row < self.y.size)
        index = np.where(inside, np.floor(row) * self.x.size + np.floor(column), -1).astype(np.intp)
        return index if self.mask is None else np.where(self.mask.ravel()[index], index, -1)

    def density(self, points: Floats, weights: Floats, kernel: str, bandwidth: float, threads: int) -> Floats:
        mass = cell_masses(points, weights, self.x, self.y, kernel, bandwidth, threads)
        mass /= self.x.step * self.y.step
        if self.mask is None:
            return mass
        share = share_inside(self.mask, self.x, self.y, kernel, bandwidth)
        return np.divide(mass, share, out=np.zeros_like(mass), where=self.mask & (share > 0))


def _step(centres: Floats, name: str) -> float:
    if centres.ndim != 1 or len(centres) == 0 or not np.isfinite(centres).all():
        raise InputError(f"`{name}` must be finite cell centres, in one axis; its shape is {centres.shape}.")
    if len(centres) == 1:
        return 0.0
    step = float(centres[-1] - centres[0]) / (len(centres) - 1)
    if not np.abs(np.diff(centres) - step).max() < 1e-3 * abs(step):
        raise InputError(f"`{name}` must be evenly spaced cell centres, such as numpy.arange gives.")
    return step


def checked_points(points: ArrayLike) -> Floats:
    """Finite x and y, of shape (n, 2)."""
    points = as_floats(points, "points")
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"`points` must have the shape (n, 2), not {points.shape}.")
    if not np.isfinite(points).all():
        raise InputError("`points` holds NaN or infinity. Leave out the rows that have no place.")
    return points


def checked_weights(weights: ArrayLike | None, n_points: int) -> Floats:
    """A weight for each point, by default 1."""
    if weights is None:
        return np.broadcast_to(1.0, n_points)
    weights = as_floats(weights, "weights")
    if weights.shape != (n_points,):
        raise InputError(f"`weights` must have the shape ({n_points},), one a point, not {weights.shape}.")
    if not (usable := (weights >= 0) & (weights < np.inf)).all():
        raise InputError(f"`weights` must be finite and not negative, but holds {weights[~usable][0]}.")
    return weights


def _times(times: ArrayLike, n_points: int) -> NDArray[np.generic]:
    when = np.asarray(times)
    if when.shape != (n_points,):
        raise InputError(f"`times` must have the shape ({n_points},), one a point, not {when.shape}.")
    if when.dtype.kind in "iufM":
        return when
    try:
        return pd.to_datetime(when, format="ISO8601", utc=True).tz_localize(None).to_numpy()
    except (TypeError, ValueError):
        raise InputError("`times` must be dates, such as 2024-03-09, or numbers.") from None


def _check_kernel(kernel: str) -> None:
    if not isinstance(kernel, str) or kernel not in REACH:
        raise InputError(f"`kernel` must be 'gaussian' or 'quartic', not {kernel!r}.")


def _held_out(points: Floats, times: NDArray[np.generic]) -> tuple[NDArray[np.bool_], bool]:
    dates, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    from_then_on = counts[::-1].cumsum()[::-1] / len(times)
    if len(dates) > 1:
        cut = 1 + np.abs(from_then_on[1:] - HELD_OUT_SHARE).argmin()
        if HELD_OUT_SHARE / 4 <= from_then_on[cut] <= 1 - HELD_OUT_SHARE:
            return times >= dates[cut], True
    # The draw is over sorted places, so that the order of the rows does not change it.
    drawn = np.random.default_rng(0).permutation(np.lexsort(points.T))
    return np.isin(np.arange(len(points)), drawn[: round(HELD_OUT_SHARE * len(points))]), False
