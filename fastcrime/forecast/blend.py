"""The default model: a non-negative sum of simple maps, whose weights are fitted by EM.

Plain smoothing spills risk into parks and railway yards. So, as in dasymetric mapping, a component is
``covariate * smooth(incidents) / smooth(covariate)``: the neighbourhood's rate for each unit of a covariate,
times the cell's own units. The covariate is mostly other crime, weighted by `MarkWeights`. There is far more
of it, so it shows detail that the type alone cannot.

Each component is a distribution over the cells, so the fit is a mixture: concave, quick, and readable as
"this much of the forecast comes from that". The total comes from `Total`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastcrime._engine.arrays import Floats
from fastcrime.forecast.area import StudyArea
from fastcrime.forecast.history import DAY, Events, History
from fastcrime.forecast.mark_weights import OVER_RELAXATION, MarkWeights
from fastcrime.forecast.total import Total
from fastcrime.model_selection import Window

# The blend's settings were chosen on Chicago's 2012 to 2014 and on the synthetic city.
HALF_LIVES_DAYS = (14, 90, 730)
BANDWIDTHS_M = (150, 400, 1200)  # For 200 m cells. They follow the square root of the cell's side.
OWN_SHARE = 0.4  # Of the covariate that mixes the forecast type's own incidents with related crime.
COVARIATE_FLOOR = 0.02  # Added to a covariate whose mean is 1, so that no cell is impossible.
MARK_DAYS = 1095  # The history that `MarkWeights` learn from.
MOST_WINDOWS, LEAST_WINDOWS, ENOUGH_INCIDENTS = (
    26,
    6,
    30_000,
)  # To fit to. Fewer windows serve if they hold enough.
ROUNDS = 150  # Of EM.
PRIOR_INCIDENTS = 1.0  # The pseudo-count of each component.

_NEARBY = ("recent weeks here and nearby", "recent months here and nearby", "a long record here and nearby")
_HERE, _REPEATS, _BACKGROUND = "incidents in this cell", "repeats at one address", "background"
_RELATED, _PLACES = "related crime in this cell", "places in this cell"


@dataclass(frozen=True)
class Blend:
    """Blend past incidents at several distances and ages, guided by related crime and mapped places.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.forecast import forecast
    >>> result = forecast(synthetic_city(3_000, days=140), types="burglary", cell_m=400, models=[Blend()])
    >>> result.model, "reason" in result.cells
    ('blend', True)
    """

    name: str = "blend"

    def fit(self, past: History) -> "FittedBlend":
        """Weigh the components by how well they would have forecast the latest windows of `past`."""
        since = past.latest(MARK_DAYS)[0]
        target, others = past.counts(since), past.others.between(since, None)
        mark_weights = MarkWeights.fit(past.area, target, others.cell, others.marks, others.count)
        places = None if past.places is None else _places_covariate(past.area, past.places, target)
        windows = _training_windows(past)
        shares, counts = [], []
        # The last origin has no incident after it, so that even a past of one window has components.
        origins = [*(window.start for window in windows), past.stop]
        stops = [*(window.stop for window in windows), past.stop]
        for origin, stop, parts in zip(
            origins, stops, _components(past, origins, mark_weights, places), strict=True
        ):
            happened = past.counts(origin, stop)
            cells = np.flatnonzero(happened)
            shares.append(np.column_stack([part[cells] / part.sum() for _, part in parts]))
            counts.append(happened[cells])
        return FittedBlend(mark_weights, places, _mixture_weights(np.vstack(shares), np.concatenate(counts)))


@dataclass(frozen=True, eq=False)
class FittedBlend:
    """A `Blend` with its weights, one for each component, which add up to 1."""

    mark_weights: MarkWeights
    places: Floats | None
    weights: Floats

    def predict(self, past: History, window: Window) -> Floats:
        """Give the expected incidents in each cell."""
        return self.explain(past, window).to_numpy().sum(axis=1)

    def explain(self, past: History, window: Window) -> pd.DataFrame:
        """Split each cell's expected incidents by where they come from: a column for each reason."""
        total = Total.after(past, window).expected
        (parts,) = _components(past, [past.stop], self.mark_weights, self.places)
        reasons: dict[str, Floats] = {}
        for weight, (reason, part) in zip(self.weights, parts, strict=True):
            reasons[reason] = reasons.get(reason, 0) + part * (total * weight / part.sum())
        return pd.DataFrame(reasons)


def _training_windows(past: History) -> list[Window]:
    # Early windows had little history behind them, and would fit more smoothing than is needed now.
    middle = past.covered[len(past.covered) // 2]
    windows = [window for window in past.windows() if window.stop > middle and window.start > past.covered[0]]
    del windows[:-MOST_WINDOWS]
    while (
        len(windows) > LEAST_WINDOWS and len(past.events.between(windows[1].start, None)) > ENOUGH_INCIDENTS
    ):
        del windows[0]
    return windows


def _components(
    past: History, origins: Sequence[np.datetime64], mark_weights: MarkWeights, places: Floats | None
) -> Iterator[list[tuple[str, Floats]]]:
    """For each origin in turn, the maps to be blended, each with its reason, from earlier incidents only."""
    area, events, others, long = past.area, past.events, past.others, HALF_LIVES_DAYS[-1]
    streams = [_decayed(area, events, events.count, half_life, origins) for half_life in HALF_LIVES_DAYS]
    streams.append(_decayed(area, events, events.count * events.repeat, long, origins))
    streams.append(_decayed(area, others, others.count * mark_weights.weigh(others.marks), long, origins))
    for *own, repeats, related in zip(*streams, strict=True):
        covariates = {_RELATED: _even_if_empty(related) + COVARIATE_FLOOR}
        if places is not None:
            covariates[_PLACES] = places
        both = (1 - OWN_SHARE) * covariates[_RELATED] + OWN_SHARE * own[-1]
        parts = [(_BACKGROUND, np.ones(len(area))), (_REPEATS, repeats), *((_HERE, counts) for counts in own)]
        parts += [(_RELATED, related), *([] if places is None else [(_PLACES, places)])]
        maps = np.column_stack([*own, both, *covariates.values()])
        for bandwidth_m in BANDWIDTHS_M:
            smooth = area.smooth(maps, bandwidth_m * np.sqrt(area.grid.cell_m / 200)).T.copy()
            nearby, (both_nearby, *covariates_nearby) = smooth[: len(own)], smooth[len(own) :]
            parts += zip(_NEARBY, nearby * (both / both_nearby), strict=True)
            parts.append((_NEARBY[-1], nearby[-1]))  # Sparse covariates are mostly noise.
            for (reason, covariate), covariate_nearby in zip(
                covariates.items(), covariates_nearby, strict=True
            ):
                if reason == _RELATED and not related.any():
                    reason = _NEARBY[-1]
                parts.append((reason, covariate * nearby[-1] / covariate_nearby))
        yield [(reason, part) if part.any() else parts[0] for reason, part in parts]


def _decayed(
    area: StudyArea, events: Events, weights: Floats, half_life: float, origins: Sequence[np.datetime64]
) -> Iterator[Floats]:
    """For each origin in turn, earlier events by cell, older ones counting less; scaled to a mean of 1."""
    counts, done, then = np.zeros(len(area)), 0, origins[0]
    for origin in origins:
        rows = slice(done, int(events.day.searchsorted(origin)))
        age = (origin - events.day[rows]).view(np.int64)
        decay = 0.5 ** (np.arange(age.max(initial=0) + 1) / half_life)
        counts *= 0.5 ** ((origin - then) / DAY / half_life)
        counts += np.bincount(events.cell[rows], weights[rows] * decay[age], len(area))
        done, then = rows.stop, origin
        yield counts / (counts.mean() or 1)


def _even_if_empty(counts: Floats) -> Floats:
    return counts if counts.any() else np.ones(len(counts))


def _places_covariate(area: StudyArea, places: pd.DataFrame, target: Floats) -> Floats:
    cell = area.cell_of(area.projection.to_metres(places["longitude"], places["latitude"]))
    category = pd.factorize(places["category"], use_na_sentinel=False)[0].astype(np.int32)
    cell, marks = cell[cell >= 0], category[cell >= 0, np.newaxis]
    weights = MarkWeights.fit(area, target, cell, marks, np.ones(len(cell))).weigh(marks)
    covariate = _even_if_empty(np.bincount(cell, weights, len(area)).astype(np.float64))
    return covariate / covariate.mean() + COVARIATE_FLOOR


def _mixture_weights(shares: Floats, counts: Floats) -> Floats:
    """The weights of the columns of `shares` that make `counts` most likely."""
    weights = np.full(shares.shape[1], 1 / shares.shape[1])
    for _ in range(ROUNDS):
        step = (counts / (shares @ weights)) @ shares + PRIOR_INCIDENTS / weights
        weights *= (step / (step @ weights)) ** OVER_RELAXATION
        weights /= weights.sum()
    return weights
