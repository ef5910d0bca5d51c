"""The drop-ins for scikit-learn's `silhouette_samples` and `silhouette_score`.

They import scikit-learn when they are called, as the jobs that score places need none of it.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from fastcrime._engine.arguments import covered_metric, is_n_jobs
from fastcrime._engine.drop_in_function import DropInFunction
from fastcrime._engine.fallback import Uncovered, is_array_like, is_count, log_call
from fastcrime._engine.partition import CoordinateRangeError
from fastcrime._engine.silhouette import silhouettes
from fastcrime._engine.threads import thread_count

_MAX_SPARSE_DIMS = 64  # Sparse input up to this width is made dense; a convention.
_TAKE_SPARSE = ("euclidean", "l2", "manhattan", "l1", "cityblock")  # For others, scikit-learn refuses it.
_KEEP_FLOAT32 = ("euclidean", "l2")  # For these, scikit-learn's result has the input's type.


@DropInFunction
def silhouette_samples(X: Any, labels: ArrayLike, *, metric: Any = "euclidean", **kwds: Any) -> NDArray[Any]:
    """Give each row's silhouette, as scikit-learn's function does.

    It is ``(b - a) / max(a, b)``, where `a` is the row's mean distance to the others of its cluster, and `b` its
    least mean distance to another cluster. A row that is alone in its cluster has 0.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,)
        Each value is a cluster, -1 too: leave noise out first.
    metric : str or callable
        Euclidean, Manhattan, Chebyshev and haversine run on the kernels, and any other on scikit-learn.
    **kwds
        `n_jobs` is the number of threads, every usable core by default. Any other goes to scikit-learn's metric.

    Returns
    -------
    ndarray of shape (n_samples,)

    Examples
    --------
    >>> silhouette_samples([[0], [2], [5], [9]], ["north", "north", "south", "south"]).round(2).tolist()
    [0.71, 0.6, 0.0, 0.5]
    """
    return _of_rows("silhouette_samples", X, labels, metric, kwds)


@DropInFunction
def silhouette_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """Give the mean of `silhouette_samples`, as scikit-learn's function does.

    Parameters
    ----------
    X, labels, metric, **kwds
        As for `silhouette_samples`.
    sample_size : int, optional
        Use only so many random rows: those that scikit-learn draws with the same `random_state`.
    random_state : int or numpy.random.RandomState, optional

    Examples
    --------
    >>> round(silhouette_score([[0], [2], [5], [9]], ["north", "north", "south", "south"]), 3)
    0.454
    """
    from sklearn.metrics import silhouette_score as namesake
    from sklearn.utils import check_random_state, check_X_y

    try:
        _covered_metric(X, labels, metric, kwds)
        if not (sample_size is None or is_count(sample_size)):
            raise Uncovered(f"sample_size is {sample_size!r}")
        seeded = is_count(random_state, 0) and random_state < 2**32
        if not (seeded or isinstance(random_state, np.random.RandomState | None)):
            raise Uncovered(f"random_state is {random_state!r}")
    except Uncovered as reason:
        log_call("silhouette_score", str(reason))
    else:
        if sample_size is not None:
            X, codes = check_X_y(X, labels, accept_sparse="csr")
            drawn = check_random_state(random_state).permutation(len(codes))[:sample_size]
            X, labels = X[drawn], codes[drawn]
        return float(_of_rows("silhouette_score", X, labels, metric, kwds).mean())
    return namesake(X, labels, metric=metric, sample_size=sample_size, random_state=random_state, **kwds)


def _of_rows(call: str, X: Any, labels: Any, metric: Any, options: dict[str, Any]) -> NDArray[Any]:
    from sklearn.metrics import silhouette_samples as namesake
    from sklearn.preprocessing import LabelEncoder
    from sklearn.utils import check_X_y

    try:
        _covered_metric(X, labels, metric, options)
        X, labels = check_X_y(X, labels, accept_sparse="csr")
        # Again, as a frame of sparse columns has only now become sparse.
        name = _covered_metric(X, labels, metric, options)
        codes = LabelEncoder().fit_transform(labels)
        if not 1 < (count := codes.max() + 1) < len(codes):
            raise Uncovered(f"there are {count} labels for {len(codes)} rows")
        rows = np.asarray(X.toarray() if issparse(X) else X, np.float64)
        found = silhouettes(rows, codes, name, thread_count(options.get("n_jobs")))
    except (Uncovered, CoordinateRangeError) as reason:
        log_call(call, str(reason))
    else:
        log_call(call, None)
        return found.astype(np.float32) if X.dtype == np.float32 and metric in _KEEP_FLOAT32 else found
    return namesake(X, labels, metric=metric, **options)


def _covered_metric(X: Any, labels: Any, metric: Any, options: dict[str, Any]) -> str:
    if not ((issparse(X) or is_array_like(X)) and is_array_like(labels)):
        raise Uncovered("the rows or the labels are not an array")
    if not isinstance(metric, str):
        raise Uncovered(f"metric is {metric!r}")
    if issparse(X) and (X.shape[-1] > _MAX_SPARSE_DIMS or metric not in _TAKE_SPARSE):
        raise Uncovered("the input is sparse")
    known = {"n_jobs", "p"} if metric == "minkowski" else {"n_jobs"}
    if options.keys() - known or not is_n_jobs(options.get("n_jobs")):
        raise Uncovered(f"the metric has the settings {options!r}")
    return covered_metric(metric, options.get("p", 2))
