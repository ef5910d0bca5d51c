import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.hotspots import find_hotspots, gi_star
from fastcrime.hotspots.discs import DiscSearch
from fastcrime.overview import overview


@pytest.fixture(scope="module")
def city():
    return synthetic_city(6_000, days=365)


@pytest.fixture(scope="module")
def found(city):
    return find_hotspots(city)


def test_discs_are_the_greedy_choice():
    rng = np.random.default_rng(0)
    places = np.unique(rng.normal(0, 12, (600, 2)).round() * 50, axis=0)
    offences = rng.integers(1, 9, len(places)).astype(float)
    search = DiscSearch(places, 200)
    centres = search.best(offences, np.inf, 10, 10)
    candidates = np.concatenate(
        [places + np.array([east, north]) for east in (-100, 0, 100) for north in (-100, 0, 100)]
    )
    for number, centre in enumerate(centres):
        free = candidates[(cdist(candidates, centres[:number]) >= 400).all(axis=1)]
        held = (cdist([centre, *free], places) <= 200) @ offences
        assert held[0] == held[1:].max()
    assert (len(centres), pdist(centres).min() >= 400) == (10, True)


@pytest.mark.parametrize("radius_m", [200, 350])
def test_places_have_one_size_and_hold_what_they_say(city, radius_m):
    found = find_hotspots(city, radius_m=radius_m)
    centres = found.projection.to_metres(found.places["longitude"], found.places["latitude"])
    distance = cdist(centres, found.selection.points)
    assert (
        found.places["incidents"]
        .between((distance < 0.998 * radius_m).sum(1), (distance <= radius_m).sum(1))
        .all()
    )
    assert found.places["incidents"].is_monotonic_decreasing
    np.testing.assert_allclose(found.places["area_km2"], np.pi * radius_m**2 / 1e6, rtol=0.01)
    assert pdist(centres).min() >= 2 * radius_m - 0.01


def test_the_hit_rate_is_that_of_lists_made_beforehand(city, found):
    caught = offences = 0
    for back in range(1, 7):
        start = city.last_day - pd.Timedelta(days=28 * back - 1)
        earlier = city.between(None, start - pd.Timedelta(days=1))
        top = find_hotspots(earlier, bandwidth_m=200, permutations=0).places.head(20)
        later = city.between(start, start + pd.Timedelta(days=27)).table
        centres, points = (
            found.projection.to_metres(rows["longitude"], rows["latitude"]) for rows in (top, later)
        )
        caught, offences = caught + (cdist(points, centres) < 200).any(axis=1).sum(), offences + len(later)
    past = found.hit_rate
    assert (past.caught, past.offences) == (
        pytest.approx(caught, rel=0.03),
        offences,
    )  # The 20th place may tie.
    assert past.land_share == pytest.approx(20 * np.pi * 0.04 / found.area_km2)
    assert f"caught {past.caught / offences:.0%} of the incidents of the next 28 days" in found.page().html()


def test_two_runs_on_one_city_share_their_cells(city):
    runs = city.between(None, "2022-03"), city.subset(city.table["longitude"] > -35.01).between("2022-09")
    first, second = (set(find_hotspots(run, cell_m=250).cell_layer().geometry.to_wkt()) for run in runs)
    assert len(first & second) > len(second) / 2
    assert overview(runs[0]).places.placement.projection == overview(runs[1]).places.placement.projection


@pytest.mark.parametrize("degrees", [1, -20])
def test_distant_cities_each_get_their_own_grid(city, found, degrees):
    other = synthetic_city(6_000, days=365, seed=1).table
    other["longitude"] += degrees
    both, alone = find_hotspots(pd.concat([city.table, other])), find_hotspots(other)
    assert sorted(both.clusters["incidents"]) == sorted(
        [*found.clusters["incidents"], *alone.clusters["incidents"]]
    )
    assert len(both.cell_layer()) == len(found.cell_layer()) + len(alone.cell_layer())
    assert "in city 2" in both.page().html()


def test_area_centres_give_counts_by_area_and_no_hotspots(city):
    table = city.table[["time", "type"]].join(city.table[["longitude", "latitude"]] // 0.02 * 0.02)
    table["ZIP code"] = 10_000 + table.groupby(["longitude", "latitude"]).ngroup()
    found, busiest = find_hotspots(table), table["ZIP code"].value_counts()
    assert (len(found.places), found.surface.gi.hot.any(), found.near_repeats.table) == (0, False, None)
    assert found.tables()["areas"]["incidents"].tolist() == busiest.tolist()
    assert f"ZIP {busiest.index[0]} has {busiest.iloc[0] / 6_000:.0%}" in found.page().html()


def test_a_map_opens_on_where_the_incidents_are(city):
    table = city.table.copy()
    table.loc[:9, "longitude"] += np.linspace(0.1, 0.25, 10)
    page = find_hotspots(table).page()
    (plot, *_) = [b.plot for s in page._sections for row in s.rows for b in row if b.content.get("map")]
    west, east = plot.x_range.renderers[0].data_source.data["x"]
    assert east - west < 1.5 * 111_320 * np.ptp(city.table["longitude"])


def test_a_masked_cell_is_outside_the_study_area():
    counts = np.ma.masked_array([[0, 99, 9, 9, 0, 0]], [[0, 1, 0, 0, 0, 0]])
    assert gi_star(counts).z[0, 2] == pytest.approx(2.0)


@pytest.mark.parametrize(
    "options", [{"method": "circles"}, {"radius_m": 5}, {"radius_m": np.nan}, {"permutations": -1}]
)
def test_bad_settings_are_named(city, options):
    with pytest.raises(InputError) as refusal:
        find_hotspots(city, **options)
    assert [refusal.value.parameter] == [*options]


def test_northern_irelands_first_places_are_town_centres(data):
    top = find_hotspots(data / "northern-ireland" / "2017-0*").clusters.head(5)
    belfast, derry = (-5.930, 54.597), (-7.320, 54.997)
    assert (cdist(top[["longitude", "latitude"]], [belfast, derry]).min(axis=1) < 0.02).all()
