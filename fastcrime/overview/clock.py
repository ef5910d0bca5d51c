"""The weekly rhythm, and the times that people write when they do not know the time."""

import numpy as np
import pandas as pd

from fastcrime.io import Incidents

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MINUTES_A_DAY = 24 * 60
# A stack is suspicious if it is this many times what is expected, and this far beyond chance.
# The ratios are conventions; four standard deviations come by chance once in 30,000 times.
_CLOCK_RATIO, _CALENDAR_RATIO, _DEVIATIONS = 1.5, 1.15, 4


def by_weekday(days: pd.Series) -> pd.Series:
    """Mean offences a day on each weekday. A month with five Fridays does not favour Friday."""
    means = days.groupby(days.index.day_of_week).mean().reindex(range(7))
    return means.set_axis(pd.Index(WEEKDAYS, name="weekday"))


def by_hour(incidents: Incidents, days: pd.Series) -> pd.DataFrame | None:
    """Mean offences in each hour of each weekday, from the rows with a real time of day."""
    known = days.dropna().index
    time = incidents.table["time"]
    rows = incidents.timed & time.dt.normalize().isin(known).to_numpy()
    if not rows.any():
        return None
    slot = time[rows].dt.day_of_week * 24 + time[rows].dt.hour
    totals = np.bincount(slot, incidents.weights[rows], 7 * 24).reshape(7, 24)
    occurrences = pd.Series(known.day_of_week).value_counts().reindex(range(7)).to_numpy(np.float64)
    means = totals / occurrences[:, np.newaxis]
    return pd.DataFrame(means, pd.Index(WEEKDAYS, name="weekday"), pd.RangeIndex(24, name="hour"))


def time_stacks(incidents: Incidents, days: pd.Series | None) -> pd.DataFrame:
    """The `rows` on each round time and date, the rows `expected` there, and whether that is `suspicious`.

    Midnight and noon are set against the full hours on either side, so rounding alone does not flag them.
    """
    time, found = incidents.table["time"], {}
    if (timed := incidents.timed).any():
        minutes = np.bincount(time[timed].dt.hour * 60 + time[timed].dt.minute, minlength=_MINUTES_A_DAY)
        hours = minutes[::60] + minutes[1::60]  # Some forces write 00:01, since 00:00 could be either day.
        found["midnight"] = hours[0], (hours[23] + hours[1]) / 2, timed.sum(), _CLOCK_RATIO
        found["noon"] = hours[12], (hours[11] + hours[13]) / 2, timed.sum(), _CLOCK_RATIO
        found["on the hour"] = minutes[::60].sum(), timed.sum() / 60, timed.sum(), _CLOCK_RATIO
    if days is not None:
        rows = time.dt.normalize().value_counts().reindex(days.dropna().index, fill_value=0)
        first, january = rows.index.day == 1, rows.index.month == 1
        for name, stack, others, ratio in (
            ("first of the month", first, ~first, _CALENDAR_RATIO),
            ("1 January", first & january, ~first & january, _CLOCK_RATIO),
        ):
            if stack.any() and others.sum() >= 7 and rows.any():
                found[name] = rows[stack].sum(), rows[others].mean() * stack.sum(), rows.sum(), ratio

    stacks = pd.DataFrame(list(found.values()), list(found), ["rows", "expected", "of", "ratio"], dtype=float)
    excess = stacks["rows"] - stacks["expected"]
    beyond_chance = excess > _DEVIATIONS * np.sqrt(stacks["expected"] + 1)
    return pd.DataFrame(
        {
            "rows": stacks["rows"].astype(np.int64),
            "share": stacks["rows"] / stacks["of"],
            "expected": stacks["expected"],
            "suspicious": beyond_chance & (stacks["rows"] >= stacks["ratio"] * stacks["expected"]),
        }
    ).rename_axis("stamp")
