import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from fastcrime._engine import smoothing


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (23, 31)])
@pytest.mark.parametrize("deviation", [0.3, 2.0, 15.0])
def test_it_is_a_gaussian_filter_seen_through_the_mask(shape, deviation, monkeypatch):
    monkeypatch.setattr(smoothing, "_CHUNK_PRODUCTS", 1)
    rng = np.random.default_rng(0)
    mask = rng.random(shape) < 0.6
    mask[1:2], mask[0, 0] = False, True
    maps = rng.random((*shape, 3)) * mask[..., np.newaxis]
    radius = int(np.ceil(smoothing.REACH * deviation))
    expected = gaussian_filter(maps, deviation, mode="constant", radius=radius, axes=(0, 1))[mask]
    alone, shared = (smoothing.blur(maps[mask], smoothing.Runs.of(mask), deviation, n) for n in (1, 3))
    np.testing.assert_allclose(alone, expected, rtol=1e-12)
    np.testing.assert_array_equal(alone, shared)


def test_maps_of_another_area_are_refused():
    with pytest.raises(ValueError, match="each of 4 cells"):
        smoothing.blur(np.ones((3, 1)), smoothing.Runs.of(np.ones((2, 2), bool)), 1.0, 1)
