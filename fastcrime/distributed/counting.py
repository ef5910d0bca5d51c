"""Counts that add up: each partition is counted on the kernels, and the results are added on the workers."""

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcrime import density
from fastcrime.association import PairCounts
from fastcrime.association.tables import MAX_CELLS, level_order
from fastcrime.errors import InputError, require
from fastcrime.geo import Grid, Projection

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from fastcrime.forecast import StudyArea
    from fastcrime.naive_bayes import CategoricalNB

T = TypeVar("T")

_FAN_IN = 4  # Results that one task holds at once, which bounds its memory; 4 is a convention.


def add_up(frame: Any, count: Callable[[pd.DataFrame], T], add: Callable[[T, T], T] = operator.add) -> T:
    """Call `count` on each partition that has rows, and add the results.

    The order of the additions is fixed, so the sum does not depend on the workers, even in its last digit.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
    count : callable
        From a pandas frame to anything that adds, such as `PairCounts`, `ClassCounts` or an array. It may
        return None, for nothing.
    add : callable, default ``+``

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> add_up(dd.from_dict({"count": [1, 2, 4]}, npartitions=2), lambda part: int(part["count"].sum()))
    7
    """
    check_frame(frame)
    call, shared = one_node(operator.call), one_node(partial(_unless_empty, count))
    total = folded([call(shared, part) for part in frame.to_delayed()], partial(_sum, add))
    if total is None:
        raise InputError("The frame has no rows to count.", "no_rows", "frame")
    return total


def one_node(value: Any) -> Any:
    """A value or function as one node of a graph, which Dask sends to each worker once and does not take apart.

    Unlike scattered data, a node outlives the worker that holds it.
    """
    return require("dask", extra="dask").delayed(value, traverse=False)


def folded(parts: list[Any], add: Callable[..., T]) -> T:
    """Compute the sum of delayed `parts`, a few at a time."""
    step = one_node(add)
    while len(parts) > 1:
        parts = [step(*parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
    return parts[0].compute()


def _unless_empty(count: Callable[[pd.DataFrame], T], part: pd.DataFrame) -> T | None:
    return count(part) if len(part) else None


def _sum(add: Callable[[T, T], T], *parts: T | None) -> T | None:
    found = [part for part in parts if part is not None]
    return reduce(add, found) if found else None


def check_frame(frame: Any, columns: Sequence[Hashable] = ()) -> None:
    """Refuse what is not a Dask data frame with these columns."""
    if not isinstance(frame, require("dask.dataframe", extra="dask").DataFrame):
        raise InputError(
            f"`frame` must be a Dask data frame, such as Archive.table, not {type(frame).__name__}."
        )
    if missing := [name for name in columns if name not in frame.columns]:
        raise InputError(
            f"The frame has no column {missing[0]!r}. Its columns are {list(frame.columns)[:40]}.",
            "missing_column",
            "frame",
        )


def _only(frame: Any, needed: Sequence[Hashable], optional: Sequence[Hashable] = ()) -> Any:
    check_frame(frame, needed)
    return frame[list(dict.fromkeys([*needed, *(name for name in optional if name in frame.columns)]))]


def contingency(frame: Any, x: Hashable, y: Hashable) -> pd.DataFrame:
    """Count the rows that have each pair of values in the columns `x` and `y`.

    Returns
    -------
    pandas.DataFrame of int64
        As `fastcrime.association.contingency` gives, also in its order, if Dask knows a column's categories.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> frame = dd.from_dict({"premise": ["bar", "bar", "shop"], "type": ["fight", "theft", "theft"]}, 3)
    >>> contingency(frame, "premise", "type").to_numpy().tolist()
    [[1, 1], [0, 1]]
    """
    counts = add_up(_only(frame, [x, y]), lambda part: PairCounts.of(part[[x, y]]))
    (rows, index), (columns, header) = map(_sorted, counts.totals, frame.dtypes[[x, y]])
    if len(rows) * len(columns) > MAX_CELLS:
        raise InputError(
            f"{x!r} has {len(rows):,} distinct values and {y!r} has {len(columns):,}: their table would have "
            f"more than {MAX_CELLS:,} cells. Group the values first, or call cramers_v_matrix.",
            "over_limit",
        )
    table = counts.tables[0, 1].tocsr()[rows][:, columns].toarray()
    return pd.DataFrame(table, index.rename(x), header.rename(y), np.int64)


def _sorted(totals: pd.Series, dtype: Any) -> tuple[NDArray[np.intp], pd.Index]:
    """The positions of the levels that occur, in order and with missing last; and those levels."""
    levels = pd.Series(totals.index.to_numpy(object)).infer_objects()[totals.to_numpy() > 0]
    known = levels.dropna()
    if isinstance(dtype, pd.CategoricalDtype) and known.isin(dtype.categories).all():
        order = dtype.categories.get_indexer(known).argsort()
    else:
        order = level_order(pd.Index(known))
    levels = pd.concat([known.iloc[order], levels[levels.isna()]])
    return levels.index.to_numpy(), pd.Index(levels)


def cramers_v_matrix(frame: Any, *, bias_correction: bool = False) -> pd.DataFrame:
    """Compute Cramér's V for all pairs of the frame's columns, as `fastcrime.association` does.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> frame = dd.from_dict({"type": list("aabb"), "beat": [7, 7, 9, 9]}, npartitions=2)
    >>> float(cramers_v_matrix(frame).loc["type", "beat"])
    1.0
    """
    return add_up(frame, PairCounts.of).cramers_v(bias_correction=bias_correction)


def fit_naive_bayes(
    frame: Any, features: Sequence[Hashable], target: Hashable = "type", model: "CategoricalNB | None" = None
) -> "Pipeline":
    """Fit Naive Bayes to columns of any labels, in two passes: one for their levels, and one to count.

    A missing feature is a level of its own. A row without a `target` is left out, and one with a ``count``
    weighs that much.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
    features : list of column names
    target : column name
    model : fastcrime.naive_bayes.CategoricalNB, optional
        Its settings are used. By default, a value that was never seen is passed over in predicting.

    Returns
    -------
    sklearn.pipeline.Pipeline
        Fitted. It takes a pandas frame with those columns; its last step is the model.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> frame = dd.from_dict({"premise": ["bar", "bar", "shop"], "type": ["fight", "fight", "theft"]}, 3)
    >>> fit_naive_bayes(frame, ["premise"]).predict(pd.DataFrame({"premise": ["bar"]})).tolist()
    ['fight']
    """
    from sklearn.base import clone
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    from fastcrime.naive_bayes import CategoricalNB

    if isinstance(features, str) or not len(features) or target in features:
        raise InputError(f"`features` must be a list of columns other than {target!r}, not {features!r}.")
    fitted = CategoricalNB(handle_unknown="ignore") if model is None else clone(model)
    frame = _only(frame, [*features, target], ["count"]).dropna(subset=[target])
    seen = add_up(
        frame,
        lambda part: [pd.Index(np.asarray(part[name].unique())) for name in features],
        lambda ours, theirs: [a.append(b).unique() for a, b in zip(ours, theirs, strict=True)],
    )
    levels = {name: found.sort_values() for name, found in zip(features, seen, strict=True)}
    counts = add_up(
        frame, lambda part: fitted.count(level_codes(part, levels), part[target], part.get("count"))
    )
    return make_pipeline(
        FunctionTransformer(level_codes, kw_args={"levels": levels}), fitted.fit_counts(counts)
    )


def level_codes(table: pd.DataFrame, levels: Mapping[Hashable, pd.Index]) -> NDArray[np.int32]:
    """Each value's place among its column's levels, or -1."""
    codes = np.empty((len(table), len(levels)), np.int32, order="F")
    for column, (name, known) in enumerate(levels.items()):
        local, found = pd.factorize(table[name])
        missing = len(known) - 1 if known.hasnans else -1
        codes[:, column] = np.append(known.get_indexer(np.asarray(found)), missing)[local]
    return codes


def density_grid(
    frame: Any,
    projection: Projection,
    grid: Grid,
    *,
    bandwidth: float,
    kernel: str = "gaussian",
    mask: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """Estimate the offences per m² in each cell, from ``longitude``, ``latitude`` and any ``count``.

    `bandwidth` (in metres), `kernel` and `mask` are as for `fastcrime.density.density_grid`.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
        Rows without a place are left out.
    projection : fastcrime.geo.Projection
    grid : fastcrime.geo.Grid
        In that projection.

    Returns
    -------
    ndarray of the grid's shape

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> frame = dd.from_dict({"longitude": [5.0, 5.0, None], "latitude": [52.0, 52.0, None]}, npartitions=2)
    >>> grid = Grid.covering([[0, 0]], cell_m=500, margin_m=1000)
    >>> round(density_grid(frame, Projection(5, 52), grid, bandwidth=100).sum().item() * 500**2, 6)
    2.0
    """

    def count(part: pd.DataFrame) -> NDArray[np.float64]:
        part = part.dropna(subset=["longitude", "latitude"])
        points = projection.to_metres(part["longitude"], part["latitude"])
        return density.density_grid(
            points, grid.x, grid.y, bandwidth=bandwidth, kernel=kernel, weights=part.get("count"), mask=mask
        )

    return add_up(_only(frame, ["longitude", "latitude"], ["count"]), count)


def forecast_counts(frame: Any, area: "StudyArea", by: Sequence[str] | None = None) -> pd.DataFrame:
    """Count the offences in a study area, as `fastcrime.forecast.tally` does, with equal rows added up.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
    area : fastcrime.forecast.StudyArea
    by : list of str, optional
        Some of "day", "cell", "x", "y", "type" and "premise". By default all that the frame has, which is
        what ``History.of`` takes. Fewer give a smaller table.

    Returns
    -------
    pandas.DataFrame
        Those columns, sorted, and ``count``.

    Examples
    --------
    >>> import dask.dataframe as dd, shapely
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.forecast import StudyArea
    >>> area = StudyArea.within(shapely.box(-35.1, 39.9, -34.9, 40.1), cell_m=500)
    >>> frame = dd.from_pandas(synthetic_city(100, days=2).table, npartitions=3)
    >>> counts = forecast_counts(frame, area, by=["day"])
    >>> len(counts), int(counts["count"].sum())
    (2, 100)
    """
    from fastcrime.forecast import tally

    frame = _only(frame, ["time", "longitude", "latitude"], ["type", "premise", "count"])
    known = ["day", "cell", "x", "y", *(name for name in ("type", "premise") if name in frame.columns)]
    keys = known if by is None else list(by)
    if not keys or not set(keys) <= set(known):
        raise InputError(f"`by` must be a list of some of {known}, not {by!r}.")

    def summed(*parts: pd.DataFrame) -> pd.DataFrame:
        for name in parts[0].select_dtypes("category"):
            levels = reduce(pd.Index.union, (part[name].cat.categories for part in parts)).sort_values()
            parts = tuple(part.assign(**{name: part[name].cat.set_categories(levels)}) for part in parts)
        return pd.concat(parts).groupby(keys, dropna=False, as_index=False, observed=True)["count"].sum()

    return add_up(frame, lambda part: summed(tally(part, area)[[*keys, "count"]]), summed)
