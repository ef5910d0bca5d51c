"""Finding the coordinate columns, and turning them into WGS84 degrees."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime.errors import InputError
from fastcrime.io.disclosure import roughly
from fastcrime.io.files.layers import parse_crs
from fastcrime.io.files.sheets import GEOMETRY
from fastcrime.io.recognise.columns import Columns, listed, matches, patterns
from fastcrime.io.recognise.publishers import publishers
from fastcrime.io.values import distinct, evenly_among, is_filled, is_text, name_key, numbers, spread

_N = r"[-+\x{2212}]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_COMMA_N = r"[-+]?\d+,\d+"
# Each pattern, and whether it puts east before north.
_POINTS = (
    (rf"(?i)point\s*z?\s*\(\s*(?P<a>{_N})\s+(?P<b>{_N})", True),
    (rf"\[\s*(?P<a>{_N})\s*,\s*(?P<b>{_N})\s*\]", True),
    (rf"""(?s)lat\w*["']: *["']?(?P<a>{_N}).*l(?:on|ng)\w*["']: *["']?(?P<b>{_N})""", False),
    (rf"""(?s)l(?:on|ng)\w*["']: *["']?(?P<a>{_N}).*lat\w*["']: *["']?(?P<b>{_N})""", True),
    (rf"^\(?\s*(?P<a>{_COMMA_N})\s*[,;\s]\s*(?P<b>{_COMMA_N})\s*\)?$", False),
    (r"(?i)^\(?(?P<a>\d[^a-z]*[ns])[,;\s]+(?P<b>\d[^a-z]*[ew])\)?$", False),
    (rf"(?:^|\()\s*(?P<a>{_N})°?\s*[,;\s]\s*(?P<b>{_N})°?\s*\)?$", False),
)
_LOOKS_LIKE_POINT = (
    r"^point\s*z?\s*\(|\W(lat|latitude|coordinates)\W:"
    r"|^\(?\d+[.,°º][^a-z]*[ns][,;\s]+\d+[.,°º][^a-z]*[ew]\)?$"
    # A pair of decimals, unless it is one number with thousands marks.
    r"|(?!\d{1,3}([., ]\d{3}){2})(^|[(\[])\s*\W?\d+[.,]\d+°?\s*[,;\s]\s*\W?\d+[.,]\d+°?\s*[])}]*$"
)
_RANGE = re.compile(r"(-?\d+(?:[.,]\d+)?)\s*(?:[-\u2013]|to)\s*(-?\d+(?:[.,]\d+)?)")
_ANGLE = re.compile(
    r"([nsew-]?)\s*(\d+(?:[.,]\d+)?)(?:[°º:\s]+([0-5]?\d(?:[.,]\d+)?)"
    r"(?:['\u2019\u2032:\s]+([0-5]?\d(?:[.,]\d+)?))?)?[°º'\"\u2019\u201d\u2032\u2033\s]*([nsew]?)",
    re.IGNORECASE,
)
_CENTRE_ROWS = 5_000


@dataclass(frozen=True)
class Coordinates:
    """Degrees for each row, NaN where there is no place."""

    longitude: np.ndarray
    latitude: np.ndarray
    placeholders: Counter[str]
    crs: str | None = None


def find_place_columns(columns: Columns) -> list[str]:
    """An east and a north column, one column of points, or none."""
    given = columns.given
    if "longitude" in given or "point" in given:
        return given.get("point") or given.get("longitude", []) + given.get("latitude", [])
    names = columns.free()
    options = [list(GEOMETRY)] if GEOMETRY[0] in names else []
    options += _pairs(columns, names, "longitude", "latitude")
    options += [[n] for n in names if is_text(columns.table[n]) and columns.share(n, _LOOKS_LIKE_POINT) > 0.3]
    options += [pair for pair in _pairs(columns, names, "x", "y") if pair not in options]
    if not options:
        return []
    most = max(columns.filled(option[0]) for option in options)
    elsewhere = patterns("place")["elsewhere"]
    chosen = min(options, key=lambda o: (columns.filled(o[0]) < most / 2, matches(o[0], elsewhere)))
    # Other spellings of the place must not be taken for an address.
    columns.taken.update(o[0] for o in options if len(o) == 1 and columns.share(o[0], r"^\w+ [a-z]") < 0.5)
    columns.taken.update(chosen)
    return chosen


def _pairs(columns: Columns, names: list[str], east: str, north: str) -> list[list[str]]:
    def stems(axis: str) -> dict[tuple[str, str], str]:
        found = ((re.fullmatch(patterns("place")[axis], name_key(name)), name) for name in names)
        # Only the start of what follows the axis counts, since portals misspell "coordinate".
        return {(m[1].removesuffix("x").removesuffix("y"), m[2][:2].strip("xy")): n for m, n in found if m}

    easts, norths = stems(east), stems(north)
    pairs = [
        [easts[stem], norths[stem]] for stem in sorted(easts, key=lambda s: len("".join(s))) if stem in norths
    ]
    return [pair for pair in pairs if east == "longitude" or columns.share(pair[0], r"\d") > 0.5]


def read_coordinates(
    columns: Columns, names: list[str], *, crs: Any, stated_crs: Any, source: str
) -> Coordinates:
    """Read these columns. `crs` is the user's projection and `stated_crs` the file's."""
    table = columns.table
    if not names:
        return Coordinates(np.full(len(table), np.nan), np.full(len(table), np.nan), Counter())
    x, y = _read_points(table[names[0]], names[0]) if len(names) == 1 else (_axis(columns, n) for n in names)
    _check_unread(columns, names, np.isnan(x) | np.isnan(y), source)
    placeholders: Counter[complex] = Counter()

    def set_aside(rows: np.ndarray) -> None:
        rows = rows[~np.isnan(x[rows] + y[rows])]
        points, counts = np.unique(np.round(x[rows] + 1j * y[rows], 4) + 0, return_counts=True)
        placeholders.update(dict(zip(points.tolist(), counts.tolist(), strict=True)))
        x[rows] = np.nan

    alike = np.flatnonzero(_near(x - y, 0, 1e-3))
    set_aside(alike[np.isin(np.round(np.abs(x[alike]), 3), (0, 1, 99, 999, 9999, 99999, 999999))])
    projection = _projection(columns, names, x, y, crs, stated_crs, source)
    if projection is None:
        x, y = _ordered_axes(columns, names, x, y)
        longitude, latitude = x, y
        if (eastward := (x > 180) & (x < 360)).any():
            longitude = np.where(eastward, x - 360, x)
    else:
        set_aside(np.flatnonzero((x == 0) | (y == 0)))
        stated = crs is None and stated_crs is not None and projection == stated_crs
        longitude, latitude = _unproject(columns, names, x, y, projection, stated, source)
    set_aside(np.flatnonzero(_placeholder_rows(longitude, latitude)))
    if len(placeholders) > 10 and placeholders.total() - max(placeholders.values()) > len(table) / 5:
        raise InputError(
            f"{source}: {listed(names)} mix places with values such as {point_name(list(placeholders)[-1])}, "
            "which may be in another projection. Read the files one by one, or save all coordinates in degrees.",
            "unknown_crs",
        )
    nowhere = np.isnan(x) | np.isnan(y)
    longitude[nowhere] = latitude[nowhere] = np.nan
    named: Counter[str] = Counter()
    for point, rows in placeholders.items():
        named[point_name(point)] += rows
    return Coordinates(longitude, latitude, named, projection and _crs_name(projection))


def point_name(point: complex) -> str:
    """Unless its halves are equal, it may be an incident's own point with a slip in one of them."""
    name = "{:.10g}".format if point.real == point.imag else roughly
    return f"({name(point.imag)}, {name(point.real)})"


def _axis(columns: Columns, name: str) -> np.ndarray:
    column = columns.table[name]
    values = _degrees(column)
    if not is_text(column):
        return values
    # Among values too large for degrees, 491,511 has a thousands mark unless its column shows otherwise.
    values = numbers(column) if np.mean(np.abs(values) > 360) > 0.1 else values
    if (unread := np.isnan(values) & is_filled(column)).any():
        words, codes = distinct(column.filter(unread))
        values[unread] = spread(map(_middle, words.to_pylist()), codes)
        if ranges := np.count_nonzero(~np.isnan(values[unread])):
            columns.note(f"{ranges:,} row(s) give {name!r} as a range; its middle was taken.", "place_ranges")
    return values


def _middle(word: str) -> float:
    """The middle of a grid square's side, written 542000-542499 or 59.33 to 59.34."""
    if not (match := _RANGE.fullmatch(word[:60])):
        return np.nan
    low, high = (float(end.replace(",", ".")) for end in match.groups())
    # Wider than 50 km or half a degree, it is something else, such as 41-52 for degrees and minutes.
    return (
        (low + high) / 2 if abs(high - low) <= (50_000 if min(abs(low), abs(high)) > 360 else 0.5) else np.nan
    )


def _degrees(column: pa.ChunkedArray) -> np.ndarray:
    values = numbers(column, mark="decimal")
    if is_text(column) and (unread := np.isnan(values) & is_filled(column)).any():
        words, codes = distinct(column.filter(unread))
        values[unread] = spread(map(_angle, words.to_pylist()), codes)
    return values


def _angle(word: str) -> float:
    """Degrees written as 87.6 W, 41 52 30 N or 41°52'30"N."""
    if not (match := _ANGLE.fullmatch(word[:40])):
        return np.nan
    degrees = sum(float(part.replace(",", ".")) / 60**i for i, part in enumerate(match.groups("0")[1:4]))
    return -degrees if set((match[1] + match[5]).lower()) & set("sw-") else degrees


def _read_points(column: pa.ChunkedArray, name: str) -> tuple[np.ndarray, np.ndarray]:
    words, codes = distinct(column)
    words = words.cast(pa.string())
    xy = np.full((2, len(words) + 1), np.nan)
    for pattern, east_first in _POINTS:
        rows = np.flatnonzero(np.isnan(xy[0, :-1]))
        found = pc.extract_regex(words.take(rows), pattern)
        a, b = (_degrees(pa.chunked_array([part])) for part in found.flatten())
        xy[:, rows] = (a, b) if east_first or matches(name, patterns("place")["x_first"]) else (b, a)
    return xy[0][codes], xy[1][codes]


def _check_unread(columns: Columns, names: list[str], nowhere: np.ndarray, source: str) -> None:
    """Say so if cells that hold something gave no place."""
    table = columns.table
    unread = np.flatnonzero(nowhere & np.all([is_filled(table[n]) for n in names], axis=0))
    if not len(unread):
        return
    value = ", ".join(repr(table[name][unread[0]].as_py())[:60] for name in names)
    if nowhere.all() and re.search(r"\d", value):
        raise InputError(
            f"{source}: {listed(names)} should hold coordinates, but {value} cannot be read as such. "
            "Name the right columns with `columns={'longitude': NAME, 'latitude': NAME}`.",
            "malformed",
        )
    text = f"{len(unread):,} row(s) have no place because their {listed(names)} cannot be read."
    columns.note(text, "unread_place")


def _centre(x: np.ndarray, y: np.ndarray) -> tuple[float, float] | None:
    """The point with the median x, in a sample of the rows."""
    rows = evenly_among(~(np.isnan(x) | np.isnan(y)), _CENTRE_ROWS)
    if not len(rows):
        return None
    middle = rows[np.argsort(x[rows])[len(rows) // 2]]
    return float(x[middle]), float(y[middle])


def _projection(
    columns: Columns, names: list[str], x: np.ndarray, y: np.ndarray, crs: Any, stated: Any, source: str
) -> Any:
    """The projection to convert from, or None for WGS84 degrees."""
    if (centre := _centre(x, y)) is None:
        return None
    in_degrees = max(map(abs, centre)) <= 360
    stated = stated if names[0] == GEOMETRY[0] else None
    if in_degrees and crs is None and stated is None:
        return None
    for candidate in (crs, stated, None if in_degrees else columns.publisher.crs):
        if candidate is not None and (found := parse_crs(candidate)).is_geographic == in_degrees:
            return None if found.equals("EPSG:4326", ignore_axis_order=True) else found
        if candidate is not None and candidate is crs and not in_degrees:
            break
    if not in_degrees:
        raise InputError(
            f"{source}: {listed(names)} are not degrees (one point is {centre[0]:.10g}, {centre[1]:.10g}), "
            "and their projection cannot be known. Give it with `crs`, such as EPSG:26910; "
            "or pass `columns={'point': None}` to read the rows without their places.",
            "unknown_crs",
        )
    columns.note(f"{listed(names)} are degrees already, so no projection was applied.", "crs_unused")
    return None


def _crs_name(crs: Any) -> str:
    return f"EPSG:{code}" if (code := crs.to_epsg()) else str(crs.name)


def _unproject(
    columns: Columns, names: list[str], x: np.ndarray, y: np.ndarray, crs: Any, stated: bool, source: str
) -> tuple[np.ndarray, np.ndarray]:
    """Degrees. A projection that the file has `stated` is believed beyond its area of use."""
    import pyproj

    convert = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    centre, area = _centre(x, y), crs.area_of_use

    # Norway, Germany, Spain and others extend one UTM zone over the whole country: Vardø is 13° outside 33N.
    wide = 15 if "UTM" in crs.name else 3

    def fits(east: float, north: float) -> bool:
        longitude, latitude = convert(east, north)
        if area is None or area.west > area.east:
            return bool(np.isfinite(longitude))
        return (
            area.west - wide <= longitude <= area.east + wide and area.south - 3 <= latitude <= area.north + 3
        )

    if centre and not fits(*centre):
        possible = stated and np.isfinite(convert(*centre)).all()
        if fits(*centre[::-1]) and not (possible and _inhabited(*convert(*centre))):
            x, y = y, x
            text = f"East and north were the wrong way round in {listed(names)}, and were swapped."
            columns.note(text, "swapped_axes")
        elif possible:
            text = f"{source} lies outside the area that its projection is for; if that is wrong, give `crs`."
            columns.note(text, "outside_projection")
        else:
            raise InputError(
                f"{source}: as {_crs_name(crs)} ({crs.name}), {listed(names)} lie outside the area "
                "that this projection is for. Give the right one with `crs`.",
                "unknown_crs",
            )
    columns.note(f"Coordinates were converted from {_crs_name(crs)} ({crs.name}) to degrees.", "projected")
    return convert(x, y)


def zone_at(longitude: np.ndarray, latitude: np.ndarray) -> str | None:
    """The time zone at the centre of these points."""
    import tzfpy

    centre = _centre(longitude, latitude)
    return tzfpy.get_tz(*centre) or None if centre else None


def _inhabited(longitude: float, latitude: float) -> bool:
    import tzfpy

    return -60 < latitude < 80 and not tzfpy.get_tz(longitude, latitude).startswith("Etc/")


def _ordered_axes(
    columns: Columns, names: list[str], x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Swap the axes where they put incidents at sea or in Antarctica and the other way does not."""
    if (centre := _centre(x, y)) is None:
        return x, y
    east, north = centre
    free = "longitude" not in columns.given
    wrong = abs(east) <= 90 and (
        abs(north) > 90 or (free and not _inhabited(east, north) and _inhabited(north, east))
    )
    if wrong:
        x, y, east, north = y, x, north, east
    # Single rows, or one file among several, can be the wrong way round too.
    odd = _near(x, north, 1) & _near(y, east, 1) & (abs(east - north) > 10)
    if odd.any():
        x, y = np.where(odd, y, x), np.where(odd, x, y)
    if swapped := int(np.sum((odd != wrong) & ~np.isnan(x) & ~np.isnan(y))):
        columns.note(
            f"Longitude and latitude were the wrong way round in {swapped:,} row(s) of {listed(names)}, "
            "and were swapped.",
            "swapped_axes",
        )
    return x, y


def _near(values: np.ndarray, middle: float, reach: float) -> np.ndarray:
    return (values >= middle - reach) & (values <= middle + reach)


def _placeholder_rows(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    false = ~(_near(longitude, 0, 180) & _near(latitude, 0, 89.9))
    for east, north in (point for publisher in publishers() for point in publisher.false_points):
        rows = np.flatnonzero(_near(latitude, north, 1e-3))
        false[rows] |= _near(longitude[rows], east, 1e-3)
    # A zero or -1 on one axis is real only where the other rows are near, as in Greenwich.
    doubtful = [_near(axis, 0, 1e-3) | (axis == -1) for axis in (longitude, latitude)]
    if (either := doubtful[0] | doubtful[1]).any():
        centre = _centre(np.where(false | either, np.nan, longitude), latitude)
        for zeroed, middle in zip(doubtful, centre or (), strict=False):
            false |= zeroed & (abs(middle) > 10)
    return false
