"""Many files as one Dask data frame, with a partition for each."""

import operator
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastcrime.distributed.counting import folded, one_node
from fastcrime.errors import InputError, require
from fastcrime.geo import Projection
from fastcrime.io import Quality
from fastcrime.io.assembly import Draft
from fastcrime.io.files.sources import PathLike
from fastcrime.io.incidents import Precision
from fastcrime.io.partitions import Partitions, plan_partitions
from fastcrime.io.parts import ReadOptions
from fastcrime.io.quality import FileRead
from fastcrime.io.reader import check_rows
from fastcrime.io.recognise.columns import Choices
from fastcrime.selection import select


@dataclass(frozen=True, eq=False, repr=False)
class Archive:
    """Incidents as a Dask data frame, with an account of how they are read.

    Attributes
    ----------
    table : dask.dataframe.DataFrame
        The columns of ``Incidents.table``, indexed by row number. Each partition has the categories that
        occur in it, spelled as in every other.
    quality : Quality
        The files, their columns and what was assumed. What it says of rows is found in `sample`.
    precision : {"month", "day", "minute"} or None
    sample : pandas.DataFrame
        Up to about 100,000 rows, from every file.
    """

    table: Any
    quality: Quality
    precision: Precision | None
    sample: pd.DataFrame
    _incident: list[str] | None = None  # As in `Draft`.

    def __repr__(self) -> str:
        return f"<Archive: {self.quality.rows:,} rows in {self.table.npartitions:,} partitions>"

    @property
    def projection(self) -> Projection:
        """One plane in metres for all partitions, centred on the sample."""
        return Projection.around(self.sample["longitude"], self.sample["latitude"])

    def offences(self, *, by_type: bool = False) -> Any:
        """Give the rows that the jobs count: one for each incident, and none that a later row supersedes.

        Rows are compared within each file only.

        Parameters
        ----------
        by_type : bool, default False
            Keep an incident once under each of its types, for counts by type.

        Returns
        -------
        dask.dataframe.DataFrame
            Those rows of `table`, lazily, with the number of offences in ``count``.
        """
        columns = self.table._meta.assign(count=np.zeros(0, np.int64))
        return self.table.map_partitions(
            _offences, self.precision, self._incident, by_type, meta=columns, enforce_metadata=False
        )


def _offences(
    part: pd.DataFrame, precision: Precision | None, incident: list[str] | None, by_type: bool
) -> pd.DataFrame:
    quality = Quality(files=(FileRead("partition", len(part)),))
    draft = Draft(part.reset_index(drop=True), quality, precision, [], incident)
    events = select(check_rows(draft, merge_overlaps=False, whole=False)).events
    count = events.offences_by_type if by_type else events.offences
    return part.assign(count=count.astype(np.int64))[count > 0]


def read_incidents(
    source: PathLike | Iterable[PathLike],
    *,
    columns: Choices | None = None,
    crs: Any = None,
    day_first: bool | None = None,
    time_zone: str | None = None,
    utc: bool | None = None,
    allow_cut: bool = False,
) -> Archive:
    """Read files as `fastcrime.read_incidents` does, without ever holding them in one process.

    The call goes through every file twice, to decide for all of them which columns mean what, the order of
    day and month, the time zone, and the spelling of each category. The rows are read when they are needed.

    The keywords are those of `fastcrime.read_incidents`.

    Parameters
    ----------
    source : path or list of paths
        Files, folders, zip archives or patterns, which every worker must see under the same path.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "a.csv").write_text("Date,Offence\\n03/04/2024,THEFT\\n")
    >>> _ = (folder / "b.csv").write_text("Date,Offence\\n25/04/2024,Theft\\n26/04/2024,Theft\\n")
    >>> read_incidents(folder).table[["time", "type"]].compute()
            time   type
    0 2024-04-03  Theft
    1 2024-04-25  Theft
    2 2024-04-26  Theft
    """
    frames = require("dask.dataframe", extra="dask")
    options = ReadOptions(columns or {}, crs, day_first, time_zone, allow_cut, utc)
    paths: list[Any] = (
        [source] if isinstance(source, str | os.PathLike) or hasattr(source, "columns") else list(source)
    )
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("`source` must be paths. For a table in memory, use dask.dataframe.from_pandas.")
    partitions = plan_partitions(paths, options, _on_workers)
    sample, quality = partitions.sample, partitions.sample.quality
    incident: list[str] | None = None  # Each file looks for numbers, as a sample can miss their repeats.
    if quality.incident_column and not quality.monthly_numbers:
        incident = [quality.incident_column]
    elif "incident" in options.choices:
        incident = []
    return Archive(_frame(frames, partitions), quality, sample.precision, sample.table, incident)


def _on_workers(work: Callable[[Any], Any], items: Sequence[Any], add: Callable[..., Any]) -> Any:
    call, shared = one_node(operator.call), one_node(work)
    return folded([call(shared, one_node(item)) for item in items], add)


def _frame(frames: Any, partitions: Partitions) -> Any:
    read, (*starts, end) = one_node(partitions.read), partitions.edges
    unknown = pd.CategoricalDtype([frames.utils.UNKNOWN_CATEGORIES])
    meta = pd.DataFrame(
        {name: pd.Series(dtype=unknown if d == "category" else d) for name, d in partitions.dtypes.items()}
    )
    # Dask would otherwise turn text, and the categories of text, into a type of its own choosing.
    with require("dask", extra="dask").config.set({"dataframe.convert-string": False}):
        parts = [one_node(operator.call)(read, number) for number in range(len(starts))]
        return frames.from_delayed(parts, meta, (*starts, end - 1), verify_meta=False)
