import numpy as np
from numpy.typing import NDArray

def bound_points(points: NDArray[np.float64], box: NDArray[np.float64]) -> bool: ...
def count_cells(
    points: NDArray[np.float64],
    box: NDArray[np.float64],
    bits: int,
    cells: NDArray[np.uint16],
    counts: NDArray[np.int64],
) -> None: ...
def place_points(
    points: NDArray[np.float64],
    cells: NDArray[np.uint16],
    start: int,
    stop: int,
    offsets: NDArray[np.int64],
    columns: NDArray[np.float64],
    rows: NDArray[np.int64],
) -> None: ...
def mark_splits(offsets: NDArray[np.int64], bits: int, leaf_rows: int, depth: NDArray[np.uint16]) -> None: ...
def refine(
    columns: NDArray[np.float64],
    rows: NDArray[np.int64],
    depth: NDArray[np.uint16],
    leaf_rows: int,
    start: int,
    end: int,
    cells: NDArray[np.uint16],
    scratch: NDArray[np.int64],
) -> None: ...
