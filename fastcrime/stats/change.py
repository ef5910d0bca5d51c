"""The one test of whether counts rose or fell between two periods: quasi-Poisson, against Student's t.

Crime comes in bursts, so counts vary more than a Poisson test allows. The dispersion (variance over mean) of
a row of counts is estimated from three sources, each weighted by its degrees of freedom:

- the weeks within the two periods;
- the differences between successive earlier periods, after the season;
- a prior of 1 + c times the mean, where c comes from all the rows of the table.

The season only widens what counts as no change: a rise must exceed both the earlier count and what
the season would make of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from fastcrime._engine.arrays import Floats
from fastcrime.stats.exact import binomial_test, q_values

ALPHA = 0.05
UP, DOWN, UNCLEAR = "up", "down", "no clear change"

_PRIOR_DF = 6  # As much as the weeks of two 28-day periods give.
# The squared coefficient of variation to assume where the data shows none. From month to month, the totals of
# Chicago, Vancouver and Northern Ireland vary by 4 to 7%.
_USUAL_VARIATION = 0.05**2
# A row's own season counts as much as the whole source's once it has 2,000 incidents, whose ratio is good to 3%.
_SEASON_PRIOR = 2_000


class Blocks(NamedTuple):
    """Amounts of shape (rows, blocks), or with one row for all. A block is a week, a month or 28 days.

    `history` holds the blocks before the current period, latest first, with NaN for one that lacks days.
    """

    current: Floats
    earlier: Floats
    history: Floats

    def rest(self) -> "Blocks":
        """For each row, the sum of all the others."""
        return Blocks(*(part.sum(axis=0) - part for part in self))

    def take(self, rows: Any) -> "Blocks":
        return Blocks(*(part[rows] for part in self))


@dataclass(frozen=True)
class ChangeTest:
    """Each row's counts and null hypothesis: that the expected ratio of `current` to `earlier` is `low` to `high`."""

    current: Floats
    earlier: Floats
    low: Floats
    high: Floats
    dispersion: Floats
    df: Floats
    least_dispersion: Floats

    @classmethod
    def of(
        cls,
        counts: Blocks,
        exposure: Blocks,
        least_dispersion: Floats,
        *,
        paired: bool = False,
        season: tuple[Floats, Floats] | None = None,
    ) -> "ChangeTest":
        """Estimate the usual variation of `counts`, which without change are in proportion to `exposure`.

        With `paired`, each current block has its own earlier one. `season` is as `seasonal_ratios` gives it.
        """
        current, earlier = counts.current.sum(axis=1), counts.earlier.sum(axis=1)
        ratio = _ratio(exposure.current.sum(axis=1), exposure.earlier.sum(axis=1)) * np.ones(len(current))
        now, before = season or (1.0, 1.0)
        squares, df = (_between_pairs if paired else _within_periods)(counts, exposure)
        expected = before * _ratio(exposure.history[:, :-1], exposure.history[:, 1:])
        past_squares, past_df = _pearson(counts.history[:, :-1], counts.history[:, 1:], expected)
        mean = (current + earlier) / (counts.current.shape[1] + counts.earlier.shape[1])
        known = (mean > 0) & (df + past_df > 0)
        if (shared := len(mean) > 1 and known.any()) or not df:  # A lone row has no others to learn from.
            seen = _ratio(squares, df) if df else _ratio(past_squares, past_df)
            excess = (seen - least_dispersion)[known].sum()
            variation = max(0, excess / mean[known].sum()) if shared else _USUAL_VARIATION
            squares, df = squares + _PRIOR_DF * (least_dispersion + variation * mean), df + _PRIOR_DF
        pooled = (squares + past_squares) / (df + past_df)
        dispersion = np.maximum(pooled, least_dispersion)
        return cls(current, earlier, ratio, ratio, dispersion, df + past_df, least_dispersion).allowing(now)

    @classmethod
    def stacked(cls, tests: Sequence["ChangeTest"]) -> "ChangeTest":
        """The rows of several tables, one table after another."""
        return cls(*map(np.concatenate, zip(*(vars(test).values() for test in tests), strict=True)))

    def allowing(self, ratio: Floats | float) -> "ChangeTest":
        """The same, if the counts may also have moved by this `ratio` for reasons other than crime."""
        return replace(self, low=self.low * np.minimum(ratio, 1), high=self.high * np.maximum(ratio, 1))

    @property
    def direction(self) -> Floats:
        """1 above the range of no change, -1 below it, and 0 within."""
        return np.sign(
            self.current - np.clip(self.current, self.low * self.earlier, self.high * self.earlier)
        )

    @property
    def p(self) -> Floats:
        """Two-sided. It is never below that of the exact Poisson test, which matters for small counts."""
        ratio = np.where(self.direction > 0, self.high, self.low)
        total = self.current + self.earlier
        t = _ratio(np.abs(self.current - ratio * self.earlier), np.sqrt(self.dispersion * ratio * total))
        hits, others = ((count / self.least_dispersion).round() for count in (self.current, self.earlier))
        exact = binomial_test(hits, hits + others, ratio / (1 + ratio))
        return np.where(self.direction == 0, 1.0, np.maximum(2 * stdtr(self.df, -t), exact))

    def usual_range(self) -> tuple[Floats, Floats]:
        """The least and greatest current counts whose `p` would be above 5%, by bisection."""
        ends = []
        for inside, outside in (
            (np.ceil(self.low * self.earlier), np.full(len(self.earlier), -1.0)),
            (
                np.floor(self.high * self.earlier),
                np.ceil(4 * self.high * (self.earlier + 10 * self.dispersion) + 9),
            ),
        ):
            while (np.abs(inside - outside) > 1).any():
                middle = np.where(np.abs(inside - outside) > 1, (inside + outside) // 2, inside)
                usual = replace(self, current=middle).p > ALPHA
                inside, outside = np.where(usual, middle, inside), np.where(usual, outside, middle)
            ends.append(inside)
        return ends[0], ends[1]


def verdicts(p: Floats, direction: Floats, tested: Any = slice(None)) -> tuple[Floats, NDArray[np.str_]]:
    """The p-values adjusted for the number that are `tested`, and the verdict on each row."""
    q = np.ones(len(p))
    q[tested] = q_values(p[tested])
    return q, np.where(q > ALPHA, UNCLEAR, np.where(direction > 0, UP, DOWN))


def seasonal_ratios(
    history: Floats, all_history: Floats, days: Floats, year: int, span: int = 1
) -> tuple[Floats, Floats]:
    """How each row's daily rate moved in other years: into the current period, and into each one of history.

    A period has `span` blocks and a year has `year`. `all_history` is the history of the whole source, and `days`
    the blocks' lengths.
    """
    # Each is a period with the one before it, by its latest block, and -1 is the current.
    pairs = np.arange(-1, max(history.shape[1] - 2 * span + 1, 0))
    apart = pairs[1:, np.newaxis] - pairs
    other_years = (apart % year == 0) & (apart != 0)

    def sums(counts: Floats) -> tuple[Floats, Floats]:
        rates = counts * (np.nanmax(days, initial=1) / days)
        runs = [rates[:, first : first + len(apart)] for first in range(2 * span)]
        later, earlier = np.sum(runs[:span], axis=0), np.sum(runs[span:], axis=0)
        known = ~np.isnan(later + earlier)
        return np.where(known, later, 0) @ other_years, np.where(known, earlier, 0) @ other_years

    after, before = sums(all_history)
    # A village's season is mostly noise.
    overall = (after + _SEASON_PRIOR / 10) / (before + _SEASON_PRIOR / 10)
    after, before = sums(history)
    ratios = (after + _SEASON_PRIOR * overall) / (before + _SEASON_PRIOR)
    return ratios[:, 0], ratios[:, 1:]


def _within_periods(counts: Blocks, exposure: Blocks) -> tuple[Floats, int]:
    """Pearson's chi-square of the blocks around their own period's rate, and its degrees of freedom."""
    parts = (counts.current, exposure.current), (counts.earlier, exposure.earlier)
    overall = _ratio(*(sum(part[side].sum(axis=1, keepdims=True) for part in parts) for side in (0, 1)))
    squares = np.zeros(len(counts.current))
    for count, size in parts:
        rate = _ratio(count.sum(axis=1, keepdims=True), size.sum(axis=1, keepdims=True))
        squares += _ratio((count - rate * size) ** 2, overall * size).sum(axis=1)
    return squares, counts.current.shape[1] + counts.earlier.shape[1] - 2


def _between_pairs(counts: Blocks, exposure: Blocks) -> tuple[Floats, int]:
    """The same for each pair of blocks around the overall change, in which the season cancels."""
    sizes = _ratio(exposure.current, exposure.earlier)
    change = _ratio(counts.current.sum(axis=1) + 0.5, (sizes * counts.earlier).sum(axis=1) + 0.5)
    return _pearson(counts.current, counts.earlier, sizes * change[:, np.newaxis])[0], sizes.shape[1] - 1


def _pearson(later: Floats, earlier: Floats, ratio: Floats) -> tuple[Floats, Floats]:
    """The chi-square of pairs of counts that should stand in this `ratio`, and how many pairs tell anything."""
    variance = ratio * (later + earlier)
    squares = _ratio((later - ratio * earlier) ** 2, variance)
    return squares.sum(axis=1), (variance > 0).sum(axis=1, dtype=float)


def _ratio(above: Any, below: Any) -> Floats:
    """The quotient, or 0 where the divisor is 0 or unknown."""
    above, below = np.broadcast_arrays(above, below)
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
