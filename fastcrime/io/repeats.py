"""Rows that belong together: overlapping downloads, several rows for one incident, and hidden hours."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastcrime.io.columns import matches, patterns, rank
from fastcrime.io.quality import FileRead, Overlap


def find_overlaps(
    table: pd.DataFrame, files: Sequence[FileRead], shared: Sequence[str]
) -> tuple[list[Overlap], np.ndarray]:
    """The overlaps between files, and the rows that an earlier file has too, judged by the `shared` columns.

    Equal rows within one file are separate incidents: two in one file and three in another are three.
    """
    file = np.repeat(np.arange(len(files)), [f.rows for f in files])
    span = table["time"].groupby(file).agg(["min", "max"])
    first, last = span["min"].to_numpy(), span["max"].to_numpy()
    apart = (first[:, None] > last) | (last[:, None] < first)
    rows = np.flatnonzero(np.isin(file, span.index[(~apart).sum(axis=1) > 1]))
    if not len(rows):
        return [], rows
    compared = table.loc[rows, [name for name in shared if not matches(name, patterns("other")["volatile"])]]
    # A spreadsheet drops seconds and the last digits of coordinates.
    compared = compared.round(dict.fromkeys(compared.select_dtypes(float), 5))
    compared["time"] = compared["time"].dt.floor("min")
    keys = pd.DataFrame({"row": pd.util.hash_pandas_object(compared, index=False), "file": file[rows]})
    keys["copy"] = keys.groupby(["row", "file"], sort=False).cumcount()
    keys["earlier"] = keys.groupby(["row", "copy"], sort=False)["file"].transform("first")
    again = keys[keys["earlier"] != keys["file"]]
    pairs = again.groupby(["earlier", "file"]).size()
    return [
        Overlap(files[a].name, files[b].name, int(n)) for (a, b), n in pairs.items()
    ], again.index.to_numpy()


def find_incident_column(table: pd.DataFrame) -> str | None:
    """A column of incident numbers that repeat, and whose rows agree on day and place when they do."""
    ranks = {name: rank(name, patterns("incident")["named"]) for name in table}
    for name in sorted((name for name in ranks if ranks[name] is not None), key=lambda n: (ranks[n], n)):
        codes, _ = pd.factorize(table[name])
        rows = np.flatnonzero((np.bincount(codes + 1)[codes + 1] > 1) & (codes >= 0))
        if not len(rows):
            continue
        _, first, group = np.unique(codes[rows], return_index=True, return_inverse=True)
        later = np.setdiff1d(np.arange(len(rows)), first, assume_unique=True)
        this, that = rows[later], rows[first[group[later]]]
        time, x, y = (table[column].to_numpy() for column in ("time", "longitude", "latitude"))
        differ = np.abs(time[this] - time[that]) >= np.timedelta64(1, "D")
        differ |= np.hypot(x[this] - x[that], y[this] - y[that]) > 0.002
        # Follow-up reports have later dates, but numbers that are merely reused hardly ever agree.
        if differ.mean() <= 0.3:
            return name
    return None


def count_incidents(numbers: pd.Series) -> int:
    """Distinct incident numbers, and one for each row without a number."""
    return int(numbers.nunique() + numbers.isna().sum())


def hidden_hour_types(table: pd.DataFrame) -> list[str]:
    """Types that are always at midnight, too often for chance, in a source that has times of day."""
    time = table["time"].to_numpy()
    dated = ~np.isnat(time) & table["type"].notna().to_numpy()
    midnight = time.view(np.int64) % (86_400 * 10**6) == 0
    types, codes = table["type"].cat.categories, table["type"].cat.codes.to_numpy()
    rows = np.bincount(codes[dated], minlength=len(types))
    always = (rows > 0) & (np.bincount(codes[dated & midnight], minlength=len(types)) == rows)
    located = np.bincount(codes[dated & table["longitude"].notna().to_numpy()], minlength=len(types))
    return list(types[always & (rows >= np.where(located, 20, 3))])
