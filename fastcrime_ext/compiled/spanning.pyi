import numpy as np
from numpy.typing import NDArray

def summarise(
    links: NDArray[np.int64], values: NDArray[np.float64], shared: bool, summary: NDArray[np.float64]
) -> None: ...
def find_edges(
    tree: tuple[NDArray[np.generic], ...],
    metric: int,
    core: NDArray[np.float64],
    slot_core: NDArray[np.float64],
    component: NDArray[np.float64],
    slot_component: NDArray[np.float64],
    start: int,
    stop: int,
    bounds: NDArray[np.float64],
    pending_gap: NDArray[np.float64],
    pending_slot: NDArray[np.int64],
    reach: NDArray[np.float64],
    nearest: NDArray[np.int64],
) -> None: ...
def join(
    resting: int,
    reach: NDArray[np.float64],
    nearest: NDArray[np.int64],
    component: NDArray[np.float64],
    bounds: NDArray[np.float64],
    parent: NDArray[np.int64],
    scratch: NDArray[np.int64],
    ends: NDArray[np.int64],
    lengths: NDArray[np.float64],
) -> tuple[int, int]: ...
