"""From times in UTC, or with an offset, to the wall clock of the place."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from fastcrime.errors import InputError
from fastcrime.io.recognise.columns import listed
from fastcrime.io.recognise.coordinates import Coordinates, zone_at
from fastcrime.io.recognise.dates import NO_OFFSET
from fastcrime.io.recognise.time_columns import DateColumn
from fastcrime.io.values import name_key


def check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"--time-zone {name} is not known. Give a name such as America/Chicago.") from None


def to_local(
    part: DateColumn, time: np.ndarray, clock: np.ndarray | None, places: Coordinates, zone: str | None
) -> tuple[np.ndarray, str | None]:
    """The times as they were on the spot, and the zone that they were converted to, if any."""
    dates, name, notes = part.dates, part.where.date[0], part.columns.notes
    offsets = dates.offset_minutes
    if name_key(name).endswith(("utc", "gmt")):
        offsets = np.where(offsets == NO_OFFSET, 0, offsets)
    rows = (offsets != NO_OFFSET) & ~np.isnat(time)
    if not rows.any():
        return time, None
    if np.mean(dates.second[rows] == 0) > 0.99:
        notes.append(f"{name!r} holds bare dates, written as midnight; they were not moved to another zone.")
        return time, None
    if (
        zone is None
        and clock is not None
        and np.mean(clock[rows] // 3600 == dates.second[rows] // 3600) > 0.95
    ):
        notes.append(f"{name!r} agrees with {listed(part.where.clock)}, so it is taken as local time.")
        return time, None
    given, zone = zone, zone or zone_at(places.longitude, places.latitude)
    if zone is None and offsets[rows].any():
        return time, None
    if zone is None:
        raise InputError(
            f"{part.cite(rows)} is in UTC, and there are no coordinates to find the local zone from. "
            "Give it with --time-zone (time_zone=), such as --time-zone America/Chicago."
        )
    instants = pd.DatetimeIndex(time[rows] - offsets[rows].astype("timedelta64[m]"), tz="UTC")
    local = instants.tz_convert(zone).tz_localize(None).to_numpy()
    if given is None and not offsets[rows].any() and _looks_local(time[rows], local):
        # Only a large file can show this, so acting on it would read a part of a file otherwise than the whole.
        raise InputError(
            f"{part.source}: {name!r} is marked as UTC, but looks like local time: its quiet hours are before "
            "dawn as written, and in the evening once converted. To keep the times as written, pass "
            "--time-zone UTC (time_zone=), for this publisher's other files too; to convert them, "
            f"--time-zone {zone}."
        )
    time[rows] = local
    if zone != "UTC":
        notes.append(f"Times in {name!r} were converted to local time in {zone}.")
    return time, zone


def _looks_local(written: np.ndarray, converted: np.ndarray) -> bool:
    """Whether the lull before dawn suggests that a portal has marked local times as UTC, as ArcGIS often does.

    Only in the Americas: there the lull would move to the evening, when no kind of crime has one.
    """
    behind = int((written[0] - converted[0]) // np.timedelta64(1, "h"))
    hourly = np.bincount(written.astype("datetime64[h]").view(np.int64) % 24, minlength=24)
    spells = np.sum([np.roll(hourly, -hour) for hour in range(4)], axis=0)  # four hours from each hour on
    start = int(np.argmin(spells))
    if not (4 <= behind <= 8 and 2 <= start <= 4):
        return False
    lull, dawn = spells[start], spells[3 + behind]
    return bool(dawn - lull > max(0.3 * dawn, 3 * np.sqrt(dawn + lull)))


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
    raise InputError(
        f"{part.cite(fits)} is hours away from the time in {part.where.clock[0]!r}. If it is in UTC, give "
        "the local zone with --time-zone (time_zone=); to keep it as written, pass --column clock=."
    )
