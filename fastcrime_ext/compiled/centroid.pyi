import numpy as np
from numpy.typing import NDArray

def build_lists(
    centroids: NDArray[np.float64],
    west: float,
    south: float,
    cell: float,
    manhattan: bool,
    budget: int,
    part: int,
    parts: int,
    candidates: NDArray[np.int32],
    table: NDArray[np.int32],
    lists: NDArray[np.int32],
) -> None: ...
def look_up(
    points: NDArray[np.float64],
    centroids: NDArray[np.float64],
    west: float,
    south: float,
    cell: float,
    table: NDArray[np.int32],
    lists: NDArray[np.int32],
    manhattan: bool,
    start: int,
    stop: int,
    distance: NDArray[np.float64],
    index: NDArray[np.int64],
) -> int: ...
def scan(
    points: NDArray[np.float64],
    centroids: NDArray[np.float64],
    manhattan: bool,
    largest: float,
    slabs: int,
    start: int,
    stop: int,
    scratch: NDArray[np.float64],
    places: NDArray[np.int32],
    distance: NDArray[np.float64],
    index: NDArray[np.int64],
) -> bool: ...
