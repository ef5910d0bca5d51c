"""Driver of the kernel that blurs maps over a study area."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import compiled
from fastcrime._engine.threads import for_chunks

REACH = 3.5  # In standard deviations; a convention. The two tails beyond it hold 0.05%.
_CHUNK_PRODUCTS = 10_000_000  # Multiplications by one task; a convention.


@dataclass(frozen=True, eq=False)
class Runs:
    """The cells of a mask as runs of neighbours along rows, in the layout that the kernel describes."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    firsts: NDArray[np.int64]
    width: int

    @classmethod
    def of(cls, mask: NDArray[np.bool_]) -> "Runs":
        row, column = np.nonzero(mask)
        starts = np.flatnonzero((np.diff(column, prepend=-2) != 1) | (np.diff(row, prepend=-1) != 0))
        rows = row[starts].searchsorted(np.arange(len(mask) + 1))
        return cls(rows, column[starts], np.append(starts, len(row)), mask.shape[1])


def blur(maps: NDArray[np.float64], runs: Runs, deviation: float, threads: int) -> NDArray[np.float64]:
    """Blur each column of `maps` by a Gaussian whose `deviation` is in cells. What leaves the area is lost."""
    if maps.ndim != 2 or len(maps) != runs.firsts[-1] or not maps.size:
        raise ValueError(f"maps must have a row for each of {runs.firsts[-1]} cells, not shape {maps.shape}.")
    maps = np.ascontiguousarray(maps, dtype=np.float64)
    reach = int(np.ceil(REACH * deviation))
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    taps /= taps.sum()
    blurred, loop, rows = np.zeros_like(maps), compiled("smoothing").blur_rows, len(runs.rows) - 1

    def work(_: int, start: int, stop: int) -> None:
        line = np.empty((runs.width + len(taps), maps.shape[1]))
        loop(maps, runs.rows, runs.columns, runs.firsts, taps, start, stop, line, blurred)

    for_chunks(work, rows, chunk=1 + rows * _CHUNK_PRODUCTS // (2 * maps.size * len(taps)), threads=threads)
    return blurred
