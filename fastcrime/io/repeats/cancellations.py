"""Rows with a count of -1, by which some forces take back an offence that proved unfounded or was reclassified."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fastcrime.errors import InputError, Note
from fastcrime.io.recognise.columns import matching, patterns
from fastcrime.io.values import value_keys


def offence_keys(table: pd.DataFrame) -> pd.DataFrame:
    """Each row's `count`, and a `key` that it shares with the rows that it may cancel.

    That is its type with its incident number or, where it has none, with its time and place.
    """
    number = matching(table, patterns("incident")["named"])[:1]
    scene = table.filter(["time", "longitude", "latitude", "address"])
    parts = scene.where(table[number].isna().all(axis=1), axis=0).join(table.filter(["type", *number]))
    text = parts.select_dtypes(exclude="datetime").columns.difference(["longitude", "latitude"])
    parts = parts.assign(**{name: value_keys(parts[name]) for name in text})
    return pd.DataFrame({"key": pd.util.hash_pandas_object(parts, index=False), "count": table["count"]})


def net_counts(rows: pd.DataFrame, columns: Iterable[str]) -> tuple[pd.Series, Note]:
    """The counts of `rows`, as `offence_keys` gives them, less what is cancelled: the later rows first."""
    rows = rows[rows["key"].isin(rows["key"][rows["count"] < 0])][::-1]
    counted, taken_back = rows["count"].clip(lower=0), (-rows["count"]).clip(lower=0)
    left = counted.groupby(rows["key"]).cumsum() - taken_back.groupby(rows["key"]).transform("sum")
    net = np.minimum(counted, left.clip(lower=0))
    cancelled = (counted - net).sum()
    if not cancelled and not matching(columns, patterns("count")["unfounded"]):
        raise InputError(
            "The count of offences has the value '-1', and no other row is there for it to "
            "cancel. Mend it, or pass `columns={'count': None}` to count each row once.",
            "malformed",
        )
    text = f"{(taken_back > 0).sum():,} row(s) with a count of -1 cancel {cancelled:,} offence(s); both count as 0."
    if absent := taken_back.sum() - cancelled:
        text += f" They take back {absent:,} more, which are not in the source."
    return net, Note(text, "cancelled")
