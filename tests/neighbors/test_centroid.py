import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import pairwise_distances_argmin_min

from fastcrime._engine import centroid as engine
from fastcrime.neighbors import nearest_centroid
from tests.reference import centroid as slow

PLANAR = ["euclidean", "manhattan"]


@pytest.fixture(autouse=True)
def lists_for_few_points(monkeypatch):
    monkeypatch.setattr(engine, "MIN_QUADTREE_POINTS", 2048)


def assert_exact(points, centroids, metric, **options):
    distance, index = nearest_centroid(points, centroids, metric=metric, **options)
    expected = slow.nearest_centroid(points, centroids, metric)
    np.testing.assert_array_equal(distance, expected[0])
    np.testing.assert_array_equal(index, expected[1])


@pytest.mark.parametrize("metric", PLANAR)
@given(
    seed=st.integers(0, 10_000),
    n=st.sampled_from([1, 200, 2500]),
    m=st.sampled_from([1, 3, 5, 40, 300]),
    axes=st.sampled_from([1, 2, 2, 2, 3, 13]),
    lattice=st.sampled_from([None, 3, 30]),
    offset=st.sampled_from([0, 5e6, 1e15]),
)
def test_every_route_is_exact(backend, metric, seed, n, m, axes, lattice, offset):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n + m, axes)) if lattice is None else rng.integers(lattice, size=(n + m, axes))
    assert_exact(values[:n] + offset, values[n:] + offset, metric)


@pytest.mark.parametrize("metric", PLANAR)
@pytest.mark.parametrize(("n", "axes"), [(40, 2), (400, 2), (400, 3), (50, 130)])
def test_many_centroids_in_blocks_or_in_a_tree(backend, metric, n, axes):
    values = np.random.default_rng(n).integers(30, size=(n + (4200 if axes < 9 else 70), axes))
    assert_exact(values[:n], values[n:], metric)


def test_sums_that_differ_but_share_a_root_tie(backend):
    farther, nearer = [2.0**26, 1.0], [2.0**26, 0.0]
    for between in (0, 20, 1100):
        centroids = [[1e9, 0]] * 3 + [farther] + [[1e9, 0]] * between + [nearer]
        for n in (1, 9000):  # A scan, and the quadtree.
            assert (nearest_centroid(np.zeros((n, 2)), centroids)[1] == 3).all()


def awkward_cases():
    rng = np.random.default_rng(0)
    points, centroids = rng.normal(size=(3000, 2)), rng.normal(size=(150, 2))
    angle, steps = np.linspace(0, 2 * np.pi, 150), np.arange(150.0)
    return {
        "identical centroids": (points, np.ones((150, 2))),
        "identical points": (np.full((3000, 2), 0.25), centroids),
        "all at the origin": (np.zeros((3000, 2)), np.zeros((2, 2))),
        "far points": (points + 1e9, centroids),
        "heavy tails": (rng.standard_cauchy((3000, 2)) ** 3, centroids),
        "crowded centroids": (points, centroids * 1e-9),
        "a ring about the points": (points * 1e-14, np.column_stack([np.cos(angle), np.sin(angle)])),
        "a diagonal that ties whole quadrants": (np.round(points * 300), np.column_stack([steps, -steps])),
        "squares that underflow": (points * 1e-170, centroids * 1e-170),
        "huge": (points * 1e140, centroids * 1e140),
    }


@pytest.mark.parametrize("metric", PLANAR)
@pytest.mark.parametrize("case", awkward_cases())
def test_awkward_layouts(backend, metric, case):
    points, centroids = awkward_cases()[case]
    assert_exact(points, centroids, metric)
    assert_exact(points[:200], centroids, metric)  # Too few for a table: a scan by slabs.


def test_agrees_with_scikit_learn_on_any_thread_count(backend):
    rng = np.random.default_rng(1)
    points, centroids = rng.normal(size=(300_000, 2)), rng.normal(size=(140, 2))
    index, distance = pairwise_distances_argmin_min(points, centroids)
    for n_jobs in (1, 3):
        ours = nearest_centroid(points, centroids, n_jobs=n_jobs)
        np.testing.assert_array_equal(ours[1], index)
        np.testing.assert_allclose(ours[0], distance, atol=1e-9)


def test_great_circle_takes_latitude_first(backend):
    assert nearest_centroid([[60, 0]], [[60, 0.01]], metric="haversine")[0] == pytest.approx(
        555.98, abs=0.005
    )
    assert nearest_centroid([[0, 60]], [[0.01, 60]], metric="haversine")[0] == pytest.approx(
        1111.95, abs=0.005
    )
    assert nearest_centroid([[0, 179.99]], [[0, 179], [0, -179.99]], metric="great_circle")[1] == 1


def test_great_circle_over_the_globe(backend):
    degrees = np.random.default_rng(2).uniform([-90, -180], [90, 180], (3200, 2))
    distance, index = nearest_centroid(degrees[:3000], degrees[3000:], metric="haversine")
    expected = slow.nearest_centroid(degrees[:3000], degrees[3000:], "haversine")
    np.testing.assert_allclose(distance, expected[0], atol=1e-6)
    np.testing.assert_array_equal(index, expected[1])


def test_frames_and_read_only_strided_input(backend):
    values = np.random.default_rng(3).normal(size=(6000, 2))
    values.flags.writeable = False
    assert_exact(values, values[:9], "euclidean")
    assert_exact(values[::2, ::-1], pd.DataFrame(values[:9].astype(np.float32)), "euclidean")


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e200])
@pytest.mark.parametrize(("n", "row"), [(5, 1), (9000, 0), (9000, 8999)])
def test_unusable_values_are_refused_wherever_they_are(backend, bad, n, row):
    points = np.random.default_rng(4).normal(size=(n, 2))
    points[row, 1] = bad
    with pytest.raises(ValueError, match="`points` holds"):
        nearest_centroid(points, [[0, 0], [1, 1]])
    with pytest.raises(ValueError, match="`centroids` holds"):
        nearest_centroid([[0, 0]], points)


@pytest.mark.parametrize(
    ("points", "centroids", "metric", "message"),
    [
        (np.empty((0, 2)), [[0, 0]], "euclidean", "`points` must have the shape"),
        ([[0, 0]], [0, 0], "euclidean", "`centroids` must have the shape"),
        ([[0, 0]], [[0, 0, 0]], "euclidean", "must match"),
        ([["a", "b"]], [[0, 0]], "euclidean", "real numbers"),
        (pd.DataFrame([["a", 0]]), [[0, 0]], "euclidean", "`points` must be an array of real numbers"),
        (pd.DataFrame([[None, 0]], dtype="Float64"), [[0, 0]], "euclidean", "`points` holds NaN"),
        ([[0, 0]], np.ma.masked_equal([[5, 5], [0, 0]], 0), "euclidean", "`centroids` holds NaN"),
        ([[0, 0]], [[0, 0]], "cosine", "`metric` must be"),
        ([[-123, 49]], [[49, -123]], "haversine", "latitude, then longitude"),
        ([[0, 0, 0]], [[0, 0, 0]], "haversine", "two columns"),
    ],
)
def test_bad_input_is_named(points, centroids, metric, message):
    with pytest.raises(ValueError, match=message):
        nearest_centroid(points, centroids, metric=metric)


@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 0), (1, 1e9), (1e-25, 0), (1e-170, 0), (1e13, 0), (1e140, 0)]
)
def test_products_are_exact_among_ties_and_at_any_scale(scale, offset):
    rng = np.random.default_rng(5)
    points, centroids = rng.normal(size=(600, 30)), rng.normal(size=(140, 30))
    centroids[100:] = centroids[:40] + 1e-9 * rng.integers(2, size=(40, 1))
    points[7] *= 1e9
    assert_exact(points * scale + offset, centroids * scale + offset, "euclidean")
    points[-1, 3] = np.nan
    with pytest.raises(ValueError, match="`points` holds NaN"):
        nearest_centroid(points, centroids)
