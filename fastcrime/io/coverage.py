"""The days that a source covers, which tells a quiet month from a missing one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

# Late reports and mistyped years scatter a few rows over months that a download does not cover; a convention.
_LEAST_SHARE = 0.05
# From so many rows a day, a first or last day with under a fifth of them is not chance (Poisson p < 1e-6).
_BUSY_DAY = 25
# A gap that should hold fewer rows than this is empty by chance more than once in 55 times: exp(-4).
_CHANCE_ROWS = 4
_MONTHS_FOR_A_RATE = 6  # a convention


@dataclass(frozen=True)
class Coverage:
    """The months for which a source has data, and its first and last day, both included."""

    months: tuple[pd.Period, ...] = ()
    first_day: pd.Timestamp | None = None
    last_day: pd.Timestamp | None = None

    @classmethod
    def of(cls, time: pd.Series, *, whole_months: bool) -> "Coverage":
        """Find the coverage of these times, none missing; `whole_months` says that each stands for its month."""
        if time.empty:
            return cls()
        days = time.to_numpy("datetime64[us]").view(np.int64) // (86_400 * 10**6)
        days -= (earliest := int(days.min()))
        start, per_day = np.datetime64(earliest, "D"), np.bincount(days)
        seen = np.flatnonzero(per_day)
        daily = pd.DataFrame({"day": start + seen.astype("m8[D]"), "rows": per_day[seen]})
        monthly = daily.groupby(daily["day"].dt.to_period("M")).agg(
            rows=("rows", "sum"), first=("day", "min"), last=("day", "max")
        )
        monthly = monthly[_covered(monthly, whole_months)]
        months = _with_quiet_months(monthly["rows"])
        if whole_months:
            return cls(months, months[0].start_time, months[-1].end_time.normalize())
        daily = daily[daily["day"].between(monthly["first"].iloc[0], monthly["last"].iloc[-1])]
        usual = _weighted_median(daily["rows"].to_numpy())
        full = daily.loc[daily["rows"] >= (usual / 5 if usual >= _BUSY_DAY else 0), "day"]
        return cls(months, full.iloc[0], full.iloc[-1]).within(None, None)

    def within(self, first_day: pd.Timestamp | None, last_day: pd.Timestamp | None) -> "Coverage":
        """The part from `first_day` to `last_day`."""
        if self.first_day is None or self.last_day is None:
            return self
        first = self.first_day if first_day is None else max(self.first_day, first_day)
        last = self.last_day if last_day is None else min(self.last_day, last_day)
        months = tuple(m for m in self.months if m.end_time >= first and m.start_time <= last)
        if not months or first > last:
            return Coverage()
        return Coverage(months, max(first, months[0].start_time), min(last, months[-1].end_time.normalize()))


def _with_quiet_months(rows: pd.Series) -> tuple[pd.Period, ...]:
    """The months with rows, and the gaps between them that chance explains, as among a town's homicides."""
    if len(rows) < _MONTHS_FOR_A_RATE:
        return tuple(rows.index)
    # A month that is known to have a row holds about one more than the rate.
    rate, months = max(rows.mean() - 1, 0.5), [rows.index[0]]
    for month in rows.index[1:]:
        gap = pd.period_range(months[-1], month)[1:-1]
        months += [*(gap if len(gap) * rate < _CHANCE_ROWS else ()), month]
    return tuple(months)


def _weighted_median(rows: np.ndarray) -> float:
    """The row-weighted median of the periods' sizes, which near-empty periods do not lower."""
    # Without the largest, so that many rows on one default date does not set the standard.
    capped = np.minimum(rows, np.sort(rows)[-2]) if len(rows) > 24 else rows
    return float(np.quantile(capped, 0.5, weights=capped, method="inverted_cdf"))


def _covered(monthly: pd.DataFrame, whole_months: bool) -> np.ndarray:
    rows = monthly["rows"].to_numpy()
    needed = _LEAST_SHARE * _weighted_median(rows)
    full = rows >= needed
    if whole_months:
        return full
    # A download may start or stop within a month: judge its neighbours by the days that they span.
    first, last = np.flatnonzero(full)[[0, -1]]
    months = monthly.index
    if first > 0 and months[first - 1] == months[first] - 1:
        days = (months[first].start_time - monthly["first"].iloc[first - 1]).days
        full[first - 1] = rows[first - 1] >= needed * days / 30
    if last + 1 < len(rows) and months[last + 1] == months[last] + 1:
        full[last + 1] = rows[last + 1] >= needed * monthly["last"].iloc[last + 1].day / 30
    return full
