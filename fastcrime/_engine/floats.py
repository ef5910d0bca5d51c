"""Turn a user's numbers into the floats that kernels read."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.optional import is_missing
from fastcrime.errors import InputError


def as_floats(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """Give `values` as a C-ordered array, in which all that is missing or masked is NaN."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        if array.dtype.kind == "O":
            array = np.where(is_missing(array), np.nan, array)
        if isinstance(values, np.ma.MaskedArray):
            array = np.where(np.ma.getmaskarray(values), np.nan, array)
        floats = np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be an array of real numbers: {error}.") from None
    return floats if floats.flags.aligned else floats.copy()
