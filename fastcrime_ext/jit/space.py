"""Twin of ``compiled/space.pxd``.

The first three axes are spelt out. LLVM settles a helper's loops before it pastes the helper in, and would not
unroll them once `d` turns out to be a constant.
"""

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
def _part(metric: int, gap: Any) -> Any:
    return lanes_mul(gap, gap) if metric == EUCLIDEAN else lanes_abs(gap)


@helper
def _join(metric: int, total: Any, gap: Any) -> Any:
    return (
        lanes_add(total, _part(metric, gap)) if metric <= EUCLIDEAN else lanes_max(total, _part(metric, gap))
    )


@helper
def _apart(columns: Floats, at: int, x: float) -> Any:
    return lanes_sub(lanes_load(columns, at), lanes_all(x))


@helper
def to_points(metric: int, d: int, point: Floats, columns: Floats, stride: int, first: int) -> Any:
    total = _part(metric, _apart(columns, first, point[0]))
    if d > 1:
        total = _join(metric, total, _apart(columns, stride + first, point[1]))
    if d > 2:
        total = _join(metric, total, _apart(columns, 2 * stride + first, point[2]))
    for axis in range(3, d):
        total = _join(metric, total, _apart(columns, axis * stride + first, point[axis]))
    return total


@helper
def _outside(boxes: Floats, at: int, x: float) -> Any:
    below, above = _apart(boxes, at, x), lanes_sub(lanes_all(x), lanes_load(boxes, at + 4))
    return lanes_max(lanes_max(below, above), lanes_all(0.0))


@helper
def to_boxes(metric: int, d: int, point: Floats, boxes: Floats, node: int) -> Any:
    total = _part(metric, _outside(boxes, 8 * node * d, point[0]))
    if d > 1:
        total = _join(metric, total, _outside(boxes, 8 * (node * d + 1), point[1]))
    if d > 2:
        total = _join(metric, total, _outside(boxes, 8 * (node * d + 2), point[2]))
    for axis in range(3, d):
        total = _join(metric, total, _outside(boxes, 8 * (node * d + axis), point[axis]))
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
