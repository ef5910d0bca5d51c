import geopandas
import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

from fastcrime._engine import network as engine
from fastcrime.density import snap_to_streets, street_density
from fastcrime.errors import InputError
from fastcrime.streets import street_graph
from tests.reference import network as slow
from tests.reference.streets import PLANE, box, lattice


def lines(*paths):
    return np.array([shapely.LineString(path) for path in paths])


def grid(size, step, jitter=0.0, seed=0):
    corners = np.stack(np.meshgrid(*[np.arange(size) * step] * 2), axis=-1)
    corners = corners + np.random.default_rng(seed).uniform(-jitter, jitter, corners.shape)
    return np.append(shapely.linestrings(corners), shapely.linestrings(corners.swapaxes(0, 1)))


def run(start, stop, edges):
    points = np.linspace(start, stop, edges + 1)
    return shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))


def by_every_path(density, weights):
    points, network = density.points, density.network
    events = zip(points.segment, points.along, points.at_sites(weights), strict=True)
    parts = network.ends, network.length_m, density.pieces
    return np.concatenate(slow.piece_masses(*parts, events, density.bandwidth_m))


T = lines([(0, 0), (0, -300)], [(-300, 0), (0, 0), (300, 0)])
AWKWARD = {
    "dead ends": lines([(0, 0), (70, 0)]),
    "ring": lines([(0, 0), (30, 0), (30, 30), (0, 0)]),
    "loop on a stem": lines([(0, 0), (30, 0), (30, 30), (0, 0)], [(0, 0), (-200, 0)]),
    "parallel": lines([(0, 0), (60, 0)], [(0, 0), (30, 9), (60, 0)], [(0, 0), (30, -20), (60, 0), (200, 0)]),
    "a short link": np.append(T, lines([(0, 0), (0.01, 0.01)], [(0.01, 0.01), (0, 200)])),
}
EXPLOSIVE = {
    "a lattice of 1 m": grid(12, 1.0),
    "a lattice of 1 cm, on a street": np.append(grid(5, 0.01), lines([(0, 0), (-400, 0)])),
    "a lone edge of a nanometre": lines([(0, 0), (1e-9, 0)]),
    "tiny loops": lines([(0, 0), (1e-4, 0), (0, 1e-4), (0, 0)], [(0, 0), (-1e-4, 0), (0, -1e-4), (0, 0)]),
}


def test_the_worked_example():
    density = street_density([(0, -40)], T, bandwidth_m=100, piece_m=0.01)
    found = density.at([(0, -40), (0, -20), (20, 0), (-20, 0), (61, 0), (900, 900)])
    assert_allclose(found, [0.0075, 0.0072, 0.0024, 0.0024, 0, np.nan], atol=1e-6)


def test_a_dead_end_reflects():
    density = street_density([(30, 0)], lines([(0, 0), (500, 0)]), bandwidth_m=100, piece_m=0.01)
    assert_allclose(density.at([(10, 0)]), 0.0075 * (1 - 0.2**2) + 0.0075 * (1 - 0.4**2), atol=1e-6)


def test_an_event_on_a_junction_favours_no_street():
    assert_allclose(street_density([(0, 0)], T, bandwidth_m=100).events, 1 / 3)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_streets_agree_with_every_path(name):
    points, weights = [(0, 0), (11, 1), (29, 2)], np.array([1, 2.5, 0.5])
    density = street_density(points, AWKWARD[name], weights=weights, piece_m=7)
    expected = by_every_path(density, weights)
    assert_allclose(density.piece_events, expected, atol=1e-5 * expected.max())


@pytest.mark.parametrize(("steps", "error"), [(32, 1e-3), (512, 1e-5)])
def test_merged_paths_agree_with_every_path(steps, error, monkeypatch):
    monkeypatch.setattr(engine, "_MOST_STEPS", steps)
    points = np.random.default_rng(0).uniform(0, 500, (60, 2))
    density = street_density(points, grid(6, 100, jitter=40))
    expected = by_every_path(density, np.ones(len(points)))
    assert_allclose(density.piece_events, expected, atol=error * expected.max())


@pytest.mark.parametrize("name", AWKWARD | EXPLOSIVE)
@pytest.mark.parametrize("bandwidth_m", [0.5, 300, 20_000])
def test_an_event_keeps_its_mass(name, bandwidth_m):
    density = street_density([(0.004, 0.003)], (AWKWARD | EXPLOSIVE)[name], bandwidth_m=bandwidth_m)
    assert density.piece_events.min() >= 0
    assert density.events.sum() == pytest.approx(1, abs=1e-10)


def test_a_run_of_very_short_edges_is_like_one_street():
    pieces = np.concatenate([run((-400, 0), (0, 0), 1), run((0, 0), (20, 0), 400), run((20, 0), (400, 0), 1)])
    at = [(x + 0.025, 0) for x in (-250, -3, 1, 10, 19, 21, 200)]
    short, whole = (
        street_density([(-30, 0), (7.01, 0)], streets, piece_m=0.05).at(at)
        for streets in (pieces, run((-400, 0), (400, 0), 1))
    )
    assert_allclose(short, whole, rtol=1e-4)


def test_a_fine_lattice_is_covered_evenly():
    density = street_density([(3.3, 4)], grid(8, 1.0))
    assert_allclose(np.delete(density.per_m, density.points.segment), 1 / 112, rtol=0.15)


def test_threads_and_the_order_of_rows_change_no_bit(monkeypatch):
    rng = np.random.default_rng(0)
    streets = grid(12, 30, jitter=14.9)
    points, weights = rng.uniform(0, 330, (200, 2)).repeat(5, axis=0), rng.random(1000)
    expected = street_density(points, streets, weights=weights, bandwidth_m=3000, n_jobs=1)
    monkeypatch.setattr(engine, "_CHUNK", 7)
    order = rng.permutation(1000)
    found = street_density(points[order], streets, weights=weights[order], bandwidth_m=3000, n_jobs=3)
    assert_array_equal(found.piece_events, expected.piece_events)


def test_every_form_of_streets_and_points_gives_one_density(tmp_path):
    streets, metres = lattice(4).assign(name=list("abcdefgh")), np.array([(130.0, 4), (410, 250), (5000, 0)])
    degrees = np.column_stack(PLANE.to_degrees(metres))
    shapes = geopandas.GeoSeries(shapely.points(degrees), crs=4326)
    streets.to_file(tmp_path / "streets.gpkg")
    expected = street_density(metres, PLANE.geometry_to_metres(streets.geometry.to_numpy()))
    assert expected.events.sum() == pytest.approx(2)
    for points, given in [
        (degrees, tmp_path / "streets.gpkg"),
        (degrees, street_graph(streets)),
        (shapes.to_crs(3857), streets.geometry),
        (shapes.to_crs(25832).get_coordinates(), streets.to_crs(25832)),
        (snap_to_streets(degrees, streets), None),
    ]:
        frame = street_density(points, given).to_frame()
        assert_allclose(frame["density_per_km"], 1000 * expected.per_m, atol=1e-5)
    assert (frame["name"].iloc[0], frame.crs.to_epsg()) == ("a", 4326)


def test_a_bridge_passes_no_mass_to_the_street_below():
    streets = lattice(3).iloc[[1, 4]].assign(bridge=["yes", None])
    assert_allclose(street_density(np.column_stack(PLANE.to_degrees([(150, 200)])), streets).events, [1, 0])


def test_streets_beyond_a_boundary_keep_their_points():
    graph = street_graph(lattice(4), boundary=box(-10, -10, 210, 610))
    points = np.column_stack(PLANE.to_degrees([(100, 0), (240, 0)]))
    assert street_density(points, graph).events.sum() == pytest.approx(1)


def test_no_points_give_no_density():
    assert not street_density(np.empty((0, 2)), T).per_m.any()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"bandwidth_m": 0}, "`bandwidth_m` must be"),
        ({"piece_m": np.nan}, "`piece_m` must be"),
        ({"within_m": -1}, "`within_m` must be"),
        ({"within_m": 1e6}, "up to 5,000"),
        ({"weights": [-1]}, "`weights` must be"),
        ({"points": [(np.nan, 0)]}, "NaN"),
        ({"points": [(9000, 0)]}, "No point lies within 50 m"),
        ({"points": [(9000, 100)], "streets": lattice(2)}, "longitude and then latitude"),
        ({"points": [(50, 10)], "streets": lattice(2)}, "streets span latitude 50.000"),
        ({"points": snap_to_streets([(0, 0)], T)}, "snapped to streets already"),
        ({"streets": None}, "`streets` is a path"),
        ({"streets": [(0, 0), (1, 1)]}, "must be shapely lines"),
        ({"streets": [shapely.Point(0, 0)]}, "not a line"),
        ({"streets": []}, "no line"),
        ({"streets": lattice(2).geometry.to_numpy()}, "in degrees"),
        ({"piece_m": 1e-5}, "the limit is 20,000,000"),
        ({"streets": grid(100, 5.0), "bandwidth_m": 1e6}, "the limit is 2e\\+10"),
    ],
)
def test_bad_input_is_named(arguments, words):
    with pytest.raises(InputError, match=words):
        street_density(**{"points": [(0, -40)], "streets": T} | arguments)


@pytest.mark.parametrize("within_m", [0.5, 50, 5_000])
def test_snapping_finds_what_shapely_does(within_m):
    rng = np.random.default_rng(0)
    streets = np.append(grid(9, 80, jitter=35), lines([(-9000, -7000), (300, 310)], [(1e6, 0), (1e6, 9)]))
    points = np.vstack([rng.uniform(-200, 900, (2000, 2)), rng.uniform(-2e4, 2e6, (20, 2))])
    snapped = snap_to_streets(points, streets, within_m=within_m)
    nearest = shapely.distance(shapely.points(points), shapely.multilinestrings(streets))
    assert_array_equal(snapped.site >= 0, nearest <= within_m)
    sites = shapely.line_interpolate_point(
        snapped.network.lines[snapped.segment], snapped.along, normalized=True
    )
    on = snapped.site >= 0
    assert_allclose(
        shapely.distance(shapely.points(points[on]), sites[snapped.site[on]]), nearest[on], atol=1e-6
    )
