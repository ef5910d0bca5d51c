import numpy as np
from numpy.typing import NDArray

def shuffle(seeds: NDArray[np.uint64], start: int, stop: int, orders: NDArray[np.int16]) -> None: ...
def count_pairs(
    points: NDArray[np.float64],
    spans: NDArray[np.int64],
    metres: NDArray[np.float64],
    days: NDArray[np.int16],
    lags: NDArray[np.int16],
    start: int,
    stop: int,
    pending: NDArray[np.uint16],
    near: NDArray[np.int64],
    close: NDArray[np.int64],
) -> None: ...
