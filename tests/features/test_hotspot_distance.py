import numpy as np
import pandas as pd
import pytest
from hdbscan import HDBSCAN
from sklearn.cluster import KMeans
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcrime.errors import InputError
from fastcrime.features import HotspotDistance
from fastcrime.geo import Projection

CENTRES = np.array([[0, 0], [3000, 0], [0, 4000], [3000, 4000.0]])
POINTS = CENTRES.repeat(50, axis=0) + np.random.default_rng(0).normal(0, 20, (200, 2))


def in_degrees(points):
    longitude, latitude = Projection(10, 60).to_degrees(points)
    return pd.DataFrame({"longitude": longitude, "note": "text", "latitude": latitude})


@parametrize_with_checks([HotspotDistance(), HotspotDistance(per_class=True)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_stacked_points_are_not_infinitely_dense():
    metres = np.repeat([0.0, 1, 2, 1000, 1001], 3)[:, None]
    assert HotspotDistance(min_cluster_size=3).fit(metres).centroids_.ravel().tolist() == [1, 1000.5]
    assert len(HotspotDistance().fit(metres).centroids_) == 2
    assert len(HotspotDistance(min_cluster_size=3, floor_m=0).fit(metres).centroids_) == 5


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("clusterer", [None, HDBSCAN(10), KMeans(4, random_state=0)])
def test_metres_to_the_nearest_centroid_with_any_clusterer(backend, clusterer):
    hotspots = HotspotDistance(clusterer, max_samples=150).fit(in_degrees(POINTS))
    distances = hotspots.transform(in_degrees([[0, 1000], [3300, 4400], [np.nan, np.nan]]))
    np.testing.assert_allclose(distances, [[1000], [500], [np.nan]], atol=15)
    assert not hasattr(clusterer, "cluster_centers_")


def test_a_column_for_each_class_even_a_tiny_one():
    y = ["west"] * 50 + ["east"] * 50 + ["west"] * 50 + ["east"] * 49 + ["rare"]
    hotspots = HotspotDistance(per_class=True).fit(POINTS, y)
    np.testing.assert_allclose(hotspots.transform([[0, 0]]), [[3000, 5000, 0]], atol=60)
    assert hotspots.get_feature_names_out()[0] == "hotspot_distance_m_east"


def test_a_built_up_area_is_not_one_hotspot():
    rng = np.random.default_rng(0)
    peaks = np.array([[x, y] for x in (1000, 3000) for y in (1000, 3000)])
    town = np.vstack([rng.uniform(0, 4000, (3000, 2)), rng.normal(peaks.repeat(100, axis=0), 120)])
    two_towns = np.vstack([town, town + np.array([30_000, 0])])
    assert HotspotDistance().fit(two_towns).transform(peaks).max() < 200


def test_a_placeholder_is_no_hotspot():
    hotspots = HotspotDistance().fit(np.concatenate([POINTS, np.full((130, 2), 1500)]))
    assert hotspots.placeholders_.tolist() == [[1500, 1500]]
    assert len(hotspots.centroids_) == 4


def test_degrees_are_never_taken_for_metres():
    frame = in_degrees(POINTS)
    array = frame[["latitude", "longitude"]].to_numpy()
    with pytest.raises(InputError, match="looks like degrees"):
        HotspotDistance().fit(array)
    with pytest.raises(InputError, match="fitted on the columns"):
        HotspotDistance().fit(frame).transform(array)
    stated = HotspotDistance(coordinates="degrees").fit_transform(array)
    np.testing.assert_array_equal(stated, HotspotDistance().fit_transform(frame))
