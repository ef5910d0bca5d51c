"""From times in UTC, or with an offset, to the wall clock of the place.

A mark such as Z may be false, and may be missing. So it is weighed against the file's own clock column,
and then against the daily cycle of the incidents. Against a file's word the cycle only raises a question:
a few rows of the same file would show nothing, and must not be read otherwise than the whole.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from fastcrime.errors import InputError, Note
from fastcrime.io.recognise.columns import listed, matching, patterns
from fastcrime.io.recognise.coordinates import Coordinates, zone_at
from fastcrime.io.recognise.daily_cycle import JUDGED_ROWS, fits_better, has_lull_at_dawn
from fastcrime.io.recognise.dates import NO_OFFSET, seconds_of_day
from fastcrime.io.recognise.time_columns import DateColumn
from fastcrime.io.values import ROWS_IN_CACHE, evenly_among, name_key

_unknown_zone = partial(InputError, code="unknown_time_zone")
_HOUR_S = 3600
# The most incidents at dawn in the other reading, over those in the stated one. Chosen with the limits in
# `daily_cycle`: offences of the night come near the first, and burglary with a false Z near the second.
_AGAINST_NO_MARK, _AGAINST_A_MARK = 0.65, 0.85
_USUAL_OFFSETS = -5, -7, 10  # Hours, for a file without coordinates: the Americas and Australia.


def check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise _unknown_zone(
            f"`time_zone` {name} is not known. Give a name such as America/Chicago."
        ) from None


@dataclass(frozen=True)
class Zone:
    """What is known of the zone of some rows: their places, and the options `time_zone` and `utc`."""

    places: Coordinates
    given: str | None = None
    utc: bool | None = None
    judge_cycle: bool = False  # only for the times of a whole source of incidents

    @cached_property
    def name(self) -> str | None:
        return self.given or zone_at(self.places.longitude, self.places.latitude)

    def from_utc(self, time: np.ndarray) -> np.ndarray:
        return pd.DatetimeIndex(time, tz="UTC").tz_convert(self.name).tz_localize(None).to_numpy()


@dataclass(frozen=True)
class Local:
    """Times as they were on the spot, and how they came to be."""

    time: np.ndarray
    zone: str | None = None  # that they were converted to
    utc: bool | None = None  # if the daily cycle decided it
    shift: np.ndarray | None = None  # added to agree with a column of local hours


def offsets_of(part: DateColumn) -> np.ndarray:
    """Each row's minutes from UTC, as its value or the column's name states them, or NO_OFFSET."""
    offsets = part.dates.offset_minutes
    named = name_key(part.where.date[0]).endswith(("utc", "gmt"))
    return np.where(offsets == NO_OFFSET, 0, offsets) if named else offsets


def agrees(time: np.ndarray, clock: np.ndarray | None, rows: np.ndarray) -> bool:
    """Whether these rows have the hour that the clock column gives them."""
    if clock is None or not (rows := rows & ~np.isnan(clock)).any():
        return False
    return bool(np.mean(clock[rows] // _HOUR_S % 24 == seconds_of_day(time[rows]) // _HOUR_S) > 0.95)


def days_behind_one_hour(
    part: DateColumn, time: np.ndarray, clock: np.ndarray | None, zone: Zone
) -> Local | None:
    """The days, if all rows have one full hour (or two, with daylight saving), as local midnight has in UTC."""
    known = ~np.isnat(time)
    for rows in (slice(ROWS_IN_CACHE), slice(None)):  # The first rows nearly always settle it.
        if np.any((seconds := seconds_of_day(time[rows][known[rows]])) % _HOUR_S):
            return None
    if not seconds.any():
        return None
    first, *others = np.unique(seconds // _HOUR_S)
    if others not in ([], [first + 1]) and (first, others) != (0, [23]):
        return None
    days, marked = time.astype("datetime64[D]"), (offsets_of(part) == 0).any()
    many = len(seconds) >= 20 and np.ptp(days[known]).astype(int) >= 2
    few = clock is not None or (len(seconds) >= 3 and np.ptp(days[known]).astype(int) > 0)
    morning = seconds.max() <= 12 * _HOUR_S
    if zone.name and (many or (few and (marked or morning))):
        local = zone.from_utc(time)
        # A publisher's server may be an hour from the place, or keep no daylight saving.
        later = local + np.timedelta64(1, "h")
        at_midnight = np.all(seconds_of_day(later[known]) <= 2 * _HOUR_S)
        if marked and not many and agrees(local, clock, known):
            return None
        if at_midnight and not agrees(time, clock, known):
            return Local(later.astype("datetime64[D]").astype(time.dtype), zone.name)
    american = marked and 4 <= first <= 8
    if morning and (many or clock is not None or (few and american and not zone.name)):
        return Local(days.astype(time.dtype))
    return None


def to_local(
    part: DateColumn, time: np.ndarray, rows: np.ndarray, clock: np.ndarray | None, zone: Zone
) -> Local:
    """The times with these `rows`, which have a time of day, on the local clock."""
    name, offsets = part.where.date[0], offsets_of(part)
    marked = rows & (offsets != NO_OFFSET)
    if zone.utc is False or not rows.any():
        return Local(time)
    if zone.utc:
        return _converted(part, time, rows, zone)
    if agrees(time, clock, rows):
        if marked.any():
            text = f"{name!r} agrees with {listed(part.where.clock)}, so it is taken as local time."
            part.columns.note(text, "local_time")
        return Local(time)
    if not marked.any():
        if clock is not None and (shift := _unmarked_shift(part, time, clock, zone)) is not None:
            text = f"Times in {name!r} were moved {_by(shift[rows])}, to agree with {part.where.clock[0]!r}."
            part.columns.note(text, "time_zone")
            return Local(time + shift, shift=shift)
        return _without_mark(part, time, rows, zone)
    if offsets[marked].any():
        return _converted(part, time, marked, zone) if zone.name else Local(time)
    if part.columns.share(name, r"^[\d.,e+]+$") > 0.9 and (counted := _counted(part, time, marked, zone)):
        return counted
    local = _converted(part, time, marked, zone)
    if not zone.given and not agrees(local.time, clock, marked) and looks_local(time, marked, zone):
        raise _unknown_zone(
            f"{part.source}: {name!r} is marked as UTC, but looks like local time: it has fewer incidents before "
            "dawn as written than once converted. To keep the times as written, pass `utc=False`, for this "
            f"publisher's other files too. To convert them to {zone.name}, pass `utc=True`."
        )
    return local


def _converted(
    part: DateColumn, time: np.ndarray, rows: np.ndarray, zone: Zone, utc: bool | None = None
) -> Local:
    if zone.name is None:
        raise _unknown_zone(
            f"{part.cite(rows)} is in UTC, and there are no coordinates to find the local zone from. "
            "Give it with `time_zone`, such as America/Chicago; or pass `utc=False` if the times are local."
        )
    offsets, local = offsets_of(part)[rows], time.copy()
    local[rows] = zone.from_utc(time[rows] - np.where(offsets == NO_OFFSET, 0, offsets).astype("m8[m]"))
    if (shift := (local - time)[rows]).any():
        text = f"Times in {part.where.date[0]!r} were moved {_by(shift)}, to local time in {zone.name}."
        part.columns.note(text, "time_zone")
    return Local(local, zone.name, utc)


def _without_mark(part: DateColumn, time: np.ndarray, rows: np.ndarray, zone: Zone) -> Local:
    name = part.where.date[0]
    if zone.given == "UTC" or not zone.judge_cycle:
        return Local(time)
    if not looks_utc(time, rows, zone):
        if zone.given:
            text = f"{name!r} has no mark of UTC, so it is taken as local time. `utc=True` converts it."
            part.columns.notes.append(Note(text, "local_time", "utc"))
        return Local(time)
    if zone.given:  # The option can mean nothing else here.
        return _converted(part, time, rows, zone, utc=True)
    remedy = f"to {zone.name}, pass `utc=True`" if zone.name else "pass `utc=True` and the local `time_zone`"
    raise _unknown_zone(
        f"{part.source}: {name!r} looks like UTC, though it has no mark: its quiet hours come before dawn only "
        f"once it is converted. To convert the times{' ' if zone.name else ', '}{remedy}, for this publisher's "
        "other files too. To keep them as written, pass `utc=False`."
    )


def _counted(part: DateColumn, time: np.ndarray, rows: np.ndarray, zone: Zone) -> Local | None:
    """Counts since 1970 carry no mark: ArcGIS counts in UTC, and pandas' to_json on the local clock."""
    if zone.given:
        return None
    names = part.columns.table.column_names
    from_pandas = part.columns.from_json and not matching(names, patterns("other")["gis"])
    if looks_utc(time, rows, zone):
        return _converted(part, time, rows, zone, utc=True)
    if not (from_pandas or looks_local(time, rows, zone)):
        return None
    text = f"{part.where.date[0]!r} counts from 1970, and is taken as local time. `utc=True` converts it."
    part.columns.notes.append(Note(text, "local_time", "utc"))
    return Local(time, utc=False)


def _as_local(written: np.ndarray, zone: Zone) -> list[np.ndarray]:
    """What the times would be if they were in UTC."""
    return (
        [zone.from_utc(written)] if zone.name else [written + np.timedelta64(h, "h") for h in _USUAL_OFFSETS]
    )


def looks_utc(time: np.ndarray, rows: np.ndarray, zone: Zone) -> bool:
    if not zone.judge_cycle or has_lull_at_dawn(written := time[evenly_among(rows, JUDGED_ROWS)]):
        return False
    return any(fits_better(local, written, by=_AGAINST_NO_MARK) for local in _as_local(written, zone))


def looks_local(time: np.ndarray, rows: np.ndarray, zone: Zone) -> bool:
    written = time[evenly_among(rows, JUDGED_ROWS)]
    return zone.judge_cycle and any(
        fits_better(written, local, by=_AGAINST_A_MARK) for local in _as_local(written, zone)
    )


def _unmarked_shift(part: DateColumn, time: np.ndarray, clock: np.ndarray, zone: Zone) -> np.ndarray | None:
    """What to add to times that are in UTC without saying so, as a column of local hours shows."""
    seconds = seconds_of_day(time)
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
    if zone.name:
        local = zone.from_utc(time)
        return local - time if agrees(local, clock, both) else None
    raise _unknown_zone(
        f"{part.cite(fits)} is hours away from the time in {part.where.clock[0]!r}. If it is in UTC, give "
        "the local zone with `time_zone`; to keep it as written, pass `columns={'clock': None}`."
    )


def _by(shift: np.ndarray) -> str:
    """A shift of the clock in words, such as "4 to 5 hours back"."""
    hours = shift / np.timedelta64(1, "h")
    sizes = dict.fromkeys(f"{size:g}" for size in (np.abs(hours).min(), np.abs(hours).max()))
    return f"{' to '.join(sizes)} hour(s) {'back' if hours.sum() < 0 else 'forward'}"
