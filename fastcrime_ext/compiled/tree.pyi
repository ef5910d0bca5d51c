import numpy as np
from numpy.typing import NDArray

def bound_leaves(
    columns: NDArray[np.float64],
    starts: NDArray[np.int64],
    start: int,
    stop: int,
    leaf_boxes: NDArray[np.float64],
) -> None: ...
def link_nodes(
    starts: NDArray[np.int64],
    depth: NDArray[np.uint16],
    leaf_boxes: NDArray[np.float64],
    leaf_rows: int,
    spans: NDArray[np.int64],
    links: NDArray[np.int64],
    boxes: NDArray[np.float64],
) -> tuple[int, int]: ...
