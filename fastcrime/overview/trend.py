"""Counts by month, and the latest change that can be stated fairly.

Every row with a date counts, located or not. A month that the files lack is unknown, and one that
they hold in part is kept out of comparisons: either would otherwise look like a fall in crime.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastcrime.covered import covered_days
from fastcrime.io import Incidents
from fastcrime.significance import clumping, poisson_test, q_values

# The days before the first row, or after the last, are quiet and not absent if they are few, and would
# usually hold fewer rows than this.
_EXPECTED_AT_END, _MOST_QUIET_DAYS = 3, 7
_THIN_SHARE, _THIN_EXPECTED = 1 / 3, 60


@dataclass(frozen=True)
class Change:
    """The latest whole months against the same months a year before, or else against the month before.

    Attributes
    ----------
    recent_months, earlier_months : tuple of pandas.Period
    recent, earlier : int
        Offences in each.
    relative : float
        0.2 for a rise of 20%. NaN if there were none before.
    relative_per_day : float
        The same, allowing for the lengths of the two periods.
    clear : bool
        Whether the daily rates differ by more than chance (Poisson test, p < 0.05), allowing for
        incidents with several offences.
    by_type : pandas.DataFrame
        `earlier`, `recent`, `relative` and `clear` for each type, with false discoveries held to 5%.
    """

    recent_months: tuple[pd.Period, ...]
    earlier_months: tuple[pd.Period, ...]
    recent: int
    earlier: int
    relative: float
    relative_per_day: float
    clear: bool
    by_type: pd.DataFrame

    @property
    def year_on_year(self) -> bool:
        """Whether the two periods share their season."""
        return self.recent_months[0] - 12 == self.earlier_months[0]


@dataclass(frozen=True)
class Trend:
    """Offences over time.

    Attributes
    ----------
    months : pandas.DataFrame
        For each month from the first covered to the last: `status` ("whole", "part" or "missing"),
        `offences` (NaN if missing), `rows`, and the rows `without_place` and `without_hour`.
    by_type : pandas.DataFrame
        Offences by month and type; NaN in missing months.
    days : pandas.Series or None
        Offences on each day, NaN on days that the files lack. None where dates are only months.
    change : Change or None
        None without two comparable whole months.
    rows_outside : int
        Dated rows in months that the files do not cover, such as late reports and mistyped years.
    """

    months: pd.DataFrame
    by_type: pd.DataFrame
    days: pd.Series | None
    change: Change | None
    rows_outside: int

    def months_that_are(self, status: str) -> list[pd.Period]:
        """The months with this status."""
        return self.months.index[self.months["status"] == status].tolist()


def find_trend(incidents: Incidents) -> Trend | None:
    """The trend, or None if the incidents have no dates."""
    covered = incidents.covered_months()
    if covered.empty:
        return None
    span = pd.period_range(covered[0], covered[-1], name="month")
    rows = pd.DataFrame(
        {
            "month": incidents.table["time"].dt.to_period("M"),
            "offences": incidents.weights,
            "rows": 1,
            "without_place": ~incidents.located,
            "without_hour": ~incidents.timed,
        }
    )
    months = rows.groupby("month").sum().reindex(span, fill_value=0)
    missing = ~span.isin(covered)
    days = None if incidents.precision == "month" else _days(incidents, span)
    part = _thin(months["rows"].where(~missing))
    if days is not None:
        part |= days.isna().groupby(days.index.to_period("M")).any().to_numpy()
    months.insert(0, "status", np.select([missing, part], ["missing", "part"], "whole"))
    months["offences"] = months["offences"].where(~missing)

    by_type = pd.DataFrame(index=span)
    if "type" in incidents.table:
        counts = rows.groupby(["month", incidents.table["type"]], observed=True)["offences"].sum()
        by_type = counts.unstack(fill_value=0).reindex(span, fill_value=0).astype(np.float64)
        by_type.loc[missing] = np.nan
    outside = int(incidents.dated.sum() - months["rows"][~missing].sum())
    excess = clumping(incidents.table.get(incidents.quality.incident_column), incidents.weights)
    return Trend(months, by_type, days, _change(months, by_type, excess), outside)


def _days(incidents: Incidents, span: pd.PeriodIndex) -> pd.Series:
    """Offences on each day of these months, and NaN where the files have a hole."""
    calendar = pd.date_range(span[0].start_time, span[-1].end_time, unit="us", name="day")
    day = incidents.table["time"].dt.normalize()
    counts = pd.Series(incidents.weights).groupby(day).agg(["sum", "size"]).reindex(calendar, fill_value=0)
    known = calendar.isin(covered_days(incidents))
    rows_a_day = counts["size"][known].mean()
    for end in (calendar < incidents.first_day, calendar > incidents.last_day):
        if end.sum() * rows_a_day < _EXPECTED_AT_END and end.sum() <= _MOST_QUIET_DAYS:
            known |= end
    return counts["sum"].where(known).astype(np.float64).rename("offences")


def _thin(rows: pd.Series) -> np.ndarray:
    """Months with far fewer rows than those around them, as when only late reports reach a month."""
    usual = rows.rolling(7, center=True, min_periods=1).quantile(0.65, interpolation="higher")
    return ((rows < _THIN_SHARE * usual) & (usual >= _THIN_EXPECTED)).to_numpy(copy=True)


def _change(months: pd.DataFrame, by_type: pd.DataFrame, excess: float) -> Change | None:
    whole = months.index[months["status"] == "whole"]
    if len(whole) < 2:
        return None
    recent = whole[(whole > whole[-1] - 12) & (whole - 12).isin(whole)]
    recent, earlier = (recent, recent - 12) if whole[-1] in recent else (whole[-1:], whole[-2:-1])
    days = np.array([np.sum(earlier.days_in_month), np.sum(recent.days_in_month)])

    before, after = (int(months["offences"][period].sum()) for period in (earlier, recent))
    types = pd.DataFrame({"earlier": by_type.loc[earlier].sum(), "recent": by_type.loc[recent].sum()})
    types = types[types.any(axis=1)].astype(np.int64).sort_values("recent", ascending=False, kind="stable")
    types["relative"] = types["recent"] / types["earlier"].where(types["earlier"] > 0) - 1
    types["clear"] = _differ(types[["earlier", "recent"]].to_numpy() / excess, days)
    ratio = after / before if before else np.nan
    clear = bool(_differ(np.array([[before, after]]) / excess, days)[0])
    per_day = float(ratio * days[0] / days[1] - 1)
    return Change(tuple(recent), tuple(earlier), after, before, ratio - 1, per_day, clear, types)


def _differ(pairs: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Which pairs of counts, earlier and recent, differ in their daily rate."""
    earlier, recent = pairs.round().T
    return q_values(poisson_test(recent, earlier, days[1] / days[0])) < 0.05
