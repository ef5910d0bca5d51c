"""Answers for every row: a fitted model goes to each worker once, and is queried a partition at a time."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastcrime.distributed.counting import check_frame, one_node

if TYPE_CHECKING:
    from fastcrime.features import HotspotDistance


def predict(model: Any, frame: Any, *, skip_missing: bool = True) -> Any:
    """Classify each row with a fitted model, such as `KNeighborsClassifier` or a pipeline that ends in one.

    Parameters
    ----------
    model : classifier with ``predict_proba``
        It must fit in one worker's memory.
    frame : dask.dataframe.DataFrame
        The columns that the model was fitted on, and no others.
    skip_missing : bool, default True
        Leave blank the answer for a row that lacks a value. Pass False if the model takes such rows.

    Returns
    -------
    dask.dataframe.DataFrame
        Lazy, with the frame's index: ``predicted``, and a probability ``p_<class>`` for each class.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from fastcrime.neighbors import KNeighborsClassifier
    >>> model = KNeighborsClassifier(1).fit(pd.DataFrame({"x": [0.0, 9.0]}), ["arson", "theft"])
    >>> predict(model, dd.from_dict({"x": [1.0, None, 8.0]}, npartitions=2)).compute()
      predicted  p_arson  p_theft
    0     arson      1.0      0.0
    1       NaN      NaN      NaN
    2     theft      0.0      1.0
    """
    check_frame(frame)
    return _map_model(_predicted, model, frame, skip_missing)


def _predicted(part: pd.DataFrame, model: Any, skip_missing: bool) -> pd.DataFrame:
    rows = part.notna().all(axis=1).to_numpy() if skip_missing else np.ones(len(part), bool)
    probabilities = np.full((len(part), len(model.classes_)), np.nan)
    if rows.any():
        probabilities[rows] = model.predict_proba(part[rows])
    table = pd.DataFrame(probabilities, part.index, [f"p_{name}" for name in model.classes_], copy=False)
    best = np.where(rows, probabilities.argmax(axis=1), -1)
    table.insert(0, "predicted", pd.Categorical.from_codes(best, model.classes_))
    return table


def hotspot_distance(hotspots: "HotspotDistance", frame: Any) -> Any:
    """Give the metres from each row to the nearest hotspot, or NaN if it has no place.

    Parameters
    ----------
    hotspots : fastcrime.features.HotspotDistance
        Fitted on one machine, to a frame with ``longitude`` and ``latitude``.
    frame : dask.dataframe.DataFrame

    Returns
    -------
    dask.dataframe.DataFrame
        Lazy, with the frame's index and the transformer's output columns.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from fastcrime.features import HotspotDistance
    >>> hotspots = HotspotDistance().fit(pd.DataFrame({"longitude": [0.0], "latitude": [60.0]}))
    >>> frame = dd.from_dict({"longitude": [0.0, 0.01], "latitude": [60.0, 60.0]}, npartitions=2)
    >>> hotspot_distance(hotspots, frame).compute()["hotspot_distance_m"].round().tolist()
    [0.0, 558.0]
    """
    check_frame(frame, ["longitude", "latitude"])
    return _map_model(_distances, hotspots, frame[["longitude", "latitude"]])


def _distances(part: pd.DataFrame, hotspots: "HotspotDistance") -> pd.DataFrame:
    names = hotspots.get_feature_names_out()
    return pd.DataFrame(np.asarray(hotspots.transform(part)) if len(part) else None, part.index, names, float)


def _map_model(query: Callable[..., pd.DataFrame], model: Any, frame: Any, *settings: Any) -> Any:
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    meta = query(pd.DataFrame(index=pd.RangeIndex(0)), model, *settings)
    return frame.map_partitions(query, one_node(model), *settings, meta=meta, enforce_metadata=False)
