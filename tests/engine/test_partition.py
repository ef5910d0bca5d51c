import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcrime._engine.backend import kernels
from fastcrime._engine.partition import CoordinateRangeError, partition


def skewed(n_dims):
    """A huge stack, a dense town and far outliers, so that several rounds are shared."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300_000, n_dims)).round(2)
    points[rng.random(len(points)) < 0.45] = 0.5
    points[:3] = np.array([[1e3], [1e6], [-1e9]])
    return points


@pytest.mark.parametrize(
    "points", [skewed(1), skewed(3), skewed(5), np.ones((70_000, 2))], ids=lambda points: str(points.shape)
)
def test_leaves_are_small_or_stacks_in_row_order(backend, points):
    placed = partition(kernels("partition"), points, 20, 3, boxed=True)
    n, starts = len(points), placed.starts
    assert_array_equal(starts, np.flatnonzero(placed.depth))
    assert_array_equal(np.sort(placed.rows), np.arange(n))
    assert_array_equal(placed.columns[:, :n].T, points[placed.rows])
    for side, extreme in enumerate((np.minimum, np.maximum)):
        assert_array_equal(placed.boxes[:, :, side], extreme.reduceat(points[placed.rows], starts[:-1]))

    within_stack = np.repeat(np.diff(starts) > 20, np.diff(starts))[1:] & (placed.depth[1:n] == 0)
    assert within_stack.sum() > 65_000
    assert not np.diff(placed.columns[:, :n])[:, within_stack].any()
    assert (np.diff(placed.rows)[within_stack] > 0).all()
    assert_array_equal(placed.rows, partition(kernels("partition"), points, 20, 1).rows)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e151])
@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (9, 1), (9, 3), (6, 5)])
def test_a_bad_coordinate_is_found_wherever_it_is(backend, shape, bad):
    for place in np.ndindex(shape):
        points = np.ones(shape)
        points[place] = bad
        with pytest.raises(CoordinateRangeError):
            partition(kernels("partition"), points, 4, 1)
