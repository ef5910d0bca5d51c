"""Twin of ``compiled/space.pxd``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import (
    lanes_abs,
    lanes_add,
    lanes_all,
    lanes_first,
    lanes_least,
    lanes_load,
    lanes_max,
    lanes_min,
    lanes_mul,
    lanes_sub,
)
from fastcrime_ext.jit.options import helper

Floats = NDArray[np.float64]

# NumPy integers, because Numba compiles a function anew for each plain integer constant that it is given.
MANHATTAN, EUCLIDEAN, CHEBYSHEV = np.arange(3)
ZERO, ONE, TWO, THREE = np.array([0, 1, 2, 3])


@helper
def _combine(metric: int, axis: int, total: Any, gap: Any) -> Any:
    gap = lanes_mul(gap, gap) if metric == EUCLIDEAN else lanes_abs(gap)
    if axis == 0:
        return gap
    return lanes_add(total, gap) if metric <= EUCLIDEAN else lanes_max(total, gap)


@helper
def to_points(metric: int, d: int, point: Floats, columns: Floats, stride: int, first: int) -> Any:
    total = lanes_all(0.0)
    for axis in range(d):
        gap = lanes_sub(lanes_load(columns, axis * stride + first), lanes_all(point[axis]))
        total = _combine(metric, axis, total, gap)
    return total


@helper
def to_boxes(metric: int, d: int, point: Floats, boxes: Floats, node: int) -> Any:
    total = lanes_all(0.0)
    for axis in range(d):
        here, at = lanes_all(point[axis]), 8 * (node * d + axis)
        gap = lanes_max(lanes_sub(lanes_load(boxes, at), here), lanes_sub(here, lanes_load(boxes, at + 4)))
        total = _combine(metric, axis, total, lanes_max(gap, lanes_all(0.0)))
    return total


@helper
def extent(values: Floats, start: int, stop: int) -> tuple[float, float]:
    if stop - start < 4:
        a, b, c = values[start], values[(start + stop) >> 1], values[stop - 1]
        return min(a, b, c), max(a, b, c)
    lows = highs = lanes_load(values, stop - 4)
    while start < stop - 4:
        lows, highs = lanes_min(lows, lanes_load(values, start)), lanes_max(highs, lanes_load(values, start))
        start += 4
    return lanes_first(lanes_least(lows)), -lanes_first(lanes_least(lanes_mul(highs, lanes_all(-1.0))))
