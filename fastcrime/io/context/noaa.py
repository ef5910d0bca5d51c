"""NOAA's own layouts of daily weather, and its marks for values that are not to be used."""

import re
from itertools import dropwhile

import numpy as np
import pandas as pd

from fastcrime.errors import InputError
from fastcrime.io.files.delimited import as_utf8, parse_table
from fastcrime.io.files.header import data_rows, tidy
from fastcrime.io.files.sources import File, parsing
from fastcrime.io.recognise.columns import matches, matching
from fastcrime.io.values import TEXT, name_key, numbers

ELEMENTS = {"PRCP": "precipitation_mm", "SNOW": "snow_mm", "TMAX": "max_c", "TMIN": "min_c"}
# Global Summary of the Day writes these for "missing", in inches and °F.
_GSOD_MISSING = {"PRCP": 99.99, "TMAX": 9999.9, "TMIN": 9999.9}
# The first row of a by_station or by_year file, which has a header only in some copies.
_BY_STATION = re.compile(
    r'(?:^|\r)[" ]*[A-Z]{2}\w{9}[" ]*([,;\t|])("[^"]{8,}"|[^,;\t|]{8,})\1[" ]*[A-Z][A-Z\d]{3}[" ]*\1', re.M
)
_BY_STATION_NAMES = ("station", "date", "element", "value", "measurement", "quality", "source", "time")


def is_native(file: File) -> bool:
    """Whether a file has one of the layouts that GHCN-Daily comes in, whose units are tenths."""
    return file.suffix == ".dly" or bool(
        _BY_STATION.search(file.head()[:1000].decode("utf-8-sig", "replace"))
    )


def read_native(file: File) -> pd.DataFrame:
    """A row for each station and date, and a column for each element."""
    days = _dly(file) if file.suffix == ".dly" else _by_station(file)
    days = days[days["value"] != -9999].drop_duplicates(["station", "date", "element"])
    table = days.pivot(index=["station", "date"], columns="element", values="value")
    table = table.reindex(columns=list(ELEMENTS)).rename_axis(columns=None).reset_index()
    return table.assign(date=pd.to_datetime(table["date"], format="%Y%m%d", errors="coerce"))


def _dly(file: File) -> pd.DataFrame:
    """A line is a station, a month and an element, then 31 days of a value and three flags."""
    rows = []
    with parsing(file.name, "a .dly file", ValueError, cite=False):
        for line in (raw.decode("latin-1").rstrip().ljust(269) for raw in file.read().splitlines()):
            for day, at in enumerate(range(21, 269, 8) if line[17:21] in ELEMENTS else (), 1):
                if line[at + 6] == " ":  # A letter there is a quality check that failed.
                    rows.append(
                        (line[:11], f"{int(line[11:17])}{day:02}", line[17:21], int(line[at : at + 5]))
                    )
    return pd.DataFrame(rows, columns=["station", "date", "element", "value"])


def _by_station(file: File) -> pd.DataFrame:
    """A line is a station, a date, an element and its value, then three flags and a time."""
    text = as_utf8(file.read(), file.name)[0].decode("utf-8-sig")
    first = _BY_STATION.search(text)
    assert first is not None
    # Titles and a header are left out. A faulty first row is kept, to be refused by name.
    rows_below = dropwhile(
        lambda line: line.count(first[1]) < 3 or not re.search(r"\d{5}", line), text.splitlines()
    )
    data = "\n".join([first[1].join(_BY_STATION_NAMES), *rows_below, ""]).encode()
    table = data_rows(tidy(parse_table(data, file.name, allow_cut=False)[0]), file.name)[0]
    rows = table.select(["station", "element"]).to_pandas().astype(TEXT)
    rows = rows.assign(
        element=rows["element"].str.upper(), date=numbers(table["date"]), value=numbers(table["value"])
    )
    sound = rows["element"].str.fullmatch(r"[A-Z][A-Z\d]{3}", na=False)
    sound &= rows["date"].between(1e7, 1e8) & (rows["value"] % 1 == 0)
    if not sound.all():
        cells = [str(cell) for cell in table.slice(sound.argmin(), 1).to_pylist()[0].values()][:4]
        fault = f"{file.name} has a row that starts {', '.join(cells)[:80]!r}."
        raise InputError(f"{fault} GHCN-Daily's are like 'USW00094846, 20150701, PRCP, 64'.", "malformed")
    rows = rows[rows["element"].isin(list(ELEMENTS)) & table["quality"].is_null().to_numpy()]
    return rows.assign(date=rows["date"].astype(np.int64).astype(str))


def failed_checks(table: pd.DataFrame, name: str) -> pd.Series:
    """Whether each value of the column `name` has a quality flag, which marks a check that it failed."""
    key = re.escape(name_key(name))
    # Older exports put columns of flags after each element, all under the same names.
    after = list(table.columns[table.columns.get_loc(name) + 1 :][:2])
    beside = after[1:] if after and matches(after[0], r"measurementflag\d*") else after[:1]
    own = matching(table, f"{key}q(uality)?flag|qflag{key}") + matching(beside, r"qualityflag\d*")
    flags = [table[column].astype("string") for column in own]
    # Attributes are the flags for measurement, quality and source, and then a time: "T,X,7,0700".
    flags += [
        table[n].astype("string").str.extract(",([^,]*)")[0] for n in matching(table, f"{key}attributes")
    ]
    return sum((flag.str.contains("[A-Za-z]", na=False) for flag in flags), pd.Series(0, table.index)) > 0


def is_gsod(source: pd.DataFrame, days: pd.DataFrame) -> bool:
    """Whether a table, which gave these `days`, is from Global Summary of the Day."""
    # Its stations are a USAF and a WBAN number run together, where GHCN's start with a country's letters.
    numbered = any(
        source[n].astype(str).str.fullmatch(r"\d{10,11}").all() for n in matching(source, "station")
    )
    missing = any((days[element] == mark).any() for element, mark in _GSOD_MISSING.items())
    return bool(numbered or missing or matching(source, "frshtt"))


def without_gsod_gaps(source: pd.DataFrame, days: pd.DataFrame) -> pd.DataFrame:
    """The days without the marks for "missing", and without the zeros of days that had no report of rain."""
    days = days.replace({element: {mark: np.nan} for element, mark in _GSOD_MISSING.items()})
    for name in matching(source, "prcpattributes|flagprcp|prcpflag"):
        days["PRCP"] = days["PRCP"].mask(source[name].isin(["H", "I"]))
    return days
