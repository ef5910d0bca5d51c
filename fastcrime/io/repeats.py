"""Rows that belong together: overlapping downloads, and several rows for one incident."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime.io.quality import FileRead, Overlap
from fastcrime.io.recognise.columns import matches, patterns, rank


def find_overlaps(
    table: pd.DataFrame, files: Sequence[FileRead], shared: Sequence[str]
) -> tuple[list[Overlap], np.ndarray]:
    """The overlaps between files, and the rows that an earlier file has too, judged by the `shared` columns.

    Equal rows within one file are separate incidents: two in one file and three in another are three.
    """
    sizes, time = [f.rows for f in files], table["time"].to_numpy()
    first, last = (end.reduceat(time, np.cumsum([0, *sizes[:-1]])) for end in (np.fmin, np.fmax))
    apart = (first[:, None] > last) | (last[:, None] < first)
    rows = np.flatnonzero(np.repeat((~apart).sum(axis=1) > 1, sizes))
    if not len(rows):
        return [], rows
    file = np.repeat(np.arange(len(files)), sizes)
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


def find_incident_column(table: pd.DataFrame) -> tuple[str, int] | None:
    """A column of incident numbers whose rows agree on day and place, and how many incidents it tells."""
    ranks = {name: rank(name, patterns("incident")["named"]) for name in table}
    time, x, y = (table[column].to_numpy() for column in ("time", "longitude", "latitude"))
    for name in sorted((name for name in ranks if ranks[name] is not None), key=lambda n: (ranks[n], n)):
        this, that = repeated_rows(table[name])
        differ = np.abs(time[this] - time[that]) >= np.timedelta64(1, "D")
        differ |= np.hypot(x[this] - x[that], y[this] - y[that]) > 0.002  # degrees: about 200 m, two blocks
        # Follow-up reports have later dates, but numbers that are merely reused hardly ever agree.
        # The share of 30% between the two is a convention.
        if len(this) and differ.mean() <= 0.3:
            return name, len(table) - len(this)
    return None


def repeated_rows(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose value an earlier row has, and for each the first such row. Blanks never repeat."""
    rows = np.flatnonzero(values.notna())
    if isinstance(values.array, pd.arrays.ArrowStringArray) and len(rows):
        # Hashing a million distinct texts is slow; sorting their last eight bytes rules out most of them.
        padded = pc.ascii_lpad(pa.chunked_array(values).drop_null(), 8).cast(pa.large_binary())
        keys = np.frombuffer(pc.binary_slice(padded, -8).combine_chunks().buffers()[2], np.uint64, len(rows))
        ordered = np.sort(keys)
        rows = rows[pd.Index(keys).isin(ordered[1:][ordered[1:] == ordered[:-1]])]
    codes, _ = pd.factorize(values.iloc[rows])
    first = rows[np.unique(codes, return_index=True)[1]][codes]
    return rows[rows != first], first[rows != first]
