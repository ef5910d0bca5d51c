"""What a source's numbers say: which rows are one incident, and which are earlier copies of one record."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fastcrime._engine.arrays import Indices
from fastcrime._engine.background import background
from fastcrime._engine.distinct import merge_rows
from fastcrime.errors import InputError, Note
from fastcrime.io.incidents import SUPERSEDED, Incidents
from fastcrime.io.quality import Quality
from fastcrime.io.recognise.columns import matches, patterns, rank
from fastcrime.io.tables import find_times
from fastcrime.io.values import TEXT, name_key, text_buffers

_APART_DEGREES = 0.002  # About 200 m: more than a new geocoding of one address moves it.
# Follow-up reports have later dates, but numbers that are merely reused hardly ever agree on day and place.
_MOST_DISAGREEING = 0.3
# A number stands for "none" if it is on so many unrelated rows. San Francisco's follow-up reports reach 11.
_FILLER_REPEATS = 20
_SHARES = 13  # A prime, so that numbers with any step spread evenly.


class _Key(NamedTuple):
    """A column of numbers, whether they count only within a month, and its `linked_rows`."""

    column: str
    monthly: bool
    this: Indices
    first: Indices


def columns_named(table: pd.DataFrame, role: str) -> list[str]:
    """The columns whose names suit this role of names.toml, the likeliest first."""
    ranks = {name: rank(str(name), patterns(role)["named"]) for name in table}
    return sorted((name for name in ranks if ranks[name] is not None), key=lambda name: (ranks[name], name))


def read_numbers(
    table: pd.DataFrame, quality: Quality, file: NDArray[np.integer], given: list[str] | None, by_month: bool
) -> tuple[Quality, Indices]:
    """The account with the columns of agencies and incident numbers in it, and the superseded rows.

    `file` numbers each row's file, and `given` names the column of incident numbers, if the user did.
    """
    agency = next((name for name in columns_named(table, "agency") if table[name].notna().any()), None)
    key, superseded = None, np.empty(0, np.intp)
    if given != []:
        with background() as beside:
            record = beside.submit(_find_key, table, "record", agency, by_month)
            if given is None:
                key = _find_key(table, "incident", agency, by_month)
            elif named := [name for name in table if name_key(name) == name_key(given[0])]:
                key = _Key(named[0], False, *linked_rows(table, named[0], agency, False))
        superseded = _superseded_rows(table, file, key, record.result())
    quality, notes = replace(quality, agency_column=agency, superseded_rows=len(superseded)), []
    if key:
        count = len(table) - len(key.this)
        quality = replace(
            quality, incident_column=key.column, incident_count=count, monthly_numbers=key.monthly
        )
        text = (
            f"By {key.column!r}, the {len(table):,} rows belong to {count:,} incidents. Every row was kept."
        )
        notes.append(Note(text, "incident_column"))
    return replace(quality, notes=(*quality.notes, *notes)), superseded


def with_superseded(incidents: Incidents, rows: Indices) -> Incidents:
    """The incidents with these rows marked, besides any that a saved file had marked."""
    if not len(rows):
        return incidents
    marks = incidents.superseded.astype(np.int8)
    marks[rows] = 1
    return replace(incidents, table=incidents.table.assign(**{SUPERSEDED: marks}))


def _find_key(table: pd.DataFrame, role: str, agency: str | None, by_month: bool) -> _Key | None:
    """A column of this role whose repeats agree on day and place, and whether they do so only within a month."""
    for name in columns_named(table, role):
        pairs = repeated_rows(table[name])
        for monthly in (True,) if by_month else (False, True):
            this, first = _scoped(table, *pairs, agency, monthly)
            if len(this) and _is_key(first, _disagreeing(table, this, first)):
                return _Key(name, monthly, *_without_fillers(table, name, this, first))
    return None


def linked_rows(
    table: pd.DataFrame, column: str, agency: str | None, monthly: bool
) -> tuple[Indices, Indices]:
    """The rows that have an earlier row's number, from its agency and perhaps its month, and that first row."""
    return _without_fillers(table, column, *_scoped(table, *repeated_rows(table[column]), agency, monthly))


def _without_fillers(
    table: pd.DataFrame, column: str, this: Indices, first: Indices
) -> tuple[Indices, Indices]:
    disagree = _disagreeing(table, this, first)
    if not _is_key(first, disagree):
        return this, first  # Only the user can have named such a column, and knows better.
    number = pd.Series(disagree).groupby(first)
    # As in "0" or "none".
    no_digit = ~table[column].iloc[first].astype(TEXT).str.contains("[1-9]").to_numpy(bool)
    filler = (number.transform("mean") > 0.5) & (no_digit | (number.transform("size") >= _FILLER_REPEATS))
    return this[~filler], first[~filler]


def _superseded_rows(
    table: pd.DataFrame, file: NDArray[np.integer], incident: _Key | None, record: _Key | None
) -> Indices:
    """The rows of which there is a later copy: the latest update, or else the one in the later `file`.

    A record's own number settles it. An incident's number may be on a row for each offence, so its rows
    are copies only if they are equal, or from another update or download.
    """
    if (key := record or incident) is None:
        return np.empty(0, np.intp)
    this, first = key.this, key.first
    number = pd.concat([pd.Series(first, this), pd.Series(first, first).drop_duplicates()]).sort_index()
    # A row that only cancels one offence is no new version of the incident.
    if "count" in table and not record:
        number = number[table["count"].to_numpy()[number.index] > 0]
    rows = table.iloc[number.index].set_axis(number.index)
    version = pd.DataFrame({"number": number, "updated": _updated(rows), "file": file[number.index]})
    if record:
        return version.sort_values(["updated", "file"], kind="stable").pipe(_all_but_last, ["number"])
    # Files that share numbers but not types hold different offences, as when each has one type.
    across = file[this] != file[first]
    types = pd.factorize(table["type"])[0] if "type" in table else np.zeros(len(table))
    if not across.any() or (types[this] == types[first])[across].mean() < 0.5:
        if any(rows[name].is_unique for name in columns_named(table, "record")):
            return np.empty(0, np.intp)
        version["file"] = 0
    order = version.groupby(["updated", "file"]).ngroup()
    older = order < order.groupby(number).transform("max")
    stable = [name for name in rows if not matches(str(name), patterns("other")["volatile"])]
    return np.union1d(version.index[older], _all_but_last(rows[~older], stable))


def repeated_rows(values: pd.Series) -> tuple[Indices, Indices]:
    """The rows whose value an earlier row has, and for each the first such row. Blanks never repeat."""
    suspect = values.notna().to_numpy()
    # pandas is slow on a million distinct values. As floats, or by a text's last eight bytes, most are ruled out.
    if isinstance(values.dtype, np.dtype) and values.dtype in (np.int64, np.float64):
        suspect = suspect & _recurring(values.to_numpy())
    elif isinstance(values.array, pd.arrays.ArrowStringArray) and len(values):
        chunks = filter(len, values.array.__arrow_array__().chunks)
        suspect = suspect & _recurring(np.concatenate([*map(_last_bytes, chunks)]))
    rows = np.flatnonzero(suspect)
    return _repeats(rows, values.iloc[rows])


def _recurring(keys: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of these eight-byte keys occur again. A share at a time, so that the hash table stays in cache."""
    recurring, share = np.ones(len(keys), bool), np.empty(len(keys), np.uint8)
    np.remainder(keys.view(np.int64), _SHARES, out=share, casting="unsafe")
    for number in range(_SHARES):
        rows = np.flatnonzero(share == number)
        _, first, key = merge_rows(keys.take(rows).astype(np.float64, copy=False)[:, None])
        recurring[rows[first[np.bincount(key) == 1]]] = False
    return recurring


def _last_bytes(text: pa.Array) -> NDArray[np.float64]:
    """Up to eight bytes from the end of each text, as the bits of a float."""
    starts, data = text_buffers(text.cast(pa.string()))
    eights = np.ndarray(len(data) + 1, "<u8", np.concatenate([np.zeros(8, np.uint8), data]), strides=1)
    foreign_bits = (8 - np.minimum(np.diff(starts), 8)).astype(np.uint8) * 8
    return (eights[starts[1:]] >> foreign_bits).view(np.float64)


def _repeats(rows: Indices, values: pd.Series | Indices) -> tuple[Indices, Indices]:
    codes, _ = pd.factorize(values)
    first = rows[np.unique(codes, return_index=True)[1]][codes]
    return rows[rows != first], first[rows != first]


def _scoped(
    table: pd.DataFrame, this: Indices, first: Indices, agency: str | None, monthly: bool
) -> tuple[Indices, Indices]:
    """The repeats that remain when each agency, and perhaps each month, has numbers of its own."""
    if not len(this) or not (monthly or agency in table):
        return this, first
    number = np.full(len(table), -1)
    number[this], number[first] = first, first
    rows = np.flatnonzero(number >= 0)
    key = number[rows]
    scopes = [table[agency].iloc[rows]] if agency in table else []
    for scope in [*scopes, table["time"].to_numpy()[rows].astype("M8[M]")] if monthly else scopes:
        codes, distinct = pd.factorize(scope, use_na_sentinel=False)
        key = key * len(distinct) + codes
    return _repeats(rows, key)


def _disagreeing(table: pd.DataFrame, this: Indices, first: Indices) -> NDArray[np.bool_]:
    """Which pairs are known to be on different days or at different places."""
    time, x, y = (table[column].to_numpy() for column in ("time", "longitude", "latitude"))
    apart = np.hypot(x[this] - x[first], y[this] - y[first])
    elsewhere = apart > _APART_DEGREES
    if "address" in table and np.isnan(x).all():
        address = pd.factorize(table["address"])[0]
        elsewhere = (address[this] != address[first]) & (address[this] >= 0) & (address[first] >= 0)
    return (np.abs(time[this] - time[first]) >= np.timedelta64(1, "D")) | elsewhere


def _is_key(first: Indices, disagree: NDArray[np.bool_]) -> bool:
    return not pd.Series(disagree).groupby(first).mean().mean() > _MOST_DISAGREEING


def _updated(rows: pd.DataFrame) -> pd.Series:
    """When each row was last revised, as a rank. Without such a column, or a date in it, all tie."""
    for name in columns_named(rows, "updated")[:1]:
        with suppress(InputError):
            return (
                find_times(pd.DataFrame({"date": rows[name]}), time_zone="UTC").rank(method="dense").fillna(0)
            )
    return pd.Series(0.0, rows.index)


def _all_but_last(rows: pd.DataFrame, columns: list[str]) -> Indices:
    return rows.index[rows.duplicated(columns, keep="last")].to_numpy()
