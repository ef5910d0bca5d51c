"""Counts by week, or by month where the source gives no days, each with the band that it usually lies in."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from fastcrime.selection import Selection
from fastcrime.selection.calendar import day_numbers
from fastcrime.stats.change import ALPHA

# The counts before it from which one is expected. Eight weeks is Wheeler's (2016) convention.
WEEKS_BEFORE, MONTHS_BEFORE = 8, 3
_MONTHS_SHOWN, _YEARS_JUDGED = 24, 4
_LEAST_ERRORS = 3  # With fewer, Student's t makes a band too wide to tell anything.


class Trends:
    """Sums by week, back from the last whole day. A week that lacks a day has none."""

    def __init__(self, selection: Selection) -> None:
        calendar, self.by_month = selection.calendar, selection.incidents.precision == "month"
        last = calendar.whole[-1]
        days = pd.date_range(max(calendar.recorded[0], last - pd.DateOffset(years=_YEARS_JUDGED)), last)
        if self.by_month:
            block, self.index = pd.factorize(days.to_period("M").rename("month"))
            lengths = self.index.days_in_month
        else:
            ends = days + pd.to_timedelta((last - days).days % 7, "D")
            (block, self.index), lengths = pd.factorize(ends), 7
        known = days.isin(calendar.recorded.difference(calendar.whole.difference(calendar.complete)))
        chosen_days = np.bincount(block, selection.criteria.on_days(days))
        self.days = np.where(np.bincount(block, known) == lengths, chosen_days, np.nan)
        self.block = np.append(block, -1)[day_numbers(selection.incidents.table["time"], days)]

    def of(self, amounts: NDArray[np.int64], rows: NDArray[np.bool_], years: int) -> pd.DataFrame:
        """The `offences` of these rows, and their `usual_low` and `usual_high`, by the week's last day or by month."""
        totals = np.bincount(self.block[rows] + 1, amounts[rows], len(self.index) + 1)[1:]
        counts = np.where(np.isnan(self.days), np.nan, totals)
        low, high = usual_band(counts, self.days, MONTHS_BEFORE if self.by_month else WEEKS_BEFORE)
        table = pd.DataFrame({"offences": counts, "usual_low": low, "usual_high": high}, self.index)
        table = table.loc[table["offences"].first_valid_index() :]
        return table.tail(_MONTHS_SHOWN if self.by_month else 52 * years)


def usual_band(counts: NDArray[np.float64], days: NDArray[np.float64], before: int) -> NDArray[np.float64]:
    """The ends of the range that holds a count 19 times in 20, around the mean of so many counts `before` it.

    Its width comes from how far earlier counts strayed from theirs. On the scale of square roots, a Poisson
    count has a variance of a quarter whatever its size.

    Examples
    --------
    >>> usual_band(np.full(50, 100.0), np.full(50, 7.0), 8)[:, -1].tolist()
    [80.0, 122.0]
    """
    expected = pd.Series(counts / days).rolling(before, (before + 1) // 2).mean().shift().to_numpy() * days
    centre = np.sqrt(expected + 3 / 8)
    earlier = pd.Series((np.sqrt(counts + 3 / 8) - centre) ** 2).shift().expanding(_LEAST_ERRORS)
    variance = np.maximum(earlier.mean().to_numpy(), (1 + 1 / before) / 4)
    reach = stdtrit(earlier.count().to_numpy(), 1 - ALPHA / 2) * np.sqrt(variance)
    low, high = (np.maximum(centre + side * reach, 0) ** 2 - 3 / 8 for side in (-1, 1))
    return np.array([np.ceil(low) + 0, np.floor(high)])  # Adding 0 turns -0 into 0.
