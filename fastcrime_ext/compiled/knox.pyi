import numpy as np
from numpy.typing import NDArray

def arrange(
    squares: NDArray[np.int64], width: int, events: NDArray[np.float64], spans: NDArray[np.int64]
) -> None: ...
def shuffle(days: NDArray[np.int16], seeds: NDArray[np.uint64], dates: NDArray[np.int16]) -> None: ...
def count_pairs(
    events: NDArray[np.float64],
    spans: NDArray[np.int64],
    metres: NDArray[np.float64],
    dates: NDArray[np.int16],
    lags: NDArray[np.int16],
    start: int,
    stop: int,
    pending: NDArray[np.uint16],
    near: NDArray[np.int64],
    close: NDArray[np.int64],
) -> None: ...
