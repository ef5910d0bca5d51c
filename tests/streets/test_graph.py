import numpy as np
import pytest
import shapely

from fastcrime.errors import InputError
from fastcrime.io import read_boundary
from fastcrime.streets import STUDY_CLASSES, street_graph
from tests.reference.streets import PLANE, box, lattice, layer

EAST, NORTH = [(-100, 0), (0, 0), (100, 0)], [(0, -100), (0, 0), (0, 100)]


def shape_of(graph):
    return len(graph), graph.n_links, graph.n_parts


@pytest.mark.parametrize(
    ("streets", "expected"),
    [
        pytest.param(layer(EAST, NORTH), (4, 6, 1), id="crossroads"),
        pytest.param(layer(EAST[::2], NORTH[::2]), (2, 0, 2), id="bridge without a shared vertex"),
        pytest.param(layer(EAST, NORTH, bridge=["yes", None]), (2, 0, 2), id="bridge with one"),
        pytest.param(layer(EAST, NORTH, Bridge=["no", None]), (4, 6, 1), id="no bridge"),
        pytest.param(layer(EAST, NORTH[1:], bridge=["yes", None]), (3, 3, 1), id="ramp onto a bridge"),
        pytest.param(layer(EAST[::2], [(30, 0.2), (30, 80)]), (3, 3, 1), id="T without a vertex"),
        pytest.param(layer(EAST, [(100.1, 0), (200, 0)]), (2, 1, 1), id="ends that nearly touch"),
        pytest.param(layer(EAST, [(0, 500), (100, 500)]), (2, 0, 2), id="streets that do not meet"),
        pytest.param(layer(EAST, EAST[::-1]), (2, 1, 1), id="drawn twice"),
        pytest.param(layer([(0, 0), (0, 0), (50, 0), (50, 0), (90, 0)]), (1, 0, 1), id="repeated vertices"),
        pytest.param(layer([(0, 0), (50, 0), (90, 0), (90, 40), (50, 0)]), (2, 1, 1), id="loop at the end"),
        pytest.param(layer(EAST, [(500, 0), (500, 0)]), (1, 0, 1), id="no length"),
    ],
)
def test_ways_are_split_at_junctions_only(streets, expected):
    assert shape_of(street_graph(streets)) == expected


def test_a_layer_drawn_without_vertices_at_crossroads_is_still_a_network():
    bare = layer(
        *([(-50, y), (250, y)] for y in (0, 100, 200)), *([(x, -50), (x, 250)] for x in (0, 100, 200))
    )
    assert shape_of(street_graph(bare)) == (24, 54, 1)


def test_splitting_keeps_length_and_names():
    graph = street_graph(layer(EAST, NORTH, NAME=["High Street", None]))
    assert graph.length_m == pytest.approx([100] * 4, abs=0.01)
    assert graph.names.tolist() == ["High Street", "High Street", "", ""]
    assert (graph.adjacency != graph.adjacency.T).nnz == 0
    assert graph.edge_index.shape == (2, 12)


def test_streets_dissolved_into_one_feature_are_split_again():
    assert shape_of(street_graph(lattice(4).dissolve())) == shape_of(street_graph(lattice(4))) == (24, 52, 1)


def test_the_boundary_keeps_segments_by_their_middle_and_cuts_what_runs_far_outside():
    streets = layer([(0, 0), (1000, 0)], [(0, 0), (0, 300)], [(900, 40), (1000, 40)])
    graph = street_graph(streets, boundary=box(-100, -100, 600, 100))
    assert graph.length_m == pytest.approx([625], abs=0.1)
    places = PLANE.to_degrees([(300, 5), (800, 5), (2, 40), (300, 70)])
    assert graph.nearest(*places).tolist() == [0, -2, -2, -1]
    with pytest.raises(InputError, match="No street lies inside `boundary`"):
        street_graph(streets, boundary=box(5000, 5000, 6000, 6000))


def test_a_point_on_a_junction_goes_to_the_longest_segment_in_any_file_order():
    arms = [[(0, 0), (100, 0)], [(0, 0), (0, 300)], [(-200, 0), (0, 0)]]
    for order in (arms, arms[::-1], arms[1:] + arms[:1]):
        graph = street_graph(layer(*order))
        assert graph.length_m[graph.nearest(*PLANE.to_degrees([(0, 0)]))] == pytest.approx(300, abs=0.1)


def test_nearest_agrees_with_every_distance():
    graph = street_graph(lattice(5))
    longitude, latitude = PLANE.to_degrees(np.random.default_rng(0).uniform(-100, 900, (400, 2)))
    points = shapely.points(graph.projection.to_metres(longitude, latitude))
    distances = shapely.distance(points[:, None], graph.lines)
    found = graph.nearest([*longitude, np.nan], [*latitude, np.nan])
    near = distances.min(axis=1) <= 50
    assert found[-1] == -3
    assert (found[:-1][~near] == -1).all()
    assert distances[near, found[:-1][near]] == pytest.approx(distances[near].min(axis=1))


def test_vancouver_keeps_its_own_segments(data):
    assert len(street_graph(data / "vancouver/streets/public-streets.shp")) == 17_031


def test_the_sao_paulo_polygon_has_about_3500_segments(data):
    pytest.importorskip("osmium")
    boundary = read_boundary(data / "sao-paulo/polygons_coordinates.json")
    assert (
        3_300
        < len(street_graph(data / "sao-paulo/spo_osm.pbf", boundary=boundary, classes=STUDY_CLASSES))
        < 3_700
    )
