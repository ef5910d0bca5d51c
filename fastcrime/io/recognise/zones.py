"""From times in UTC, or with an offset, to the wall clock of the place."""

from functools import partial
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from fastcrime.errors import InputError
from fastcrime.io.recognise.columns import listed
from fastcrime.io.recognise.coordinates import Coordinates, zone_at
from fastcrime.io.recognise.dates import NO_OFFSET
from fastcrime.io.recognise.time_columns import DateColumn
from fastcrime.io.values import name_key

_unknown_zone = partial(InputError, code="unknown_time_zone")


def check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise _unknown_zone(
            f"`time_zone` {name} is not known. Give a name such as America/Chicago."
        ) from None


def to_local(
    part: DateColumn, time: np.ndarray, clock: np.ndarray | None, places: Coordinates, zone: str | None
) -> tuple[np.ndarray, str | None]:
    """The times as they were on the spot, and the zone that they were converted to, if any."""
    dates, name, note = part.dates, part.where.date[0], part.columns.note
    offsets = dates.offset_minutes
    if name_key(name).endswith(("utc", "gmt")):
        offsets = np.where(offsets == NO_OFFSET, 0, offsets)
    rows = (offsets != NO_OFFSET) & ~np.isnat(time)
    if not rows.any():
        return time, None
    if np.mean(dates.second[rows] == 0) > 0.99:
        note(
            f"{name!r} holds bare dates, written as midnight; they were not moved to another zone.",
            "bare_dates",
        )
        return time, None
    agreeing = 0 if clock is None else np.mean(clock[rows] // 3600 == dates.second[rows] // 3600)
    if zone is None and agreeing > 0.95:
        note(f"{name!r} agrees with {listed(part.where.clock)}, so it is taken as local time.", "local_time")
        return time, None
    given, zone = zone, zone or zone_at(places.longitude, places.latitude)
    if zone is None and offsets[rows].any():
        return time, None
    if zone is None:
        raise _unknown_zone(
            f"{part.cite(rows)} is in UTC, and there are no coordinates to find the local zone from. "
            "Give it with `time_zone`, such as America/Chicago."
        )
    instants = pd.DatetimeIndex(time[rows] - offsets[rows].astype("timedelta64[m]"), tz="UTC")
    local = instants.tz_convert(zone).tz_localize(None).to_numpy()
    if given is None and not offsets[rows].any() and _looks_local(time[rows], local):
        # Only a large file can show this, so acting on it would read a part of a file otherwise than the whole.
        raise _unknown_zone(
            f"{part.source}: {name!r} is marked as UTC, but looks like local time: its quiet hours are before "
            "dawn as written, and in the evening once converted. To keep the times as written, pass "
            "`time_zone='UTC'`, for this publisher's other files too; to convert them, "
            f"`time_zone={zone!r}`."
        )
    time[rows] = local
    if zone != "UTC":
        note(f"Times in {name!r} were converted to local time in {zone}.", "time_zone")
    return time, zone


def _looks_local(written: np.ndarray, converted: np.ndarray) -> bool:
    """Whether the daily minimum before dawn suggests that a portal has marked local times as UTC, as ArcGIS often does.

    Only in the Americas: there the minimum would move to the evening, when no kind of crime has one.
    """
    behind = int((written[0] - converted[0]) // np.timedelta64(1, "h"))
    hourly = np.bincount(written.astype("datetime64[h]").view(np.int64) % 24, minlength=24)
    windows = np.sum([np.roll(hourly, -hour) for hour in range(4)], axis=0)  # four hours from each hour on
    start = int(np.argmin(windows))
    if not (4 <= behind <= 8 and 2 <= start <= 4):
        return False
    least, dawn = windows[start], windows[3 + behind]
    return bool(dawn - least > max(0.3 * dawn, 3 * np.sqrt(dawn + least)))  # three Poisson standard errors


def unmarked_shift(
    part: DateColumn, time: np.ndarray, clock: np.ndarray, places: Coordinates, zone: str | None
) -> np.ndarray | None:
    """What to add to times that are in UTC without saying so, as a column of local hours shows."""
    seconds = time.view(np.int64) % 86_400
    both = ~np.isnat(time) & ~np.isnan(clock)
    local_hours = np.where(both, clock, 0).astype(np.int64) // 3600 % 24
    hours = (local_hours - seconds // 3600 + 11) % 24 - 11
    usual = np.argmax(np.bincount(hours[both] + 11, minlength=24)) - 11
    fits = both & (np.abs(hours - usual) <= 1)  # with daylight saving
    if not both.any() or abs(usual) < 3 or fits.sum() < 0.98 * both.sum():
        return None
    if fits.sum() >= 20 and len(np.unique(seconds[fits] // 3600)) >= 8:
        return np.where(fits, hours, usual).astype("timedelta64[h]")
    minutes = clock[both] // 60 % 60
    if not clock[both].any() or np.mean((minutes == 0) | (minutes == seconds[both] // 60 % 60)) < 0.98:
        return None  # The column stands for no time of day, or for another moment.
    # So few hours may differ steadily by chance, but hardly by just the zone's distance from UTC.
    if zone := zone or zone_at(places.longitude, places.latitude):
        local = pd.DatetimeIndex(time, tz="UTC").tz_convert(zone).tz_localize(None)
        return local.to_numpy() - time if np.mean((local.hour == local_hours)[both]) >= 0.98 else None
    raise _unknown_zone(
        f"{part.cite(fits)} is hours away from the time in {part.where.clock[0]!r}. If it is in UTC, give "
        "the local zone with `time_zone`; to keep it as written, pass `columns={'clock': None}`."
    )
