"""What a model is, and the two plain ones that every other must beat."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from fastcrime._engine.arrays import Floats
from fastcrime.density import LEAST_EVENTS, choose_bandwidth, density_grid
from fastcrime.forecast.history import History
from fastcrime.model_selection import Window

BACKGROUND_SHARE = 0.02  # A convention. Spread evenly, so that no cell is impossible; it changes no ranking.


class Predictor(Protocol):
    """A fitted model."""

    def predict(self, past: History, window: Window) -> Floats:
        """Give the expected incidents in each cell of ``past.area``. `past` ends where `window` starts."""
        ...


class Model(Protocol):
    """Anything with a `name` and a `fit` that leaves it unchanged and returns a `Predictor`.

    Examples
    --------
    >>> class LastWindow:
    ...     name = "last window"
    ...     def fit(self, past):
    ...         return self
    ...     def predict(self, past, window):
    ...         return past.counts(start=window.start - window.days) + 0.01
    """

    @property
    def name(self) -> str:
        """What tables call it."""
        ...

    def fit(self, past: History) -> Predictor:
        """Learn from `past`. The result is then used for the next few windows."""
        ...


@dataclass(frozen=True)
class PastCounts:
    """Each cell goes on at its own past rate.

    Parameters
    ----------
    days : int, optional
        Use only so many of the latest covered days. By default, all history.

    Examples
    --------
    >>> PastCounts().name, PastCounts(days=90).name
    ('past counts', 'past counts, 90 days')
    """

    days: int | None = None

    @property
    def name(self) -> str:
        return "past counts" + ("" if self.days is None else f", {self.days} days")

    def fit(self, past: History) -> "PastCounts":
        return self

    def predict(self, past: History, window: Window) -> Floats:
        days = past.latest(self.days)
        counts = past.counts(days[0])
        return spread(counts, max(counts.sum(), 0.5) * window.days / len(days))


@dataclass(frozen=True)
class KernelDensity:
    """A Gaussian kernel density of the exact places of past incidents, going on at its past rate.

    Parameters
    ----------
    bandwidth_m : float, optional
        By default, the one that best predicts the latest fifth of the training incidents.
    days : int, default 730
        Use only so many of the latest covered days.

    Examples
    --------
    >>> KernelDensity(bandwidth_m=250).name
    'density'
    """

    bandwidth_m: float | None = None
    days: int = 730
    name: str = "density"

    def fit(self, past: History) -> "KernelDensity":
        if self.bandwidth_m is not None:
            return self
        events, grid = past.events.between(past.latest(self.days)[0], None), past.area.grid
        if len(events) < LEAST_EVENTS:
            return replace(self, bandwidth_m=2 * grid.cell_m)
        choice = choose_bandwidth(events.points, events.day, grid.x, grid.y, weights=events.count)
        return replace(self, bandwidth_m=choice.bandwidth)

    def predict(self, past: History, window: Window) -> Floats:
        assert self.bandwidth_m is not None, "fit chooses the bandwidth"
        days, grid = past.latest(self.days), past.area.grid
        events = past.events.between(days[0], None)
        density = density_grid(
            events.points, grid.x, grid.y, bandwidth=self.bandwidth_m, weights=events.count
        )
        return spread(density[past.area.mask], max(events.count.sum(), 0.5) * window.days / len(days))


def spread(shape: Floats, total: float) -> Floats:
    """Share `total` among the cells in proportion to `shape`, but for a little that all cells get."""
    if not shape.any():
        shape = np.ones(len(shape))
    return total * ((1 - BACKGROUND_SHARE) * shape / shape.sum() + BACKGROUND_SHARE / len(shape))
