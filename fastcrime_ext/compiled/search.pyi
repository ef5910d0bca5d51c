import numpy as np
from numpy.typing import NDArray

def list_neighbors(
    job: tuple[object, ...],
    start: int,
    stop: int,
    work: NDArray[np.float64],
    places: NDArray[np.int64],
    distances: NDArray[np.float64],
    neighbors: NDArray[np.int64],
) -> int: ...
def kth_distances(
    job: tuple[object, ...],
    start: int,
    stop: int,
    work: NDArray[np.float64],
    places: NDArray[np.int64],
    radii: NDArray[np.float64],
) -> int: ...
def count_votes(
    job: tuple[object, ...],
    start: int,
    stop: int,
    work: NDArray[np.float64],
    places: NDArray[np.int64],
    labels: NDArray[np.int32],
    by_distance: bool,
    tally_starts: NDArray[np.int64],
    tallies: NDArray[np.int64],
    votes: NDArray[np.float64],
    voted: NDArray[np.int32],
    shares: NDArray[np.float64],
    winners: NDArray[np.int64],
) -> int: ...
