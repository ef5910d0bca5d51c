"""Driver of the density kernels: the mass that events put in each cell.

Integrating each event's kernel over each cell is exact, and is done whenever it is cheap. Otherwise events
are first shared out over a lattice by a cubic B-spline, whose known variance is then taken off the kernel.
For a Gaussian the lattice follows the bandwidth, not the cells, so the error is the same on any grid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fastcrime._engine.arrays import Floats
from fastcrime._engine.backend import compiled
from fastcrime._engine.threads import for_chunks
from fastcrime.errors import InputError

REACH = {"gaussian": 7.0, "quartic": 1.0}  # In bandwidths. Beyond 7, a normal tail holds 1e-12.
LATTICE_REACH = 5.5  # A normal tail beyond this holds 2e-8, far below the error of the lattice.
NODES_PER_BANDWIDTH = 6  # Enough for `density_grid`'s stated error of 0.005%.
STRIP = 32  # Columns blurred at once, as in the kernel.
MIN_QUARTIC_NODES = 12  # Cells a bandwidth, enough for `density_grid`'s stated error of 0.2%.
MAX_NODES = 40_000_000  # 320 MB of float64; a convention.
CHEAP_NS, MAX_NS = 2e7, 1e12  # Conventions: stay exact below about 20 ms, and refuse above 1,000 s.


@dataclass(frozen=True)
class Axis:
    """`size` cells, each `step` wide, from `edge` upwards."""

    edge: float
    step: float
    size: int

    @property
    def edges(self) -> Floats:
        return self.edge + self.step * np.arange(self.size + 1)

    def cells_within(self, reach: float) -> float:
        """How many cells one event can touch."""
        return min(self.size, 2 * reach / self.step + 1)


def cell_masses(
    points: Floats, weights: Floats, x: Axis, y: Axis, kernel: str, bandwidth: float, threads: int
) -> Floats:
    """Spread the `weights` of finite `points` over the cells; of shape (y.size, x.size)."""
    exact_ns = len(points) * _event_ns(x, y, kernel, bandwidth)
    if exact_ns > CHEAP_NS and kernel == "gaussian":
        box = np.empty((2, 2))
        compiled("partition").bound_points(points, box)
        across, along = box.T.tolist()
        nodes = _lattice(across, x, bandwidth), _lattice(along, y, bandwidth)
        if nodes[0].size * nodes[1].size < min(MAX_NODES, exact_ns / 15):
            mass = _spline_binned(points, weights, *nodes, threads)
            halfway, masses = np.empty((nodes[0].size, _in_strips(y.size))), np.empty((y.size, x.size))
            _blur(mass, nodes[1], y, bandwidth, threads, halfway)
            halfway[:, y.size :] = 0
            _blur(halfway, nodes[0], x, bandwidth, threads, masses)
            return masses
    elif exact_ns > CHEAP_NS and bandwidth >= MIN_QUARTIC_NODES * max(x.step, y.step):
        padded = (x.size + 2 * bandwidth / x.step) * (y.size + 2 * bandwidth / y.step)
        if padded < min(MAX_NODES, exact_ns / 100):
            return _quartic_by_lattice(points, weights, x, y, bandwidth, threads)
    if exact_ns > MAX_NS:
        raise InputError(
            f"A `bandwidth` of {bandwidth:g} spreads each of {len(points):,} events over too many cells. "
            "Use a narrower one, or larger cells.",
            "over_limit",
        )
    return _exact(points, weights, x, y, kernel, bandwidth, threads)


def share_inside(mask: NDArray[np.bool_], x: Axis, y: Axis, kernel: str, bandwidth: float) -> Floats:
    """The mass in each cell if one event were spread evenly over every cell of `mask`."""
    from scipy.signal import fftconvolve

    reach = REACH[kernel] * bandwidth
    around = [_centred(axis.step, int(min(axis.size - 1, reach / axis.step + 1))) for axis in (x, y)]
    order = int(np.clip(8 * max(x.step, y.step) / bandwidth, 2, 48))
    offsets, shares = np.polynomial.legendre.leggauss(order)
    points = np.stack(np.meshgrid(offsets * x.step / 2, offsets * y.step / 2), axis=-1).reshape(-1, 2)
    stencil = _exact(points, np.outer(shares, shares).ravel() / 4, around[0], around[1], kernel, bandwidth, 1)
    return fftconvolve(mask.astype(np.float64), stencil, mode="same")


def _event_ns(x: Axis, y: Axis, kernel: str, bandwidth: float) -> float:
    """A rough cost of one event, with conventional weights; it only chooses the route."""
    across, along = (axis.cells_within(REACH[kernel] * bandwidth) for axis in (x, y))
    return 20 * (across + along) + (0.3 if kernel == "gaussian" else 3) * across * along


def _in_bands(add: Callable[..., None], events: int, batch: int, rows: int, threads: int) -> None:
    """Call ``add(events, worker, first row, last row)``, with a band of rows for each thread."""
    for first in range(0, events, batch):
        task = partial(add, slice(first, first + batch))
        for_chunks(task, rows, chunk=-(-rows // threads), threads=threads)


def _exact(
    points: Floats, weights: Floats, x: Axis, y: Axis, kernel: str, bandwidth: float, threads: int
) -> Floats:
    loop, mass = compiled("density").add_kernels, np.zeros((y.size, x.size))
    settings = _frame(x, y), kernel == "quartic", bandwidth, REACH[kernel]

    def add(some: slice, _: int, start: int, stop: int) -> None:
        scratch = np.empty((3, max(mass.shape) + 1))
        loop(points[some], weights[some], *settings, start, stop, scratch, mass)

    event_ns = _event_ns(x, y, kernel, bandwidth)
    threads = threads if len(points) * event_ns > 1e6 else 1
    _in_bands(add, len(points), 1 + int(2e8 / event_ns), y.size, threads)
    return mass


def _spline_binned(points: Floats, weights: Floats, x: Axis, y: Axis, threads: int) -> Floats:
    loop, mass = compiled("density").add_splines, np.zeros((y.size, x.size))

    def add(some: slice, _: int, start: int, stop: int) -> None:
        loop(points[some], weights[some], _frame(x, y), start, stop, mass)

    _in_bands(add, len(points), 1 << 21, y.size, threads)
    return mass


def _lattice(span: list[float], cells: Axis, bandwidth: float) -> Axis:
    """Nodes under the part of the events' `span` that can reach the cells."""
    step, reach = bandwidth / NODES_PER_BANDWIDTH, LATTICE_REACH * bandwidth
    low = max(span[0], cells.edge - reach)
    high = min(span[1], cells.edge + cells.size * cells.step + reach)
    return Axis(low - 2 * step, step, _in_strips(int(min(max(high - low, 0) / step, MAX_NODES)) + 5))


def _blur(mass: Floats, nodes: Axis, cells: Axis, bandwidth: float, threads: int, blurred: Floats) -> None:
    """Carry `mass` from nodes to cells along its first axis, into the first columns of `blurred`."""
    spread, reach = np.sqrt(bandwidth**2 - nodes.step**2 / 3), LATTICE_REACH * bandwidth
    edges, centres = cells.edges, nodes.edges[1:] - nodes.step / 2
    band = min(nodes.size, int((cells.step + 2 * reach) / nodes.step) + 1)
    first = np.minimum(centres.searchsorted(edges[:-1] - reach), nodes.size - band).astype(np.int64)
    shares, loop = np.empty((cells.size, band)), compiled("density").blur

    def integrate(_: int, start: int, stop: int) -> None:
        some = np.s_[start:stop, np.newaxis]
        offsets = (edges[some] - centres[first[some] + np.arange(band)]) / spread
        np.subtract(ndtr(offsets + cells.step / spread), ndtr(offsets), out=shares[start:stop])

    for_chunks(integrate, cells.size, chunk=1 + 9000 // band, threads=threads)
    width, chunk = mass.shape[1], STRIP * (1 + 2**16 // shares.size)
    for_chunks(
        lambda _, *span: loop(mass, first, shares, *span, blurred), width, chunk=chunk, threads=threads
    )


def _in_strips(size: int) -> int:
    """An odd number of strips: rows a power of two apart would evict each other from the cache."""
    return STRIP * (-(-size // STRIP) | 1)


def _quartic_by_lattice(
    points: Floats, weights: Floats, x: Axis, y: Axis, bandwidth: float, threads: int
) -> Floats:
    from scipy.signal import fftconvolve

    around = [_centred(axis.step, int(bandwidth / axis.step) + 5) for axis in (x, y)]
    wide_x, wide_y = (
        Axis(axis.edge - halo.size // 2 * axis.step, axis.step, axis.size + halo.size - 1)
        for axis, halo in zip((x, y), around, strict=True)
    )
    stencil = _exact(np.zeros((1, 2)), np.ones(1), around[0], around[1], "quartic", bandwidth, 1)
    for axis in (0, 1):
        stencil -= np.diff(stencil, 2, axis=axis, prepend=0, append=0) / 6
    mass = fftconvolve(_spline_binned(points, weights, wide_x, wide_y, threads), stencil, mode="valid")
    mass[mass < 1e-13 * weights.sum() * stencil.max()] = 0  # The transform leaves noise where nothing is.
    return mass


def _centred(step: float, half: int) -> Axis:
    return Axis(-(half + 0.5) * step, step, 2 * half + 1)


def _frame(x: Axis, y: Axis) -> Floats:
    return np.array([x.edge, y.edge, x.step, y.step], dtype=np.float64)
