"""From counts by area and block to the effect of an operation, with an interval from placebo runs.

What an area would have had is its control's later count, times their weighted ratio before. A placebo run does the
same for an area or a date without an operation. How far those runs miss sets the width of the interval.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.special import stdtrit

from fastcrime._engine.arrays import Floats, Indices
from fastcrime.evaluate.controls import Matcher, placebo_areas, stand_in_controls
from fastcrime.evaluate.variation import Variation
from fastcrime.stats.change import ALPHA

# Placebo runs that share no area or no day: the fewest that give an interval of any use, and as many as help.
_LEAST_RUNS, _ENOUGH_RUNS = 4, 60
_LEAST_BLOCKS = 6  # Of history before a placebo run at an earlier date.
_OFFSET = 3 / 8  # Anscombe's, for small counts.


@dataclass(frozen=True)
class Panel:
    """Counts by block, of which the first so many lie `before` the operation.

    Attributes
    ----------
    treated : ndarray of shape (2, blocks)
        The treated area and its buffer.
    given : ndarray of shape (2, blocks) or None
        The user's control of each.
    units : ndarray of shape (units, blocks)
        All the rest of the city. `centres` are their places, and the treated area has `size` of them in each of its
        `pieces`.
    days : ndarray of shape (blocks,)
        The middle of each block.
    """

    treated: Floats
    given: Floats | None
    units: Floats
    centres: Floats
    size: int
    days: Floats
    before: int
    pieces: int = 1


@dataclass(frozen=True)
class Estimate:
    """For the treated area, its buffer and both: the `observed` offences and those `expected` without the operation.

    The latter would lie from `least` to `most` 19 times in 20. `controls` are the counts that the first two were
    set against, at these `ratios`, and `matched` the units that make them up. `placebos` are the runs' errors in
    standard deviations of the model, and `independent` is how many runs share nothing.
    """

    observed: Floats
    expected: Floats
    least: Floats
    most: Floats
    controls: Floats
    ratios: Floats
    matched: Indices
    weights: Floats
    placebos: Floats
    independent: float


class TooFewRunsError(ValueError):
    """It takes so many `blocks` of history to make up for the lack of placebo areas."""

    def __init__(self, blocks: int) -> None:
        self.blocks = blocks


def estimate(panel: Panel) -> Estimate:
    """The effect on the treated area and its buffer."""
    before, pairs = panel.before, _Pairs(panel)
    dates, independent = _placebo_dates(before, len(panel.days) - before, pairs.separate)
    areas, controls, matched = pairs.at(before)
    city = panel.units.sum(axis=0) + (0 if panel.given is None else panel.given[0]) + 0.5
    untreated = (areas[1:], controls[1:]) if pairs.separate else (areas[:, :before], controls[:, :before])
    variation = Variation.fitted(*untreated, city, panel.days)

    # The buffer was not picked for its counts, so controls that were would not fall back as it does.
    own = np.array([controls[0], panel.units.sum(axis=0)]) if panel.given is None else panel.given
    weights = variation.weights(areas[0], controls[0], before)
    errors = [_errors(variation, areas[1:], controls[1:], weights)]
    for start in dates:
        stop = start + len(panel.days) - before
        tried, against = (part[:, :stop] for part in pairs.at(start)[:2])
        errors.append(_errors(variation, tried, against, variation.weights(tried[0], against[0], start)))
    placebos = np.concatenate(errors)

    ratios = variation.ratios(panel.treated, own, weights)
    observed = panel.treated[:, before:].sum(axis=1)
    observed, expected = (np.append(it, it.sum()) for it in (observed, ratios * own[:, before:].sum(axis=1)))
    both = ratios @ own * (own[0].sum() / max((ratios @ own).sum(), 1e-9))
    variance = variation.variance(np.vstack([panel.treated, areas[0]]), np.vstack([own, both]), weights)
    # However calm the placebo runs were, a count varies as a Poisson count does.
    scale = _AnscombeScale(expected, np.maximum(variance * np.mean(placebos**2), 1 / (expected + _OFFSET)))
    reach = stdtrit(independent, 1 - ALPHA / 2)
    least, most = np.floor(scale.count(-reach).clip(0)), np.ceil(scale.count(reach))
    return Estimate(observed, expected, least, most, own, ratios, matched, weights, placebos, independent)


class _Pairs:
    """The treated area with its buffer, and then the placebo areas, each with its control."""

    def __init__(self, panel: Panel) -> None:
        self.panel, totals = panel, panel.units[:, : panel.before].sum(axis=1)
        whole, like = panel.treated.sum(axis=0), panel.treated[0, : panel.before].sum()
        self.placebos = placebo_areas(totals, panel.centres, panel.size, panel.pieces, like)
        self.separate = len(np.unique(self.placebos)) / self.placebos.shape[1]
        self.areas = np.vstack([whole, *(panel.units[own].sum(axis=0) for own in self.placebos)])

    def at(self, start: int) -> tuple[Floats, Floats, Indices]:
        """Their counts, with controls matched on what was known at this block; and the treated area's own."""
        panel, none = self.panel, np.empty(0, np.intp)
        if panel.given is None:
            matcher = Matcher(panel.units[:, :start])
            matched = matcher.controls(panel.treated[0, :start], panel.size * panel.pieces, none)
            first = panel.units[matched].sum(axis=0)
            others = [
                matcher.controls(area[:start], len(own), own)
                for area, own in zip(self.areas[1:], self.placebos, strict=True)
            ]
        else:
            matched, first = none, panel.given[0]
            times = first[: panel.before].sum() / panel.treated[0, : panel.before].sum()
            totals = panel.units[:, : panel.before].sum(axis=1)
            others = stand_in_controls(totals, panel.centres, self.placebos, times)
        return self.areas, np.vstack([first, *(panel.units[some].sum(axis=0) for some in others)]), matched


def _placebo_dates(before: int, length: int, areas: float) -> tuple[list[int], float]:
    """The earlier blocks at which to try the treated area and the others too, and the independent runs in all."""
    wanted = max(ceil((_ENOUGH_RUNS - areas) / (areas + 1)), 0)
    dates = [*range(before - length, _LEAST_BLOCKS - 1, -length)][:wanted]
    if (runs := areas + len(dates) * (areas + 1)) < _LEAST_RUNS:
        raise TooFewRunsError(_LEAST_BLOCKS + length * ceil((_LEAST_RUNS - areas) / (areas + 1)))
    return dates, runs


def _errors(variation: Variation, areas: Floats, controls: Floats, weights: Floats) -> Floats:
    later = slice(len(weights), None)
    expected = variation.ratios(areas, controls, weights) * controls[:, later].sum(axis=1)
    return _AnscombeScale(expected, variation.variance(areas, controls, weights)).z(
        areas[:, later].sum(axis=1)
    )


class _AnscombeScale:
    """The scale on which a negative binomial count with this mean and relative variance is about standard normal."""

    def __init__(self, expected: Floats, variance: Floats) -> None:
        self.extra = np.maximum(variance - 1 / (expected + _OFFSET), 1e-9)
        self.middle = self._transformed(expected)
        self.unit = np.sqrt(self.extra * variance / (self.extra + 1 / (expected + _OFFSET))) / 2

    def _transformed(self, counts: Floats) -> Floats:
        return np.arcsinh(np.sqrt(self.extra * (counts + _OFFSET)))

    def z(self, counts: Floats) -> Floats:
        return (self._transformed(counts) - self.middle) / self.unit

    def count(self, z: float) -> Floats:
        return np.sinh((self.middle + z * self.unit).clip(0, 20)) ** 2 / self.extra - _OFFSET
