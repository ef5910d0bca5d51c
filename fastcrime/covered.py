"""The days for which the files have data. Any other day is unknown, not free of crime."""

import pandas as pd

from fastcrime.io import Incidents

# A run of days without a row is a gap in the files if it is this long, and would usually hold so many rows.
_GAP_DAYS, _GAP_ROWS = 7, 20


def covered_days(incidents: Incidents) -> pd.DatetimeIndex:
    """The days of the covered months, from the first day to the last, without the gaps in them.

    It takes incidents of every type to find a gap: one type, such as gambling, may just be out of season.

    Examples
    --------
    >>> time = pd.date_range("2024-03-01", "2024-03-31").delete(range(9, 25)).repeat(5)
    >>> len(covered_days(Incidents.from_table(pd.DataFrame({"time": time}))))
    15
    """
    if incidents.first_day is None:
        return pd.DatetimeIndex([], dtype="datetime64[us]")
    days = pd.date_range(incidents.first_day, incidents.last_day, unit="us")
    days = days[days.to_period("M").isin(incidents.covered_months())]
    if incidents.precision == "month" or _is_a_choice_of_types(incidents.table):
        return days
    rows = rows_on(days, incidents)
    length = (rows == 0).groupby((rows > 0).cumsum()).transform("sum")
    return days[(rows > 0) | (length < _GAP_DAYS) | (length * rows.mean() < _GAP_ROWS)]


def rows_on(days: pd.DatetimeIndex, incidents: Incidents) -> pd.Series:
    """The number of rows on each of these days."""
    return incidents.table["time"].dt.normalize().value_counts().reindex(days, fill_value=0)


def _is_a_choice_of_types(table: pd.DataFrame) -> bool:
    """A subset keeps the source's categories, so most of them then have no row."""
    return "type" in table and 0 < 2 * table["type"].nunique() <= len(table["type"].cat.categories)
