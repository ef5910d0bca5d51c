import numpy as np
import pytest
import shapely
from pyproj import Geod, Transformer

from fastcrime.errors import InputError
from fastcrime.geo import Grid, Projection, place, placeholders, strays


@pytest.mark.parametrize("centre", [(-87.6, 41.9), (0, 60), (180, -17), (151.2, -33.9), (10, 89.9)])
@pytest.mark.parametrize(("radius_m", "error"), [(30_000, 2e-5), (300_000, 1.1e-3)])
def test_distances_are_true_metres(centre, radius_m, error):
    rng, earth = np.random.default_rng(0), Geod(ellps="WGS84")
    start = np.full((2, 400), np.reshape(centre, (2, 1)), dtype=float)
    longitude, latitude, _ = earth.fwd(*start, rng.uniform(0, 360, 400), rng.uniform(0, radius_m, 400))
    points = Projection.around(longitude, latitude).to_metres(longitude, latitude)
    true = earth.inv(longitude[1:], latitude[1:], longitude[:-1], latitude[:-1])[2]
    np.testing.assert_allclose(np.hypot(*np.diff(points, axis=0).T), true, rtol=error)


def test_round_trip_and_the_published_crs():
    projection = Projection(-6.0, 54.6)
    longitude, latitude = np.array([-7.5, np.nan, -5.5]), np.array([54.0, 55.0, 55.2])
    points = projection.to_metres(longitude, latitude)
    np.testing.assert_allclose(projection.to_degrees(points), [longitude, [54.0, np.nan, 55.2]], atol=1e-8)
    theirs = Transformer.from_crs(4326, projection.crs, always_xy=True).transform(-7.5, 54.0)
    np.testing.assert_allclose(points[0], theirs, atol=1e-6)


def test_a_false_coordinate_does_not_move_the_centre_even_as_most_rows():
    longitude, latitude = np.linspace([-87.7, 41.8], [-87.6, 41.9], 40).T
    placed = place([*longitude, *[0] * 60], [*latitude, *[0] * 60])
    assert -87.7 <= placed.projection.longitude <= -87.6
    assert placed.stray.tolist() == [False] * 40 + [True] * 60


@pytest.mark.parametrize(
    ("longitude", "latitude", "message"),
    [
        ([np.nan], [1], "No row"),
        ([49], [-123], "not a latitude"),
        ([5e5], [1], "not a longitude"),
        ([1], [1, 2], "length"),
    ],
)
def test_bad_degrees_are_named(longitude, latitude, message):
    with pytest.raises(InputError, match=message):
        Projection.around(longitude, latitude)


def test_a_stray_row_is_set_aside_and_named():
    placed = place([-87.63, -87.64, 0, np.nan], [41.88, 41.89, 0, np.nan])
    assert placed.usable.tolist() == [True, True, False, False]
    assert "1 row near latitude 0, longitude 0" in placed.notes[0]
    assert Grid.covering(placed.points[placed.usable], 100).size < 200


def test_a_second_town_and_a_thinly_covered_country_are_not_strays():
    rng = np.random.default_rng(0)
    city, town = rng.normal(0, 4000, (2000, 2)), rng.normal(300_000, 1000, (40, 2))
    assert not strays(np.concatenate([city, town])).any()
    assert strays(np.concatenate([city, town[:3]])).sum() == 3
    assert not strays(rng.uniform(0, 3e6, (60, 2))).any()


def test_busy_addresses_are_not_placeholders():
    spots = np.arange(16.0).reshape(8, 2)
    assert not placeholders(spots.repeat([60, 40, 20, 20, 20, 20, 10, 10], axis=0)).any()
    assert placeholders(spots.repeat([60, 40, 2, 2, 2, 2, 1, 1], axis=0)).sum() == 100


def test_cells_hold_their_west_and_south_edges():
    grid = Grid.covering([[-100, 0], [100, 199], [np.nan, 0]], 100)
    assert (grid.x.tolist(), grid.y.tolist()) == ([-50, 50, 150], [50, 150])
    assert grid.cell_of([[-100, 0], [0, 100], [200, 0], [np.nan, 0], [np.inf, -np.inf]]).tolist() == [
        0,
        4,
        -1,
        -1,
        -1,
    ]
    assert grid.count([[0, 100], [1, 101], [999, 0]], [2, 0.5, 7]).tolist() == [[0, 0, 0], [0, 2.5, 0]]
    np.testing.assert_array_equal(grid.cell_of(grid.centres), np.arange(6))
    assert grid.polygons([4])[0].bounds == (0, 100, 100, 200)
    assert grid.mask(shapely.box(0, 0, 400, 120)).tolist() == [[False, True, True], [False] * 3]


@pytest.mark.parametrize(
    ("cell_m", "message"), [(1, "limit"), (1e-310, "limit"), (0, "positive"), (np.nan, "positive")]
)
def test_an_impossible_grid_is_refused(cell_m, message):
    with pytest.raises(InputError, match=message):
        Grid.covering([[0, 0], [50_000, 50_000]], cell_m)
