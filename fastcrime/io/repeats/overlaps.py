"""Equal rows in overlapping downloads."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fastcrime.io.quality import FileRead, Overlap
from fastcrime.io.recognise.columns import matches, patterns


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
