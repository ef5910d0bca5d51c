"""Turn class labels into codes without sorting them all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from fastcrime._engine.codes import encode, sample_of


def encode_labels(y: NDArray[Any], threads: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the sorted classes of the 1-D `y` and each row's code, or refuse `y` as scikit-learn does."""
    classes, codes = narrow_labels(y, threads)
    if 2 * len(classes) > len(y):
        check_classification_targets(y)  # For its warning that these may be measurements.
    return classes.astype(y.dtype), codes


def narrow_labels(column: Any, threads: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """As `encode_labels`, for any result of `as_column`."""
    coded = encode(column, threads)
    if coded.has_missing:
        raise ValueError("Input y contains NaN.")
    occurring = np.bincount(sample_of(coded.codes), minlength=coded.size)
    if not occurring.all():
        occurring = coded.totals()
    used = np.flatnonzero(occurring)
    classes = np.asarray(coded.levels)[used]
    if classes.dtype.kind not in "biu":
        check_classification_targets(classes.repeat(2))  # Twice, or it warns that no label repeats.
    order = np.argsort(classes)
    if np.array_equal(used[order], np.arange(len(used))):
        return classes[order], coded.codes
    places = np.zeros(coded.size, coded.codes.dtype)
    places[used[order]] = np.arange(len(used))
    codes = places.take(coded.codes)
    codes.flags.writeable = False  # Like all codes, so that Numba compiles a kernel once.
    return classes[order], codes
