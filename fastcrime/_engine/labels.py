"""Turn class labels into codes without sorting them all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

_SMALL = 2000


def encode_labels(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Return the sorted classes of the 1-D `y` and each row's code, or refuse `y` as scikit-learn does."""
    if y.dtype.kind in "iu" and y.min() >= 0 and y.max() < min(len(y), 1 << 16):
        present = np.zeros(int(y.max()) + 1, bool)
        present[y] = True
        classes = np.flatnonzero(present).astype(y.dtype)
        codes = y.astype(np.int32) if present.all() else (present.cumsum(dtype=np.int32) - 1)[y]
    elif len(y) > _SMALL and y.dtype.kind in "biufOU":
        import pandas as pd

        codes, distinct = pd.factorize(y, use_na_sentinel=False)
        check_classification_targets(distinct.astype(y.dtype).repeat(2))
        classes, order = np.unique(distinct.astype(y.dtype), return_inverse=True)
        codes = order.astype(np.int32)[codes]
    else:
        check_classification_targets(y)
        classes, inverse = np.unique(y, return_inverse=True)
        return classes, inverse.astype(np.int32)
    if 2 * len(classes) > len(y):
        check_classification_targets(y)  # For its warning that these may be measurements.
    return classes, codes
