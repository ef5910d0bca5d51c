"""Short names for the types of array that annotations use most."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Indices = NDArray[np.intp]  # Positions, or the number of each row's group.
Mask = NDArray[np.bool_]
