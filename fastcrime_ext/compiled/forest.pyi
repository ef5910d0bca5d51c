import numpy as np
from numpy.typing import NDArray

def add_leaves(
    rows: NDArray[np.float32],
    columns: NDArray[np.int32],
    thresholds: NDArray[np.float64],
    leaves: NDArray[np.float64],
    depth: int,
    start: int,
    stop: int,
    scores: NDArray[np.float64],
) -> None: ...
