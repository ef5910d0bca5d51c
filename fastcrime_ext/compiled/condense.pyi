import numpy as np
from numpy.typing import NDArray

def condense(
    ends: NDArray[np.int64],
    density: NDArray[np.float64],
    min_size: int,
    size: NDArray[np.int64],
    scratch: NDArray[np.int64],
    home: NDArray[np.int64],
    exit_density: NDArray[np.float64],
    family: NDArray[np.int64],
    life: NDArray[np.float64],
) -> int: ...
