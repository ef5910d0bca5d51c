import numpy as np
from numpy.typing import NDArray

def add_kernels(
    points: NDArray[np.float64],
    weights: NDArray[np.float64],
    frame: NDArray[np.float64],
    quartic: bool,
    bandwidth: float,
    reach: float,
    start: int,
    stop: int,
    scratch: NDArray[np.float64],
    mass: NDArray[np.float64],
) -> None: ...
def add_splines(
    points: NDArray[np.float64],
    weights: NDArray[np.float64],
    frame: NDArray[np.float64],
    start: int,
    stop: int,
    mass: NDArray[np.float64],
) -> None: ...
def blur(
    mass: NDArray[np.float64],
    first: NDArray[np.int64],
    shares: NDArray[np.float64],
    start: int,
    stop: int,
    blurred: NDArray[np.float64],
) -> None: ...
