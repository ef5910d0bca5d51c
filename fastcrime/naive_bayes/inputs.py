"""Check what a Naive Bayes model is given, in scikit-learn's words but without its passes over the rows."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from fastcrime._engine.arrays import Floats
from fastcrime._engine.codes import as_column
from fastcrime._engine.fallback import Uncovered
from fastcrime._engine.labels import narrow_labels
from fastcrime._engine.optional import is_from


def check_dense(X: Any) -> None:
    if issparse(X) or (
        is_from("pandas", X, "DataFrame") and all(is_from("pandas", kind, "SparseDtype") for kind in X.dtypes)
    ):
        raise Uncovered("the input is sparse")


def checked_numbers(X: Any, model: Any) -> NDArray[Any]:
    """Make `X` a dense table of numbers. Its values are left for the kernels to check."""
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf"):
        X = check_array(X, dtype=None, ensure_all_finite=False, estimator=model, input_name="X")
    return X if X.dtype.kind in "biuf" else X.astype(np.float64)


def check_columns(X: Any, model: Any, *, reset: bool) -> None:
    """Record or compare the names and number of the columns. scikit-learn takes longer than a row does."""
    same = type(X) is np.ndarray and X.shape[1] == getattr(model, "n_features_in_", None)
    if not same or hasattr(model, "feature_names_in_"):
        validate_data(model, X, reset=reset, skip_check_array=True)


def checked_query(X: Any, model: Any) -> NDArray[Any]:
    """Read and check the rows that the fitted `model` is to judge."""
    if not hasattr(model, "classes_"):
        check_is_fitted(model, "classes_")
    rows = model._read(X)
    check_columns(X if hasattr(X, "shape") else rows, model, reset=False)
    return rows


def refuse_not_finite(X: NDArray[Any], model: Any) -> None:
    assert_all_finite(X, estimator_name=type(model).__name__, input_name="X")


def refuse_negative(X: NDArray[Any], name: str, *, truncated: bool) -> None:
    lowest = X.min(axis=0)
    negative = np.flatnonzero(lowest <= -1 if truncated else lowest < 0)
    if len(negative):
        raise ValueError(
            f"Negative values in data passed to {name} (input X). "
            f"Feature {negative[0]} has {lowest[negative[0]]}."
        )


def checked_labels(y: Any, n_rows: int, threads: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Find the sorted classes in `y`, and each row's place among them."""
    if len(getattr(y, "shape", ())) != 1:
        y = column_or_1d(np.asarray(y), warn=True)
    column = as_column(y, "y")
    if len(column) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: {[n_rows, len(column)]}"
        )
    classes, labels = narrow_labels(column, threads)
    return np.array(classes.tolist()) if classes.dtype.kind in "OUT" else classes, labels


def checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.ndim != 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, got {weights.ndim}D array.")
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}!")
    return np.require(weights, requirements="A")
