import numpy as np
from numpy.typing import NDArray

def blur_rows(
    maps: NDArray[np.float64],
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    firsts: NDArray[np.int64],
    taps: NDArray[np.float64],
    start: int,
    stop: int,
    line: NDArray[np.float64],
    blurred: NDArray[np.float64],
) -> None: ...
