"""What the drop-ins take from pandas and Arrow, neither of which they require."""

import sys
from functools import cache
from importlib.util import find_spec
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray


@cache
def installed(library: str) -> bool:
    return find_spec(library) is not None


def is_from(library: str, value: Any, *classes: str) -> bool:
    """`isinstance` by name. It imports nothing: whoever made such a value has imported the library."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, attrgetter(*classes)(module))


def is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    if pandas := sys.modules.get("pandas"):  # Its NA refuses to be compared.
        return pandas.isna(values)
    missing = values != values
    return missing | np.equal(values, np.array(None)) if values.dtype == object else missing


def factorize(values: Any) -> tuple[NDArray[np.intp], Any]:
    """Each value's index among the distinct ones, or -1 if it is missing; and those, in any order.

    pandas hashes, which is faster than NumPy's sort.
    """
    if installed("pandas"):
        import pandas as pd

        return pd.factorize(values)
    indices, known = np.full(len(values), -1, np.intp), ~is_missing(values)
    levels, indices[known] = np.unique(values[known], return_inverse=True)
    return indices, levels
