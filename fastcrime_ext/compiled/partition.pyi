import numpy as np
from numpy.typing import NDArray

def bound_rows(points: NDArray[np.float64], rows: NDArray[np.int64], box: NDArray[np.float64]) -> bool: ...
def count_cells(
    points: NDArray[np.float64],
    rows: NDArray[np.int64],
    box: NDArray[np.float64],
    bits: int,
    cells: NDArray[np.uint16],
    counts: NDArray[np.int64],
) -> None: ...
def place_rows(
    rows: NDArray[np.int64], cells: NDArray[np.uint16], offsets: NDArray[np.int64], placed: NDArray[np.int64]
) -> None: ...
def mark_splits(offsets: NDArray[np.int64], bits: int, leaf_rows: int, depth: NDArray[np.uint16]) -> None: ...
def refine(
    points: NDArray[np.float64],
    leaf_rows: int,
    rows: NDArray[np.int64],
    depth: NDArray[np.uint16],
    cells: NDArray[np.uint16],
    placed: NDArray[np.int64],
) -> None: ...
