"""Check the arguments that several drop-ins take. What the kernels do not cover raises `Uncovered`."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.fallback import Uncovered
from fastcrime._engine.partition import MAX_DIMS
from fastcrime._engine.tree import metric_name


def is_n_jobs(value: object) -> bool:
    """Tell whether joblib takes `value` for a number of jobs."""
    return value is None or (isinstance(value, Integral) and value != 0)


def covered_metric(metric: object, p: object, algorithm: object = "auto") -> str:
    """Name the one of `METRICS`, or "haversine", that scikit-learn's parameters mean."""
    on_sphere = metric == "haversine" and algorithm != "kd_tree"
    if (name := "haversine" if on_sphere else metric_name(metric, p)) is None:
        raise Uncovered(f"metric is {metric!r}")
    return name


def check_dims(n_dims: int, metric: str) -> None:
    """Refuse a number of columns that the spatial tree cannot hold under `metric`."""
    if n_dims > MAX_DIMS or (metric == "haversine" and n_dims != 2):
        raise Uncovered(f"the input has {n_dims} dimensions")


def covered_weights(sample_weight: Any, n_rows: int, **options: Any) -> NDArray[Any]:
    """Give each row its weight, from one number or an array. `options` are those of `check_array`."""
    from sklearn.utils import check_array

    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight", **options)
    if weights.shape != (n_rows,):
        raise Uncovered(f"sample_weight has the shape {weights.shape}")
    if not weights.any():
        raise Uncovered("sample_weight is all 0")
    return weights
