"""A Gaussian density of 250 m on 512 by 1024 cells."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from benchmarks.case import Case, Rival
from benchmarks.inputs import chicago
from benchmarks.limits import Limit, limit

BANDWIDTH_M = 250.0
CHECKED = slice(5, None, 16)  # The rows and columns of the map on which errors are measured.


@dataclass(frozen=True)
class Work:
    points: np.ndarray
    x: np.ndarray
    y: np.ndarray
    nodes: np.ndarray
    exact: np.ndarray


def prepare(rows: int | None) -> Work:
    points = np.ascontiguousarray(chicago(rows)[["x", "y"]])
    low, high = points.min(axis=0) - 4 * BANDWIDTH_M, points.max(axis=0) + 4 * BANDWIDTH_M
    x, y = np.linspace(low[0], high[0], 512), np.linspace(low[1], high[1], 1024)
    places, rows_there = np.unique(points, axis=0, return_counts=True)
    exact = (cell_means(places[:, 1], y) * rows_there) @ cell_means(places[:, 0], x).T
    nodes = np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1).reshape(-1, 2) / BANDWIDTH_M
    return Work(points, x, y, nodes, exact)


def cell_means(positions: np.ndarray, centres: np.ndarray) -> np.ndarray:
    step, apart = centres[1] - centres[0], centres[CHECKED, np.newaxis] - positions
    return (ndtr((apart + step / 2) / BANDWIDTH_M) - ndtr((apart - step / 2) / BANDWIDTH_M)) / step


def error_of(density: np.ndarray, work: Work) -> float:
    """The largest error against the exact cell means, as a share of their peak."""
    return np.abs(density[CHECKED, CHECKED] - work.exact).max() / work.exact.max()


def ours(work: Work) -> float:
    from fastcrime.density import density_grid

    return error_of(density_grid(work.points, work.x, work.y, bandwidth=BANDWIDTH_M), work)


def with_kdepy(work: Work) -> float:
    from KDEpy import FFTKDE

    # In bandwidths: given metres, it cuts the kernel short and is many times less accurate.
    density = FFTKDE(bw=1).fit(work.points / BANDWIDTH_M).evaluate(work.nodes)
    return error_of(density.reshape(len(work.x), len(work.y)).T * (len(work.points) / BANDWIDTH_M**2), work)


def agree(our_error: float, their_error: float) -> None:
    assert our_error < 5e-5
    assert our_error <= their_error + 1e-12 < 0.05


def least(work: Work) -> Limit:
    """Read events, write cells; multiply and add for 16 nodes an event, and along each axis to 5.5 bandwidths."""
    taps = sum(11 * BANDWIDTH_M / (centres[1] - centres[0]) for centres in (work.x, work.y))
    cells = len(work.x) * len(work.y)
    return limit(
        moved_bytes=work.points.nbytes + 8 * cells, operations=2 * (16 * len(work.points) + taps * cells)
    )


CASES = [
    Case(
        "Density, 300,000 of Chicago",
        prepare,
        ours,
        agree,
        (Rival("KDEpy FFTKDE", with_kdepy, 1),),
        rows=300_000,
        tracked_rows=(300_000,),
        twinned=False,
        limit=least,
    )
]
