"""When incidents happen. One that has a from and a to time is shared among the hours that it may have been in.

This is Ratcliffe's aoristic weighting, in wall-clock time. The from times alone would show when people leave
home, not when they are burgled.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betainc

from fastcrime._engine.arrays import Floats, Mask
from fastcrime.errors import Note
from fastcrime.io import Incidents
from fastcrime.io.incidents import NO_CLOCK
from fastcrime.messages.wording import WEEKDAYS, percent
from fastcrime.selection.filters import MINUTES_A_DAY, Criteria, minutes_of_day
from fastcrime.selection.rows import Selection
from fastcrime.stats.change import ALPHA
from fastcrime.stats.exact import q_values

HOURS_A_WEEK = 7 * 24
PEAK_HOURS = 4  # Half a shift; a convention.
LONG_SPAN_HOURS = 4  # Beyond this, the from time is a poor guide; a convention.
DEFAULT_HOURS = {"midnight": 0, "noon": 12}  # What is written when the time is unknown.
# A stack is suspicious if it is this many times what is expected, and this far beyond chance.
# The ratio is a convention; four standard deviations come by chance once in 30,000 times.
STACK_RATIO, _DEVIATIONS = 1.5, 4
_A_MONDAY, _HOUR = np.datetime64("1970-01-05"), np.timedelta64(1, "h")
_MOST_PEAK_DAYS = 3  # A long weekend.
_Run = tuple[int, int, float]  # Of hours or days: its start, its length and its share of the events.
_NO_RUN = 0, 0, np.nan


@dataclass(frozen=True)
class Peak:
    """The busiest hours and days of a group of incidents, where they stand out by more than chance.

    Attributes
    ----------
    hours, days : str
        As in "22:00 to 02:00" and "Fri to Sun". Empty if there is no clear peak.
    hours_share, days_share : float
        Of the incidents, or NaN.
    """

    hours: str
    hours_share: float
    days: str
    days_share: float


def week_hours(
    incidents: Incidents, weights: Floats, group: NDArray[np.intp] | None = None, size: int = 1
) -> Floats:
    """The `weights` of the rows with a time of day, by group, weekday and hour. Group -1 is left out.

    Examples
    --------
    >>> night = pd.DataFrame({"time": ["2024-03-04 22:30"], "time_end": [pd.Timestamp("2024-03-05 01:30")]})
    >>> week_hours(Incidents.from_table(night), np.ones(1)).ravel()[22:26].round(2).tolist()
    [0.17, 0.33, 0.33, 0.17]
    """
    start, end = _spans(incidents)
    return _rounded(_aoristic_sums(start, end, weights * incidents.timed, group, size))


def week_days(
    incidents: Incidents, weights: Floats, group: NDArray[np.intp] | None = None, size: int = 1
) -> Floats:
    """The same by group and weekday, for every row with a day. One without a time spans its days whole."""
    (start, end), whole = _spans(incidents), ~incidents.timed
    start, end = np.where(whole, start // 24 * 24, start), np.where(whole, end // 24 * 24 + 24, end)
    dated = incidents.dated & (incidents.precision != "month")
    return _rounded(_aoristic_sums(start, end, weights * dated, group, size).sum(axis=2))


def note_on_spans(incidents: Incidents, rows: Mask) -> Note | None:
    """The sentence that says that the times of these rows are aoristic, if any of them has a span."""
    start, end = _spans(incidents)
    if not (hours := (end - start)[rows & incidents.dated]).any():
        return None
    text = (
        "Hours and weekdays are aoristic: an incident with a from and a to time is shared evenly over the time "
        f"between them. {percent((hours > LONG_SPAN_HOURS).mean()).capitalize()} span over {LONG_SPAN_HOURS} hours."
    )
    return Note(text, "aoristic")


def peak_times(selection: Selection, group: NDArray[np.intp], size: int) -> list[Peak]:
    """The peak of each group's events. `group` has a number for each row of the selection, or -1.

    Peaks are tested against even times, at a false-discovery rate of 5% among the groups. The rows that pile up on
    midnight and noon count for less, as their times are mostly unknown.
    """
    rows, incidents = np.flatnonzero(group >= 0), selection.incidents
    events = selection.events.independent[rows].astype(float)
    few = replace(incidents, table=incidents.table.filter(["time", "time_end", "type", NO_CLOCK]).iloc[rows])
    (hours_allowed, days_allowed), group = _exposure(selection, rows), group[rows]
    timed = events * _share_truly_timed(selection, rows)
    hours, days = (
        counts / _daily_dispersion(few, weights, group, size, days_allowed.sum())[:, np.newaxis]
        for counts, weights in (
            (week_hours(few, timed, group, size).sum(axis=1), timed),
            (week_days(few, events, group, size), events),
        )
    )
    peaks = []
    for by_hour, by_day in zip(
        _significant([_busiest(counts, hours_allowed, [PEAK_HOURS]) for counts in hours]),
        _significant(
            [_busiest(counts, days_allowed, list(range(1, _MOST_PEAK_DAYS + 1))) for counts in days]
        ),
        strict=True,
    ):
        start, length, share = by_hour
        when = f"{start:02}:00 to {(start + length) % 24:02}:00" if length else ""
        first, length, days_share = by_day
        ends = dict.fromkeys(WEEKDAYS[day % 7][:3] for day in (first, first + length - 1))
        peaks.append(
            Peak(when, share, (" and " if length == 2 else " to ").join(ends) if length else "", days_share)
        )
    return peaks


def default_times(minutes: NDArray[np.int64], criteria: Criteria) -> dict[str, tuple[int, float]]:
    """How many of these times of day are midnight and noon, and how many the full hours beside them suggest."""
    rows = np.bincount(minutes, minlength=MINUTES_A_DAY)
    full = rows[::60] + rows[1::60]  # Some forces write 00:01, since 00:00 could be either day.
    chosen, found = criteria.at_minutes(np.arange(24) * 60), {}
    for name, hour in DEFAULT_HOURS.items():
        if chosen[hour] and (beside := [full[other] for other in (hour - 1, hour + 1) if chosen[other]]):
            found[name] = int(full[hour]), float(np.mean(beside))
    return found


def is_stacked(rows: Floats, expected: Floats, ratio: Floats | float = STACK_RATIO) -> Mask:
    """Whether so many rows on one stamp are `ratio` times those `expected`, and beyond chance."""
    return (rows - expected > _DEVIATIONS * np.sqrt(expected + 1)) & (rows >= ratio * expected)


def _share_truly_timed(selection: Selection, rows: NDArray[np.intp]) -> Floats:
    """For each of these rows, the share of the chosen rows at its time of day that probably happened then."""
    incidents, share = selection.incidents, np.ones(MINUTES_A_DAY)
    minutes = minutes_of_day(incidents.table["time"])
    for name, (found, expected) in default_times(
        minutes[selection.chosen & incidents.timed], selection.criteria
    ).items():
        if is_stacked(np.array(found), np.array(expected)):
            share[DEFAULT_HOURS[name] * 60 :][:2] = expected / found
    return share[minutes[rows]]


def _exposure(selection: Selection, rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """How much of each hour of the day the filters allow, and how often each weekday comes in the period."""
    criteria, days = selection.criteria, selection.calendar.whole
    hours = criteria.at_minutes(np.arange(MINUTES_A_DAY)).reshape(24, 60).mean(axis=1)
    if selection.period and selection.current[rows].all():
        days = days.intersection(selection.period.days)
    return hours, np.bincount(days.day_of_week[criteria.on_days(days)], minlength=7).astype(float)


def _daily_dispersion(
    incidents: Incidents, events: Floats, group: NDArray[np.intp], size: int, days: float
) -> Floats:
    """Each group's variance over its mean, by day, and at least 1. One bad night is not a weekly pattern."""
    day = pd.factorize(incidents.table["time"].to_numpy().astype("M8[D]"))[0]
    cell, cells = pd.factorize(day * size + group)
    daily, owner = np.bincount(cell, events * (day >= 0), len(cells)), cells % size
    total, squares = (np.bincount(owner, amount, size) for amount in (daily, daily**2))
    return np.maximum(squares / total.clip(1) - total / max(days, 1), 1)


def _busiest(counts: Floats, exposure: Floats, lengths: list[int]) -> tuple[_Run, float]:
    """The run around the clock that stands out most, and its p-value among all the runs."""
    everything, counts = counts.sum(), counts * (exposure > 0)
    if not (total := counts.sum()):
        return _NO_RUN, 1.0
    runs = [(start, length) for length in lengths for start in range(len(counts))]
    inside = np.array([(np.arange(len(counts)) - start) % len(counts) < length for start, length in runs])
    possible = ~(inside & (exposure == 0)).any(axis=1) & (inside @ exposure < exposure.sum())
    if not possible.any():
        return _NO_RUN, 1.0
    held, chance = inside[possible] @ counts, inside[possible] @ exposure / exposure.sum()
    # The binomial tail, for counts that may be fractions; where it underflows, the excess decides.
    p = np.where(held > 0, betainc(held.clip(1e-9), total - held + 1, chance), 1)
    best = np.lexsort([-(held - total * chance) / np.sqrt(chance * (1 - chance)), p.clip(1e-200)])[0]
    start, length = runs[int(np.flatnonzero(possible)[best])]
    return (start, length, float(held[best] / everything)), min(p[best] * possible.sum(), 1.0)


def _significant(tested: list[tuple[_Run, float]]) -> list[_Run]:
    """The runs that pass at a false-discovery rate of 5%. One of ten places often has a peak by chance."""
    q = q_values(np.array([p for _, p in tested]))
    return [run if passed else _NO_RUN for (run, _), passed in zip(tested, q <= ALPHA, strict=True)]


def _spans(incidents: Incidents) -> tuple[Floats, Floats]:
    """Each row's from and to time, in hours since a Monday's midnight. Without an end, they are equal."""
    table = incidents.table
    start = (table["time"].to_numpy() - _A_MONDAY) / _HOUR
    if "time_end" not in table or table["time_end"].dtype.kind != "M":
        return start, start
    return start, np.fmax(start, (table["time_end"].to_numpy() - _A_MONDAY) / _HOUR)


def _aoristic_sums(
    start: Floats, end: Floats, weights: Floats, group: NDArray[np.intp] | None, size: int
) -> Floats:
    """Spread each weight evenly over its span, and sum by group, weekday and hour."""
    group = np.zeros(len(start), np.intp) if group is None else group
    rows = np.flatnonzero((weights > 0) & (group >= 0))
    group, weights, length = group[rows], weights[rows], end[rows] - start[rows]
    start, span = start[rows] % HOURS_A_WEEK, length > 0
    slot = group * HOURS_A_WEEK + start.astype(np.intp)
    sums = np.bincount(slot, weights * ~span, size * HOURS_A_WEEK).reshape(size, -1).astype(float)

    group, start, rate = group[span], start[span], weights[span] / length[span]
    weeks, rest = np.divmod(length[span], HOURS_A_WEEK)
    sums += np.bincount(group, rate * weeks, size)[:, np.newaxis]
    # The rest of a span raises the hourly rate where it starts, and lowers it where it ends, within two weeks.
    width = 2 * HOURS_A_WEEK + 2
    steps = np.zeros(size * width)
    for moment, change in ((start, rate), (start + rest, -rate)):
        hour, part = np.divmod(moment, 1)
        slot = group * width + hour.astype(np.intp)
        steps += np.bincount(slot, change * (1 - part), len(steps)) + np.bincount(
            slot + 1, change * part, len(steps)
        )
    sums += steps.reshape(size, width).cumsum(axis=1)[:, :-2].reshape(size, 2, -1).sum(axis=1)
    return sums.reshape(size, 7, 24)


def _rounded(sums: Floats) -> Floats:
    """Without the rounding errors of the running sum, so that an empty hour has exactly none."""
    return sums.round(9).clip(0) + 0.0
