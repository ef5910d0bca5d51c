"""The classes of emerging hot spot analysis, from counts by place and period.

The names and the rules on hot periods are Esri's. Those rules alone find change where there is none: Gi* drifts
with the city's total, and a place near its threshold crosses it by chance. So whatever claims a change must also
hold for the place's share of all incidents, which a city-wide rise or fall leaves as it is.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from fastcrime._engine.arrays import Floats, Mask
from fastcrime.io.values import TEXT
from fastcrime.stats.change import ALPHA
from fastcrime.stats.exact import binomial_test, q_values
from fastcrime.stats.trend import mann_kendall

Signs = NDArray[np.int8]

NONE = "none"
MOSTLY = 0.9  # Esri's share of the periods.


def classify_places(counts: Floats, totals: Floats, spots: Signs, candidates: int) -> pd.DataFrame:
    """The `pattern`, `trend` and number of `hot_periods` of each place.

    Parameters
    ----------
    counts : ndarray of shape (places, periods)
        Events, the oldest period first.
    totals : ndarray of shape (periods,)
        Those of the whole city. None is 0.
    spots : ndarray of shape (places, periods)
        For each period, as from `spots_of`.
    candidates : int
        The number of places at which chance could have started a new hot spot.
    """
    pattern, trend = np.full(len(counts), NONE, object), np.zeros(len(counts), np.int8)
    # To pass the plain test nearly every time is no accident, and the adjusted one would flicker on few incidents.
    steady = np.abs(np.sign(spots).sum(axis=1)) / spots.shape[1] >= MOSTLY
    spots = np.sign(spots) * (steady[:, np.newaxis] | (np.abs(spots) > 1))
    hot_periods, tested = (spots > 0).sum(axis=1), spots.any(axis=1)
    counts, spots = counts[tested].astype(np.float64), spots[tested]
    trend[tested] = _trends(counts, totals)
    hot, cold = (_patterns(sign, counts, totals, spots, trend[tested], candidates) for sign in (1, -1))
    pattern[tested] = np.where((hot == NONE) & (cold != NONE), cold + " cold", hot)
    words = {"pattern": pattern, "trend": np.array([NONE, "rising", "falling"], object)[trend]}
    return pd.DataFrame(words, dtype=TEXT).assign(hot_periods=hot_periods)


def spots_of(sign: Floats, p: Floats, candidates: int) -> Signs:
    """2 for places that are hot after allowing for so many `candidates`, 1 if only before; negative for cold ones."""
    return (np.sign(sign) * (p <= ALPHA) * (1 + _discoveries(p, candidates))).astype(np.int8)


def _discoveries(p: Floats, candidates: int) -> Mask:
    """Which p-values pass at a false-discovery rate of 5%, if they are the best of so many `candidates`."""
    passed = p <= ALPHA
    passed[passed] = q_values(p[passed]) * max(candidates, len(p)) <= ALPHA * passed.sum()
    return passed


def _patterns(
    sign: int, counts: Floats, totals: Floats, spots: Signs, trend: Signs, candidates: int
) -> NDArray[np.object_]:
    """The class of each place as a hot spot, or with a `sign` of -1 as a cold one."""
    hot = spots == sign
    now, mostly = hot[:, -1], hot.mean(axis=1) >= MOSTLY
    final_run = np.logical_and.accumulate((hot == hot[:, -1:])[:, ::-1], axis=1)[:, ::-1]
    began, ended = now & ~mostly & (hot == final_run).all(axis=1), mostly & ~now
    began[began] = _discoveries(_shift_p(counts[began], totals, final_run[began], sign), candidates)
    ended[ended] = _discoveries(_shift_p(counts[ended], totals, final_run[ended], -sign), mostly.sum())
    rules = {
        "intensifying": mostly & now & (trend == sign),
        "diminishing": mostly & ~ended & (trend == -sign),
        "historical": ended,
        "persistent": mostly,
        "new": began & ~hot[:, -2],
        "consecutive": began,
        "oscillating": now & (spots == -sign).any(axis=1),
        "sporadic": now,
    }
    return np.select(list(rules.values()), list(rules), NONE).astype(object)


def _trends(counts: Floats, totals: Floats) -> Signs:
    """The direction of any clear trend in each place's share of the totals.

    Few incidents give a share of 0 more often than not, so ranks alone would lean with the totals. Cochran and
    Armitage's test of the counts does not, but takes a burst for a trend. Both must pass.
    """
    ranks, period = mann_kendall(counts / totals), np.arange(len(totals))
    time = period - np.average(period, weights=totals)
    share = counts.sum(axis=1) / totals.sum()
    z = (counts * time).sum(axis=1) / np.sqrt(share * (1 - share) * (totals * time**2).sum()).clip(1e-9)
    p = np.maximum(ranks.p, 2 * ndtr(-z * np.sign(ranks.s)))
    return (np.sign(ranks.s) * _discoveries(p, len(p))).astype(np.int8)


def _shift_p(counts: Floats, totals: Floats, late: Mask, sign: int) -> Floats:
    """The p-value that each place's share in its `late` periods lies no more to this side than it did before.

    The test is binomial, on counts divided by the dispersion that the earlier periods show.
    """
    before, city_before = (counts * ~late).sum(axis=1), (totals * ~late).sum(axis=1)
    expected = np.outer(before / city_before, totals)
    pearson = ((counts - expected) ** 2 * ~late / expected.clip(1e-9)).sum(axis=1)
    dispersion = np.maximum(1, pearson / ((~late).sum(axis=1) - 1).clip(1))
    total, chance = counts.sum(axis=1), 1 - city_before / totals.sum()
    p = binomial_test((total - before) / dispersion, total / dispersion, chance)
    return np.where(np.sign(total - before - chance * total) == sign, p, 1)
