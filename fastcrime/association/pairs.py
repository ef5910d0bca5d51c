"""The contingency tables of all pairs of columns, in a form that adds up over parts of the rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array

from fastcrime._engine.codes import column_names, encode_table
from fastcrime._engine.contingency import Pair, map_tables
from fastcrime._engine.threads import thread_count
from fastcrime.association.cramer import as_matrix, v_of_table
from fastcrime.errors import InputError


@dataclass(frozen=True, eq=False)
class PairCounts:
    """All that Cramér's V needs from a table. Those of two parts add with ``+``, whatever levels each saw.

    Attributes
    ----------
    names : list or None
        The names of the columns, if they have any.
    totals : tuple of pandas.Series
        For each column, the number of rows at each level.
    tables : dict
        For each ``(i, j)`` with ``i < j``, a sparse table in the order of those columns' `totals`.

    Examples
    --------
    >>> counts = PairCounts.of([["bar", "assault"]]) + PairCounts.of([["shop", "theft"], ["shop", "assault"]])
    >>> counts.cramers_v().round(2)
    array([[1. , 0.5],
           [0.5, 1. ]])
    """

    names: list[Hashable] | None
    totals: tuple[pd.Series, ...]
    tables: dict[Pair, coo_array]

    @classmethod
    def of(cls, table: Any, *, n_jobs: int | None = None) -> "PairCounts":
        """Count `table`, which is as for `cramers_v_matrix`."""
        threads = thread_count(n_jobs)
        columns = encode_table(table, threads)
        totals = tuple(pd.Series(column.totals(), column.labels()) for column in columns)
        tables = map_tables(coo_array, columns, combinations(range(len(columns)), 2), threads)
        return cls(column_names(table), totals, tables)

    def __add__(self, other: "PairCounts") -> "PairCounts":
        if (self.names, len(self.totals)) != (other.names, len(other.totals)):
            raise InputError("Counts add up only if they are of the same columns, in the same order.")
        totals, places = [], []
        for ours, theirs in zip(self.totals, other.totals, strict=True):
            both = np.concatenate([part.index.to_numpy(object) for part in (ours, theirs)])
            merged, levels = pd.factorize(both, use_na_sentinel=False)
            sums = np.bincount(merged, np.concatenate([ours, theirs])).astype(np.int64)
            totals.append(pd.Series(sums, pd.Index(levels, object, tupleize_cols=False)))
            places.append(merged[len(ours) :])  # Our own levels come first, and keep their places.
        tables = {}
        for (i, j), mine in self.tables.items():
            added, shape = other.tables[i, j], (len(totals[i]), len(totals[j]))
            moved = coo_array((added.data, (places[i][added.row], places[j][added.col])), shape)
            tables[i, j] = (coo_array((mine.data, mine.coords), shape) + moved).tocoo()
        return PairCounts(self.names, tuple(totals), tables)

    def cramers_v(self, *, bias_correction: bool = False) -> pd.DataFrame | NDArray[np.float64]:
        """Give what `cramers_v_matrix` would for all the rows counted."""
        values = {
            pair: v_of_table(table, bias_correction=bias_correction) for pair, table in self.tables.items()
        }
        return as_matrix(
            values, len(self.totals), lambda i: self.totals[i].to_numpy(), self.names, bias_correction
        )
