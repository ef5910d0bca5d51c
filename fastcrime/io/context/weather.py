"""Daily weather for one station, from NOAA's files or any table like them."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fastcrime.errors import InputError, Note
from fastcrime.io.context import noaa
from fastcrime.io.context.noaa import ELEMENTS
from fastcrime.io.files.sources import PathLike, find_files
from fastcrime.io.incidents import Incidents
from fastcrime.io.recognise.columns import listed, matching
from fastcrime.io.tables import find_places, find_times, lacking_options, read_table
from fastcrime.io.values import TEXT, name_key

FARTHEST_M = 100_000  # from the incidents to their station; a convention

_US, _METRIC, _TENTHS = "inches and °F", "mm and °C", "tenths of a mm and of a °C"
_STATED = {"in": _US, "inches": _US, "mm": _METRIC, "tenths": _TENTHS}
_SPELLINGS = {
    "PRCP": f"(?:prcp|precip|precipitation|rain|rainfall)({'|'.join(_STATED)})?",
    "SNOW": "snow(?:fall)?(?:mm|in)?",
    "TMAX": "(?:tmax|max)[cf]?",
    "TMIN": "(?:tmin|min)[cf]?",
}
_STATION = "city|(station)?name|station(id)?"
# So many wet days are all round numbers only if the unit makes them so: 1 in 10**6 by chance.
_DAYS_FOR_UNITS = 6


@dataclass(frozen=True, eq=False)
class Weather:
    """One station's weather.

    Attributes
    ----------
    days : pandas.DataFrame
        `precipitation_mm`, `snow_mm`, `max_c` and `min_c` by date, in order; NaN where not measured.
    station : str
    note : Note
        A sentence for a report: which station, why, and in what units the file was.
    """

    days: pd.DataFrame
    station: str
    note: Note


@lacking_options("crs", "columns", "allow_cut")
def read_weather(path: PathLike, *, station: str | None = None, near: Incidents | None = None) -> Weather:
    """Read NOAA's daily weather, for one station, in millimetres and degrees Celsius.

    Parameters
    ----------
    path : path
        GHCN-Daily's .dly or by_station file, a Climate Data Online export, Global Summary of the Day as
        CSV, or a table with the columns date and prcp. Units that a table does not state are told from
        its values. Values that failed NOAA's quality checks are left out.
    station : str, optional
        The city, name or code of the station to take from a file of several.
    near : Incidents, optional
        Without `station`, take the station nearest to these incidents or, if the file gives no
        coordinates, the only one whose city their publisher or file names mention.

    Examples
    --------
    >>> file = getfixture("tmp_path") / "ohare.csv"
    >>> _ = file.write_text("DATE,PRCP,TMAX\\n2015-07-01,0.57,86\\n")
    >>> read_weather(file).days.round(1)
                precipitation_mm  snow_mm  max_c  min_c
    date
    2015-07-01              14.5      NaN   30.0    NaN
    """
    native = [file for file in find_files([path])[0] if noaa.is_native(file)]
    table, units = (pd.concat(map(noaa.read_native, native)), _TENTHS) if native else _tabular(path)
    table = table[table["date"].notna()]
    if table["PRCP"].isna().all():
        raise InputError(f"{path} has no day with both a date and its precipitation (PRCP).", "empty")
    name, why = _choose(table, station, near, path)
    days = table.loc[table["station"] == name, ["date", *ELEMENTS]].drop_duplicates().set_index("date")
    if days.index.has_duplicates:
        raise InputError(
            f"{path} gives different weather for {days.index[days.index.duplicated()][0]:%Y-%m-%d}. It must "
            "have a row a day for each station, and name the station in a column station or city.",
            "malformed",
        )
    units = units or _units(days, path)
    if near is not None and near.dated.any():
        wanted = near.table["time"].dt.floor("D")
        if not wanted.isin(days.index[days["PRCP"].notna()]).any():
            raise InputError(
                f"{path} covers {days.index.min():%Y-%m-%d} to {days.index.max():%Y-%m-%d}, and no day of the "
                f"incidents ({wanted.min():%Y-%m-%d} to {wanted.max():%Y-%m-%d}). Download those years.",
                "no_rows",
            )
    note = Note(f"The weather is that of {name}{why}, read as {units}.", "weather_station", "station")
    return Weather(_metric(days, units).sort_index(), name, note)


def _tabular(path: PathLike) -> tuple[pd.DataFrame, str | None]:
    """The table under NOAA's names, and the units if its layout or its precipitation column states them."""
    source = read_table(path)
    rain = next(filter(None, (re.fullmatch(_SPELLINGS["PRCP"], name_key(name)) for name in source)), None)
    if rain is None:
        text = f"{path} has no column PRCP. Its columns are {listed(source.columns)}."
        raise InputError(text, "missing_column")
    table = pd.DataFrame(np.nan, source.index, list(ELEMENTS))
    for element, pattern in _SPELLINGS.items():
        for name in matching(source, pattern)[:1]:
            table[element] = _measured(source[name], path).mask(noaa.failed_checks(source, name))
    units = _STATED.get(rain[1])
    if noaa.is_gsod(source, table):
        table, units = noaa.without_gsod_gaps(source, table), units or _US
    table["PRCP"] = table["PRCP"].where(table["PRCP"] >= 0)
    names = [source[name].astype(TEXT).fillna("") for name in matching(source, _STATION)]
    table["station"] = names[0].str.cat(names[1:], sep=" ").str.strip() if names else Path(path).name
    # A station keeps its code when it is renamed.
    codes = [source[name].astype(TEXT) for name in matching(source, "stationid|station")[:1]]
    same = codes[0].where(source[codes[0].name].notna(), table["station"]) if codes else table["station"]
    table["station"] = table.groupby(same.str.casefold())["station"].transform("first")
    if matching(source, "lat|latitude"):
        table["longitude"], table["latitude"] = find_places(source, source=str(path))
    return table.assign(date=_dates(source, path)), units


def _measured(column: pd.Series, path: PathLike) -> pd.Series:
    if column.dtype.kind not in "if":
        # NOAA writes T for a trace, too little to measure, and M for missing.
        text = column.str.upper().replace({"T": "0", "M": None})
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        if len(faulty := column[values.isna() & text.notna()]):
            fault = f"{path} has {faulty.iloc[0]!r} in the column {column.name}. Give a number, or nothing."
            raise InputError(fault, "malformed")
        column = values
    return column.astype(np.float64).where((column.abs() != 9999) & np.isfinite(column))


def _dates(source: pd.DataFrame, path: PathLike) -> pd.Series:
    # A record is a run of days, so the order that leaves the smaller gaps is the right one.
    source = source.drop(columns=matching(source, "lat.*|lon.*"))
    try:
        return find_times(source, time_zone="UTC", source=str(path)).dt.floor("D")
    except InputError as error:
        if error.code != "ambiguous_date":
            raise
    either = [find_times(source, day_first=first, source=str(path)).dt.floor("D") for first in (False, True)]
    spans = [dates.max() - dates.min() for dates in either]
    if spans[0] == spans[1]:
        text = f"The dates in {path} could be day first or month first. Write them as 2024-03-25."
        raise InputError(text, "ambiguous_date")
    return either[int(spans[1] < spans[0])]


def _choose(
    table: pd.DataFrame, station: str | None, near: Incidents | None, path: PathLike
) -> tuple[str, str]:
    """The station to take, and the words that say why."""
    names = table.loc[table["PRCP"].notna(), "station"].unique().tolist()
    if station is not None:
        fitting = [name for name in names if name_key(name) == name_key(station)]
        fitting = fitting or [name for name in names if name_key(station) in name_key(name)]
        if len(fitting) != 1:
            raise InputError(
                f"`station` {station} must fit one station of {path}: {listed(fitting or names, 20)}."
            )
        return fitting[0], ""
    if near is not None and near.located.any() and "latitude" in table:
        sites = table.groupby("station")[["latitude", "longitude"]].first().loc[sorted(names)].dropna()
        if len(sites):
            from fastcrime.neighbors import nearest_centroid  # scikit-learn is slow to import

            middle = near.table[["latitude", "longitude"]].median().to_numpy()
            (metres,), (at,) = nearest_centroid([middle], sites.to_numpy(), metric="haversine")
            if metres > FARTHEST_M:
                raise InputError(
                    f"The nearest station in {path}, {sites.index[at]}, is {metres / 1000:,.0f} km from the "
                    "incidents. Download a nearer one, or name it with `station`.",
                    "no_station",
                )
            return sites.index[at], f", {metres / 1000:.0f} km from the middle of the incidents"
    if len(names) == 1:
        return names[0], ""
    if near is not None:
        for text in (near.quality.publisher or "", " ".join(file.name for file in near.quality.files)):
            fitting = [name for name in names if _words(name).strip() and _words(name) in _words(text)]
            if len(fitting) == 1:
                return fitting[0], ", as the incidents' source names that city"
    text = f"{path} holds {len(names)} stations: {listed(names, 20)}. Choose one with `station`."
    raise InputError(text, "no_station")


def _words(text: str) -> str:
    return f" {' '.join(re.findall(r'[a-z]+', text.casefold()))} "


def _units(days: pd.DataFrame, path: PathLike) -> str:
    """NOAA writes inches to two decimals with whole °F, mm and °C to one decimal, and tenths whole."""
    wet = days["PRCP"][days["PRCP"] > 0].to_numpy()
    degrees = days[["TMAX", "TMIN"]].stack().dropna().to_numpy()
    if not len(wet) and not len(degrees):
        return _METRIC

    def rounded(values: np.ndarray, decimals: int) -> bool:
        return bool(np.allclose(values, values.round(decimals), rtol=0, atol=1e-6))

    extreme, enough, whole = np.abs(degrees).max(initial=0), len(wet) >= _DAYS_FOR_UNITS, rounded(degrees, 0)
    hundredths = rounded(wet, 2) and not rounded(wet, 1)  # Global Summary of the Day has tenths of a °F.
    # The limits (135 °F, 60 °C, 45 inches a day) are conventions, beyond any city's weather.
    possible = {
        _US: (whole or hundredths)
        and extreme <= 135
        and wet.max(initial=0) < 45
        and not (enough and rounded(wet, 1)),
        _METRIC: extreme <= 60 and (rounded(wet, 1) or not whole),
        _TENTHS: whole and rounded(wet, 0) and not (len(degrees) > _DAYS_FOR_UNITS and extreme <= 60),
    }
    if sum(possible.values()) != 1:
        raise InputError(
            f"The values in {path} do not show whether it is in inches or millimetres. "
            "Name the precipitation column PRCP_in, PRCP_mm or PRCP_tenths.",
            "ambiguous_units",
        )
    return max(possible, key=possible.__getitem__)


def _metric(days: pd.DataFrame, units: str) -> pd.DataFrame:
    days = days.astype(np.float64)
    if units == _US:
        days[["PRCP", "SNOW"]] *= 25.4
        days[["TMAX", "TMIN"]] = (days[["TMAX", "TMIN"]] - 32) / 1.8
    elif units == _TENTHS:
        days[["PRCP", "TMAX", "TMIN"]] /= 10  # Snow is in whole millimetres.
    return days.rename(columns=ELEMENTS)
