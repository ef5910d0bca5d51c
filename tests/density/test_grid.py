import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcrime.density import choose_bandwidth, density_grid
from fastcrime.errors import InputError
from fastcrime.geo import Projection
from tests.reference import density as slow

KERNELS = ["gaussian", "quartic"]
X, Y = np.arange(50, 1200, 100.0), np.arange(35, 700, 70.0)


@given(seed=st.integers(0, 1000), bandwidth=st.sampled_from([3, 40, 250, 9000]))
def test_gaussian_cell_means_are_exact(seed, bandwidth):
    rng = np.random.default_rng(seed)
    points, weights = rng.uniform(-300, 1500, (30, 2)), rng.uniform(0, 3, 30)
    expected = slow.density_grid(points, X, Y, bandwidth=bandwidth, weights=weights)
    ours = density_grid(points, X, Y, bandwidth=bandwidth, weights=weights)
    np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("bandwidth", [30, 130, 600, 9000])
def test_quartic_cell_means_are_exact(bandwidth):
    points, weights = np.array([[0, 0], [400, 350], [333, 91], [1215, 520]]), np.array([1, 2, 0.5, 1])
    expected = slow.density_grid(points, X, Y, bandwidth=bandwidth, kernel="quartic", weights=weights)
    ours = density_grid(points, X, Y, bandwidth=bandwidth, kernel="quartic", weights=weights)
    np.testing.assert_allclose(ours, expected, atol=3e-4 * expected.max())
    np.testing.assert_array_equal(ours > 0, expected > 0)


@pytest.mark.parametrize(
    ("kernel", "bandwidth", "error"),
    [("gaussian", 15, 5e-5), ("gaussian", 90, 5e-5), ("gaussian", 5000, 5e-5), ("quartic", 121, 2e-3)],
)
@pytest.mark.parametrize("places", [1, 40])
def test_large_jobs_keep_the_stated_error(kernel, bandwidth, error, places):
    x, y = np.arange(0, 900, 10.0), np.arange(0, 600, 8.0)
    points = np.random.default_rng(places).uniform(-40, 700, (places, 2))
    points[0] = 301.0, 203.0
    copies = 120_000 // places
    exact = copies * density_grid(points, x, y, bandwidth=bandwidth, kernel=kernel)
    many = np.tile(points, (copies, 1))
    ours = density_grid(many, x, y, bandwidth=bandwidth, kernel=kernel, n_jobs=1)
    assert 1e-10 < np.abs(ours - exact).max() / exact.max() < error
    assert ours.min() >= 0
    np.testing.assert_array_equal(
        ours, density_grid(many, x, y, bandwidth=bandwidth, kernel=kernel, n_jobs=3)
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_threads_do_not_change_exact_sums(kernel):
    points = np.random.default_rng(0).uniform(0, 1000, (8000, 2))
    one, three = (density_grid(points, X, Y, bandwidth=90, kernel=kernel, n_jobs=n) for n in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_a_kernel_is_round_on_the_ground_at_60_north():
    from pyproj import Geod

    projection, centres = Projection.around([0], [60]), np.array([-0.01, 0, 0.01])
    event = projection.to_metres([0], [60])
    for azimuth, metres, expected in [(0, 0, 1.5915e-5), (0, 100, 9.653e-6), (90, 100, 9.653e-6)]:
        x, y = projection.to_metres(*Geod(ellps="WGS84").fwd(0, 60, azimuth, metres)[:2])[0]
        density = density_grid(event, x + centres, y + centres, bandwidth=100)
        assert density[1, 1] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_event_outside_the_grid_adds_to_cells_near_it(kernel):
    assert density_grid([[-20, 35]], X, Y, bandwidth=100, kernel=kernel)[0, 0] > 1e-6
    assert not density_grid(np.full((50_000, 2), -1e200), X, Y, bandwidth=100, kernel=kernel).any()


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_narrow_kernel_on_a_corner_keeps_its_event(kernel):
    centres = np.arange(-750, 751, 500)
    events = density_grid([[0, 0]], centres, centres, bandwidth=100, kernel=kernel) * 500**2
    assert events.sum() == pytest.approx(1, abs=1e-10)
    assert events[1:3, 1:3] == pytest.approx(0.25, abs=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [30, 200, 3000])
def test_edge_correction_makes_even_crime_flat(kernel, bandwidth):
    points = np.stack(np.meshgrid(np.arange(2.5, 1200, 5), np.arange(2.5, 700, 5)), axis=-1).reshape(-1, 2)
    mask = np.add.outer(Y, X) < 1100
    density = density_grid(points, X, Y, bandwidth=bandwidth, kernel=kernel, mask=mask)
    np.testing.assert_allclose(density[mask], 1 / 25, rtol=3e-3)
    assert not density[~mask].any()


def test_falling_axes_and_no_events():
    points, mask = [[300, 200], [900, 650]], np.add.outer(Y, X) < 1100
    rising = density_grid(points, X, Y, bandwidth=80, mask=mask)
    np.testing.assert_allclose(density_grid(points, X, Y[::-1], bandwidth=80, mask=mask[::-1]), rising[::-1])
    assert not density_grid(np.empty((0, 2)), X, Y, bandwidth=80).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"points": [[np.nan, 0]]}, "NaN"),
        ({"points": np.ma.masked_equal([[0, 0]], 0)}, "NaN"),
        ({"weights": ["many"]}, "`weights` must be an array of real numbers"),
        ({"mask": np.where(np.add.outer(Y, X) < 1100, 1, np.nan)}, "`mask` holds NaN"),
        ({"points": [0, 0]}, "shape"),
        ({"x": [0, 1, 3]}, "evenly spaced"),
        ({"x": [1, 1]}, "evenly spaced"),
        ({"x": [0], "y": [0]}, "size of the cell"),
        ({"x": np.arange(20_000), "y": np.arange(20_000)}, "limit"),
        (
            {
                "points": np.zeros((10**6, 2)),
                "x": range(999),
                "y": range(999),
                "bandwidth": 1e5,
                "kernel": "quartic",
            },
            "too many cells",
        ),
        ({"bandwidth": 0}, "bandwidth"),
        ({"bandwidth": "scott"}, "bandwidth"),
        ({"kernel": "box"}, "kernel"),
        ({"weights": [-1]}, "negative"),
        ({"weights": [1, 1]}, "one a point"),
        ({"mask": np.ones((len(X), len(Y)))}, "y then x"),
        ({"mask": np.zeros((len(Y), len(X)))}, "no cell"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        density_grid(**{"points": [[0, 0]], "x": X, "y": Y, "bandwidth": 100} | change)


def test_the_bandwidth_follows_how_far_later_crime_strays():
    rng, centres = np.random.default_rng(0), np.arange(-10_000, 10_000, 100)
    sites = rng.uniform(-8000, 8000, (12, 2)).repeat(50, axis=0)
    times = np.tile(np.arange(50), 12)
    drift = rng.normal(scale=600, size=sites.shape) * (times >= 40)[:, None]
    assert choose_bandwidth(sites, times, centres, centres).bandwidth == 50
    assert 400 <= choose_bandwidth(sites + drift, times, centres, centres).bandwidth <= 800


@pytest.mark.parametrize(
    "form", [lambda t: t.tz_localize("Europe/London"), lambda t: t.date, lambda t: t.astype(str)]
)
def test_dates_of_any_kind_hold_out_the_same_events(form):
    points, times = np.random.default_rng(0).normal(400, 100, (30, 2)), pd.date_range("2024", periods=30)
    assert choose_bandwidth(points, form(times), X, Y) == choose_bandwidth(points, range(30), X, Y)
    with pytest.raises(InputError, match="must be dates"):
        choose_bandwidth(points, ["03/04/2024"] * 30, X, Y)


def test_without_distinct_times_a_random_fifth_is_held_out():
    points = np.random.default_rng(0).normal(400, 100, (200, 2))
    choice = choose_bandwidth(points, np.full(200, np.datetime64("2024-01")), X, Y)
    assert not choice.by_time
    assert choice.gain == pytest.approx(choose_bandwidth(points[::-1], None, X, Y).gain)
    with pytest.raises(InputError, match="needs 10 events"):
        choose_bandwidth(points[:9], None, X, Y)
