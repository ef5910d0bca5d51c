import numpy as np
import pandas as pd
import pytest
import shapely

from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.geo import Projection
from fastcrime.hotspots import find_hotspots, repeat_addresses
from fastcrime.io import Incidents
from fastcrime.report.hotspots_findings import headline

SITE = Projection(-87.6, 41.9)


def incidents_at(points, site=SITE, **columns):
    longitude, latitude = site.to_degrees(points)
    return Incidents.from_table(pd.DataFrame({"longitude": longitude, "latitude": latitude, **columns}))


def scattered(n, seed=0):
    return np.random.default_rng(seed).uniform(-3000, 3000, (n, 2))


def around(x, y, n):
    return np.random.default_rng(n).normal([x, y], 60, (n, 2))


def box(west, south, east, north):
    return SITE.geometry_to_degrees(shapely.box(west, south, east, north))


@pytest.mark.parametrize("site", [SITE, Projection(180.0, -17.0), Projection(20.0, 78.0)])
def test_finds_planted_hotspots_anywhere_on_earth(site):
    points = np.concatenate([scattered(1000), around(0, 500, 200), around(-2000, -2000, 100)])
    found = find_hotspots(incidents_at(points, site))
    centres = site.to_metres(found.clusters["longitude"], found.clusters["latitude"])
    np.testing.assert_allclose(centres, [[0, 500], [-2000, -2000]], atol=40)
    cells = found.surface.grid.cell_of(found.projection.to_metres(*site.to_degrees(centres)))
    assert found.surface.gi.hot.ravel()[cells].all()
    assert found.surface.area_km2 == pytest.approx(36, rel=0.15)
    assert shapely.area(found.cell_layer().geometry.to_numpy()).max() < 1e-4


@pytest.mark.parametrize("n", [30, 300, 3000])
def test_scattered_incidents_have_no_hotspots(n):
    for seed in range(3):
        found = find_hotspots(incidents_at(scattered(n, seed)), bandwidth_m=200)
        assert found.clusters.empty
        assert not found.surface.gi.hot.any()


def test_one_cluster_alone_is_found():
    assert len(find_hotspots(incidents_at(np.concatenate([scattered(8), around(0, 0, 30)]))).clusters) == 1


def test_a_broad_hotspot_is_one_hotspot():
    points = np.concatenate([scattered(2000), around(0, 0, 1500) * 5])
    assert find_hotspots(incidents_at(points), method="hdbscan").clusters["incidents"].iloc[0] > 700


def test_a_district_of_high_crime_does_not_hide_its_peaks():
    district = scattered(9000, seed=1) / 2.2
    points = np.concatenate([scattered(1000), district, around(700, 0, 600), around(-700, 0, 500)])
    largest = find_hotspots(incidents_at(points), method="hdbscan").clusters.head(2)
    assert (largest["area_km2"] < 2).all()
    assert (largest["incidents"] > 450).all()


@pytest.mark.parametrize("method", ["discs", "hdbscan"])
def test_outlines_hold_the_incidents_that_they_claim_in_any_row_order(method):
    city = synthetic_city(6000)
    found = find_hotspots(city, method=method)
    outlines = found.clusters["geometry"].to_numpy()[:, None]
    inside = shapely.contains_xy(outlines, city.table["longitude"], city.table["latitude"])
    assert len(inside) > 3
    np.testing.assert_array_equal(inside.sum(axis=1), found.clusters["incidents"])
    assert inside.sum(axis=0).max() == 1
    assert found.surface.counts.sum() == 6000
    reversed_rows = find_hotspots(city.subset(np.arange(6000)[::-1]), method=method)
    pd.testing.assert_frame_equal(found.clusters, reversed_rows.clusters)


def test_a_placeholder_is_flagged_and_is_not_a_hotspot():
    incidents = incidents_at(np.concatenate([scattered(60), np.zeros((40, 2))]))
    found = find_hotspots(incidents)
    assert "40 of 100" in found.selection.warnings[0]
    assert "likely placeholder" in found.selection.warnings[0]
    assert (len(found.selection.counted), len(found.selection.mapped), len(found.clusters)) == (100, 60, 0)
    kept = find_hotspots(incidents, keep_placeholders=True)
    assert kept.clusters["incidents"].iloc[0] >= 40
    assert kept.selection.warnings


@pytest.mark.parametrize(("elsewhere", "said"), [(0, "All 300"), (2, "300 of the 302")])
def test_rows_on_one_point_are_not_said_to_be_evenly_spread(elsewhere, said):
    found = find_hotspots(incidents_at(np.concatenate([scattered(elsewhere) / 30, np.zeros((300, 2))])))
    (warning,) = found.selection.warnings
    assert warning.startswith(f"{said} located rows lie on one coordinate (latitude 41.9,")
    assert headline(found).startswith(f"The mapped incidents all lie on {1 + elsewhere} point")


def test_a_placeholder_that_leaves_too_few_rows_is_named():
    found = find_hotspots(incidents_at(np.concatenate([scattered(19), np.zeros((300, 2))])))
    assert [warning.code for warning in found.selection.warnings] == ["placeholder", "few_incidents"]
    assert "300 of 319 located rows" in found.summary()


def test_a_stray_is_named_and_makes_no_giant_grid():
    table = incidents_at(scattered(50)).table
    table.loc[0, ["longitude", "latitude"]] = 0.0
    found = find_hotspots(Incidents.from_table(table), cell_m=100)
    assert found.surface.grid.size < 70 * 70
    assert "1 row near latitude 0, longitude 0" in found.selection.notes[0]


def test_a_boundary_limits_the_rows_and_corrects_the_edge():
    points = np.concatenate([scattered(6000), np.full((50, 2), np.nan)])
    found = find_hotspots(incidents_at(points), boundary=box(0, -2000, 2000, 2000), bandwidth_m=600)
    inside = (np.abs(points - [1000, 0]) < [1000, 2000]).all(axis=1)
    assert len(found.selection.counted) == inside.sum()
    np.testing.assert_allclose(found.surface.per_km2[found.surface.study_area], 6000 / 36, rtol=0.3)
    whole = find_hotspots(incidents_at(points), boundary=box(-3000, -3000, 3000, 2900), bandwidth_m=600)
    assert len(whole.selection.counted) == len(whole.selection.mapped) + 50


def test_the_change_map_finds_a_rise_and_ignores_lost_coordinates():
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(8400) % 56, "D")
    points = scattered(8400) / 3
    points[(time >= "2024-01-29") & (np.random.default_rng(1).random(8400) < 0.5)] = np.nan
    (steady,) = find_hotspots(incidents_at(points, time=time)).change_maps
    assert (steady.verdict == "no clear change").all()

    points = np.concatenate([points, around(500, 500, 200)])
    found = find_hotspots(incidents_at(points, time=time.append(time[28:53].repeat(8))))
    (cell,) = found.surface.grid.cell_of(found.projection.to_metres(*SITE.to_degrees([[500, 500]])))
    assert found.change_maps[0].verdict.ravel()[cell] == "up"
    assert found.change_maps[0].per_km2.ravel()[cell] > 0.8 * found.change_maps[0].per_km2.max()
    assert found.clusters["recent_verdict"].tolist() == ["up"]


def test_an_address_is_one_place_unless_its_rows_lie_far_apart():
    points = [[0, 0]] * 6 + [[40, 0]] * 6 + [[2000, 0]] * 7 + [[-2000, 0]] * 5 + [[900, 900]]
    found = repeat_addresses(incidents_at(points, address=["Main St"] * 12 + ["Shop"] * 12 + ["Elm St"]))
    assert found.table[["address", "incidents"]].to_numpy().tolist() == [
        ["Main St", 12],
        ["Shop", 7],
        ["Shop", 5],
    ]
    assert (found.addresses, found.holding_half) == (4, 2)


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (np.full((30, 2), np.nan), {}, "needs coordinates"),
        (scattered(30), {"cell_m": 1}, "limit of 4,000,000 cells"),
        (scattered(30), {"types": "theft"}, "crime types"),
        (scattered(30), {"boundary": shapely.box(0, 0, 1, 1)}, "No incident lies within"),
    ],
)
def test_what_cannot_be_mapped_is_named(points, options, message):
    with pytest.raises(InputError, match=message):
        find_hotspots(incidents_at(points), **options)


def test_a_type_whose_rows_are_all_one_report_has_no_near_repeats():
    time = pd.date_range("2024-01-01 10:17", periods=100).append(pd.DatetimeIndex(["2024-02-01 10:17"] * 60))
    points = np.concatenate([scattered(100), np.zeros((60, 2))])
    incidents = incidents_at(points, time=time, type=["theft"] * 100 + ["fraud"] * 60)
    assert find_hotspots(incidents, keep_placeholders=True).near_repeats.by_type.index.tolist() == ["theft"]


def test_a_file_with_types_and_addresses_may_have_no_hotspot():
    assert find_hotspots(incidents_at(scattered(30), type="theft", address="1 ELM ST")).clusters.empty


def test_the_change_a_day_is_given_where_the_chosen_weekdays_differ_in_number():
    time = pd.date_range("2023-01-01", "2024-01-13").repeat(5)
    summary = find_hotspots(incidents_at(scattered(len(time)), time=time), weekdays="sat").summary()
    # The first 13 days of 2024 hold two Saturdays, and those of 2023 one.
    assert "10 against 5 (+100.0%, or +0.0% a day;" in summary
    assert summary.count("a day;") == 1
