import numpy as np
import pytest

from fastcrime.errors import InputError
from fastcrime.hotspots import gi_star


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("radius", [1, 2])
def test_agrees_with_esda(radius):
    from esda import G_Local, fdr
    from libpysal.weights import DistanceBand

    rng = np.random.default_rng(0)
    values, mask = rng.gamma(2, size=(12, 15)), rng.random((12, 15)) < 0.85
    values[2:6, 3:7] += 6
    square = DistanceBand(np.argwhere(mask), radius * 2**0.5 + 0.01, binary=True)
    theirs = G_Local(values[mask], square, transform="B", star=True, permutations=0)
    ours = gi_star(values, radius=radius, mask=mask)
    np.testing.assert_allclose(ours.z[mask], theirs.Zs, atol=1e-10)
    np.testing.assert_allclose(ours.p[mask], 2 * theirs.p_norm, atol=1e-12)
    np.testing.assert_array_equal((ours.hot | ours.cold)[mask], 2 * theirs.p_norm <= fdr(2 * theirs.p_norm))
    assert ours.hot.any()
    assert np.isnan(ours.z[~mask]).all()


def test_finds_both_hot_and_cold_spots():
    rates = np.full((40, 40), 20.0)
    rates[5:10, 5:10], rates[25:30, 25:30] = 40, 4
    found = gi_star(np.random.default_rng(0).poisson(rates))
    assert found.hot[6:9, 6:9].all()
    assert found.cold[26:29, 26:29].all()
    assert found.hot.sum() + found.cold.sum() <= 2 * 7 * 7


@pytest.mark.parametrize("rate", [0.002, 0.02, 0.3, 5])
def test_scattered_incidents_make_no_spots(rate):
    results = [gi_star(np.random.default_rng(seed).poisson(rate, (60, 60))) for seed in range(20)]
    assert sum((found.hot | found.cold).any() for found in results) <= 2


def test_an_empty_neighbourhood_in_sparse_data_is_not_cold():
    counts = np.random.default_rng(0).poisson(0.05, (60, 60))
    counts[10:16, 10:16] = 8
    found = gi_star(counts)
    assert found.hot[10:16, 10:16].all()
    assert not found.cold.any()


@pytest.mark.parametrize("counts", [np.zeros((5, 5)), np.full((5, 5), 0.1), [[3]], [[1, 9]]])
def test_a_map_with_nothing_to_compare_has_no_spots(counts):
    assert (gi_star(counts).q == 1).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": [1, 2]}, "shape"),
        ({"counts": [[np.nan, 1]]}, "holds nan"),
        ({"counts": [[-1, 1]]}, "holds -1"),
        ({"mask": [[True]]}, "`mask` must"),
        ({"mask": [[False, False]]}, "no cell"),
        ({"radius": 1.5}, "radius"),
        ({"alpha": 5}, "alpha"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        gi_star(**{"counts": [[1, 2]]} | change)
