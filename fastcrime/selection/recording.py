"""Where a series of daily counts falls so far that rows, not crimes, must be lacking."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import xlogy

from fastcrime._engine.arrays import Floats, Mask

WEEK = 7  # It holds every weekday, so no weekly rhythm can explain an empty one, or a longer run of low days.
SURE_ROWS = 20  # Where 20 rows are expected, chance gives none once in 500 million times.
# A month has lost rows if it has under a third of its neighbours' rate. Chance does that to 60 rows less
# than once in 100 million times. The lowest real month of Chicago, Vancouver and Northern Ireland has 72%.
_THIN_SHARE, _THIN_ROWS = 1 / 3, 60
_STRAY_SHARE = 0.05  # As for the months of a source's coverage.
_SURE = 4.5  # A log-likelihood ratio of 4.5 is three standard deviations.
_QUARTER, _YEAR = 91, 364


def gaps(rows: pd.Series) -> Mask:
    """Empty days that should have had rows."""
    empty = rows == 0
    length = empty.groupby((~empty).cumsum()).transform("sum")
    long = (length >= WEEK) & (length * rows.mean() >= SURE_ROWS)
    usual = rows.groupby(rows.index.day_of_week * (len(rows) >= 3 * WEEK)).transform("median")
    return (empty & (long | (usual >= SURE_ROWS))).to_numpy()


def thin_months(rows: pd.Series) -> Mask:
    """The days of months that only a few rows reach, such as late reports."""
    month = rows.index.to_period("M")
    months = rows.groupby(month).agg(["mean", "size"])
    # A little above the median of seven months, so that three thin ones in a row do not set the standard.
    usual = months["mean"].rolling(7, center=True, min_periods=1).quantile(0.65, interpolation="higher")
    thin = (months["mean"] < _THIN_SHARE * usual) & (usual * months["size"] >= _THIN_ROWS)
    return thin.reindex(month).to_numpy()


def stray_days(rows: Floats, cuts: Mask) -> int:
    """How many of the last days hold only strays, such as mistyped years. They start on one of the `cuts`."""
    months = np.convolve(_capped(rows), np.ones(4 * WEEK) / (4 * WEEK), "valid")
    if len(rows) <= 8 * WEEK or not months.any():
        return 0
    usual = np.quantile(months, 0.5, weights=months, method="inverted_cdf")
    observed, expected = _sums_from(rows), usual * _days_left(rows)
    # The log-likelihood ratio of the rate of strays to the usual one.
    ratio = observed * np.log(_STRAY_SHARE) + (1 - _STRAY_SHARE) * expected
    allowed = (
        cuts
        & (_days_left(rows) > 4 * WEEK)
        & (expected >= SURE_ROWS)
        & (observed < _STRAY_SHARE * np.minimum(expected, rows.sum()) + 1)
    )
    return _tail_from(
        np.where(allowed & _still_low(rows, np.full(len(rows), usual), np.ones(len(rows))), ratio, 0)
    )


def unfinished_days(rows: Floats, cuts: Mask, *, may_fade: bool) -> int:
    """How many of the last days are still filling: up to a week under a half, or any number under a third."""
    short = _days_left(rows) <= WEEK
    mostly_before = (np.arange(len(rows)) >= 4 * WEEK) & (2 * _sums_from(rows) < rows.sum())
    days = _low_tail(rows, cuts & ~short & mostly_before, _THIN_SHARE) if may_fade else 0
    if days <= 2 * WEEK:
        return max(days, _low_tail(rows, cuts & short, 0.5, span=2 * WEEK))
    is_one_month = cuts[-days:].sum() == 1  # Where only months are known, that is an export made early in it.
    return days if is_one_month else days + _fading_days(rows, cuts, len(rows) - days)


def _fading_days(rows: Floats, cuts: Mask, step: int) -> int:
    """How long before the likeliest `step` down a straight decline began. That step lies well down it."""
    first = max(step - min(3 * (len(rows) - step), _YEAR), 4 * WEEK)
    seen = _capped(rows)[max(first - _QUARTER, 0) : step]
    lengths = np.flatnonzero(cuts[first : step + 1][::-1])[:, np.newaxis]
    # Each start has the level of all the days before it. One quarter's level may be a high season's.
    usual = seen.cumsum()[-1 - lengths] / (len(seen) - lengths) + 1e-9
    at_step = np.clip(rows[step - WEEK : step + WEEK].mean() / usual, _STRAY_SHARE, 1)
    expected = usual * (at_step + (1 - at_step) * np.minimum(_days_left(seen) / (lengths + 1e-9), 1))
    return int(lengths[(xlogy(seen, expected) - expected).sum(axis=1).argmax(), 0])


def not_geocoded(located: pd.Series, rows: pd.Series) -> Mask:
    """The days and months on which under half the usual share has a place, and last days under two thirds."""
    shares = located.rolling(4 * WEEK, 1).sum() / rows.rolling(4 * WEEK, 1).sum()
    expected, month = rows * shares[shares > 0].quantile(0.75), rows.index.to_period("M")
    lost = (located < expected / 2) & (expected >= SURE_ROWS / 2)
    by_month = located.groupby(month).transform("sum"), expected.groupby(month).transform("sum")
    lost |= (by_month[0] < by_month[1] / 2) & (by_month[1] >= SURE_ROWS)
    observed, usual = _sums_from(located.to_numpy(float)), _sums_from(expected.to_numpy(float))
    low = observed < 2 / 3 * usual
    # Days that are back to normal after a gap are no tail, and a month's rows are all on its first day.
    recovered = _sums_from((~low & (usual >= SURE_ROWS)).astype(float)) > 0
    allowed = low & ~recovered & (rows > 0).to_numpy()
    tail = _tail_from(np.where(allowed, _log_ratio(observed, usual) + usual - observed, 0))
    return lost.to_numpy() | (_days_left(observed) <= tail)


def _low_tail(rows: Floats, cuts: Mask, share: float, span: int = _QUARTER) -> int:
    """The length of the likeliest tail whose rate is under `share` of that of the `span` days before it, or 0.

    The rate of the same days a year earlier stands in if it is lower, so that a season is no loss.
    """
    start, n = np.arange(len(rows)), len(rows)
    if n <= WEEK or not cuts.any() or not rows.any():
        return 0
    weekday = np.ones(n)
    if n >= 3 * WEEK and np.median(rows) >= SURE_ROWS / 4:
        weekday = np.resize([np.median(rows[day::WEEK]) for day in range(WEEK)], n) + 0.5
    before, days = np.append(0, _capped(rows).cumsum()), np.append(0, weekday.cumsum())

    def rate(first: NDArray[np.intp], stop: NDArray[np.intp]) -> Floats:
        first, stop = first.clip(0), stop.clip(0)
        return np.where(
            stop - first >= WEEK,
            (before[stop] - before[first]) / (days[stop] - days[first]).clip(1e-9),
            np.nan,
        )

    usual = np.minimum(rate(start - span, start), rate(start - _QUARTER, start))
    year_before = rate(start - _YEAR, np.minimum(np.maximum(n, start + 4 * WEEK) - _YEAR, start))
    usual = np.fmin(usual, np.where(year_before > _STRAY_SHARE * usual, year_before, np.nan))
    observed, length, earlier = (
        _sums_from(rows),
        _sums_from(weekday),
        days[start] - days[(start - span).clip(0)],
    )
    both = (observed + usual * earlier) / (length + earlier)  # The one rate, if nothing has changed.
    ratio = _log_ratio(observed, both * length) + _log_ratio(usual * earlier, both * earlier)
    low = cuts & (observed < share * usual * length) & _still_low(rows, usual, weekday)
    # Days vary more than Poisson counts. The square of a normal difference has a median of 0.455 variances.
    # In a file of two weeks, the loss itself is in every difference over a week, but in few over a day.
    squares = ((rows[lag:] - rows[:-lag]) ** 2 / (rows[lag:] + rows[:-lag] + 1e-9) for lag in (1, WEEK))
    dispersion = min(map(np.median, squares)) / 0.455
    return _tail_from(np.where(low, ratio / max(dispersion, 1), 0))


def _still_low(rows: Floats, usual: Floats, weekday: Floats) -> Mask:
    """Whether the very last days are under half of each `usual` rate. If not, they only follow a gap."""
    enough = np.ceil(SURE_ROWS / 2 / np.fmax(usual * weekday.mean(), 1e-3)).clip(3, 4 * WEEK).astype(np.intp)
    last = np.maximum(np.arange(len(rows)), len(rows) - enough)
    # The last day has a row regardless.
    return _sums_from(rows)[last] - 1 < usual / 2 * _sums_from(weekday)[last]


def _capped(rows: Floats) -> Floats:
    """Without stacks of rows on one default date, which must not set the standard."""
    return np.minimum(rows, 3 * np.median(rows[rows > 0]) + SURE_ROWS) if rows.any() else rows


def _log_ratio(observed: Floats, expected: Floats) -> Floats:
    return xlogy(observed, observed / np.fmax(expected, 1e-9))


def _tail_from(ratios: Floats) -> int:
    """How many days follow the cut with the greatest of these log-likelihood ratios, if that is sure."""
    return len(ratios) - int(ratios.argmax()) if ratios.max(initial=0) >= _SURE else 0


def _sums_from(values: Floats) -> Floats:
    return values[::-1].cumsum()[::-1]


def _days_left(days: Floats | Mask) -> NDArray[np.intp]:
    return np.arange(len(days), 0, -1)
