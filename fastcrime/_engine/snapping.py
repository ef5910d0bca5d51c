"""Driver of the kernel that finds the nearest straight span of street to each point."""

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.backend import compiled
from fastcrime._engine.threads import for_chunks

_CELLS_A_SPAN = 4  # The quickest on Chicago's streets.


def nearest_spans(
    points: Floats, spans: Floats, within_m: float, threads: int
) -> tuple[NDArray[np.int64], Floats]:
    """For each finite point, the first nearest of `spans` (x, y, x, y) and the share of the way along it.

    With none `within_m`, it is the number of spans. There must be a span, and none without a length.
    """
    points, spans = (np.ascontiguousarray(values, np.float64) for values in (points, spans))
    step = spans[:, 2:] - spans[:, :2]
    length = np.hypot(*step.T)
    # A stray line must not widen the cells.
    low, high = np.quantile(spans.reshape(-1, 2), [0.001, 0.999], axis=0)
    cells = _CELLS_A_SPAN * len(spans)
    cell_m = max(np.sqrt((high - low).prod() / cells), (high - low).max() / cells, length.sum() / cells)
    shape = ((high - low) / cell_m).astype(np.int64) + 1
    parts = np.ceil(length / cell_m).astype(np.int64)
    span = np.repeat(np.arange(len(spans)), parts)
    share = (np.arange(len(span)) - (parts.cumsum() - parts)[span] + 0.5) / parts[span]
    middles = spans[span, :2] + share[:, np.newaxis] * step[span]
    column, row = ((middles - low) / cell_m).clip(0, shape - 1).astype(np.int64).T
    cell = row * shape[0] + column
    first_listed = np.append(0, np.bincount(cell, minlength=shape.prod()).cumsum())
    listed = span[np.argsort(cell)]
    grid = first_listed, listed, *low, cell_m, shape[0]
    nearest, along, snap = np.empty(len(points), np.int64), np.zeros(len(points)), compiled("network").snap

    def task(_: int, start: int, stop: int) -> None:
        snap(points, spans, *grid, within_m, start, stop, nearest, along)

    # With a long reach, a point far from every street looks at most of them.
    chunk = int(np.clip(1e8 / min(len(listed), (4 * within_m / cell_m + 3) ** 2), 1, 16_384))
    for_chunks(task, len(points), chunk=chunk, threads=threads)
    return nearest, along
