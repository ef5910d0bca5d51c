import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.text import Text
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from benchmarks.verdicts import alerts as trials
from fastcrime import read_incidents, select
from fastcrime.alerts import find_alerts, zones
from fastcrime.datasets import synthetic_city
from fastcrime.datasets.city import SITE
from fastcrime.errors import InputError
from fastcrime.io import Incidents, Quality
from fastcrime.streets import synthetic_streets
from tests.disclosure_search import Contents

CITY = synthetic_city(9_000, days=300)
LAST_DAY = pd.Timestamp("2022-10-27")
COLUMNS = ["time", "longitude", "latitude", "type", "address", "district"]
REPEATING = CITY.table[COLUMNS].astype({"type": object, "address": object})
QUIET = REPEATING.assign(time=np.random.default_rng(0).permutation(REPEATING["time"]))
MIDDLE = 1_000, -2_000


def burst(days_ago, spread_m=150, middle=MIDDLE, **columns):
    """Burglaries around one point, at different times of day."""
    n = len(days_ago)
    longitude, latitude = SITE.to_degrees(
        middle + np.random.default_rng(1).uniform(-spread_m, spread_m, (n, 2))
    )
    time = LAST_DAY - pd.to_timedelta(days_ago, "D") + pd.to_timedelta(601 + np.arange(n) % 700, "min")
    rows = {"time": time, "longitude": longitude.round(6), "latitude": latitude.round(6), "type": "burglary"}
    return pd.DataFrame(rows | columns)


def alerts(*tables, quality=None, **options):
    incidents = Incidents.from_table(pd.concat(tables, ignore_index=True), quality=quality)
    return find_alerts(incidents, **{"types": "burglary", "permutations": 99} | options)


def at_the_middle(table):
    return shapely.intersects(
        table["geometry"].to_numpy(), shapely.Point(np.ravel(SITE.to_degrees([MIDDLE])))
    )


WEEK = burst(np.arange(12) % 7, address=["9 Lark Row"] * 6 + [f"{n} Quokka Way" for n in range(6)])


@pytest.fixture(scope="module")
def found():
    return alerts(REPEATING, WEEK, area="district", streets=synthetic_streets(CITY, block_m=400))


def test_a_planted_burst_is_the_first_cluster_and_a_chain(found):
    first, table = found.clusters.iloc[0], found.selection.counted.table
    assert at_the_middle(found.clusters)[0]
    assert (first["p"], first["main_address"], first["at_address"]) == (0.01, "9 Lark Row", 6)
    inside = shapely.contains_xy(first["geometry"], table["longitude"], table["latitude"])
    recent, weekday = table["time"] >= first["first_day"], table["time"].dt.day_of_week
    assert first["observed"] == (inside & recent).sum() >= 12
    assert first["expected"] == pytest.approx(recent.groupby(weekday).transform("mean")[inside].sum())
    around = REPEATING[shapely.contains_xy(first["geometry"], REPEATING["longitude"], REPEATING["latitude"])]
    assert first["beat"] == around["district"].mode()[0]
    chain = found.chains.active[at_the_middle(found.chains.active)].iloc[0]
    assert (chain.name, chain["last_day"], chain["busy_place"]) == (1, LAST_DAY, False)
    members = found.chains.incidents
    assert set(members.index[members["chain"] == 1]) >= set(range(len(REPEATING), len(REPEATING) + 12))
    assert members["chain"].value_counts().sort_index().tolist() == found.chains.active["incidents"].tolist()


def test_row_order_changes_nothing(found):
    rows = pd.concat([REPEATING, WEEK]).sample(frac=1, random_state=0)
    again = alerts(rows, area="district", streets=found.streets)
    assert again.summary() == found.summary()
    for name, layer in found.layers().items():
        assert again.layers()[name].to_json() == layer.to_json()


def test_shuffled_dates_give_no_cluster_and_no_zones(tmp_path):
    found = alerts(QUIET)
    assert (len(found.clusters), found.zones.reach, len(found.zones.table)) == (0, {}, 0)
    assert "no near repeats" in found.summary()
    found.save(tmp_path, export="gpkg")
    assert json.loads((tmp_path / "zones.geojson").read_text())["features"] == []


def test_types_are_scanned_apart_and_judged_together():
    weak = burst(np.arange(12) % 7)
    one, every = alerts(QUIET, weak, permutations=199), alerts(QUIET, weak, types=None, permutations=199)
    assert len(every.scan.by_type) == 7
    assert every.clusters[["type", "llr"]].equals(one.clusters[["type", "llr"]])
    spread = burst(np.arange(12) % 7, type=np.resize(["theft", "drugs", "assault", "robbery"], 12))
    assert not at_the_middle(alerts(QUIET, spread, types=None).clusters).any()


def test_a_place_that_is_busy_on_one_weekday_is_no_cluster():
    market = burst(np.arange(0, 294, 7).repeat(8))
    assert alerts(QUIET, market).clusters.empty


def test_copies_of_one_report_are_no_cluster():
    copies = burst([1]).iloc[[0] * 12].assign(number=np.arange(12))
    found = alerts(QUIET, copies, quality=Quality(incident_column="number"))
    assert (len(found.clusters), found.selection.account()["set_aside"]["counted_once"]) == (0, 11)


@pytest.mark.parametrize("fault", ["still_filling", "not_mappable"])
def test_a_district_that_reports_first_is_no_cluster(fault):
    city = synthetic_city(30_000, days=120).table[COLUMNS]
    city["time"] = np.random.default_rng(0).permutation(city["time"])
    late = (city["time"] >= "2022-04-26") & (city["district"] != city["district"].mode()[0])
    city.loc[late, ["longitude", "latitude"]] = np.nan
    found = alerts(city[~late] if fault == "still_filling" else city, types="theft")
    assert (found.baseline.last_day, len(found.clusters)) == (pd.Timestamp("2022-04-25"), 0)
    assert found.summary().startswith("Warning: ")
    assert fault in [note.code for note in found.notes]


def test_an_agency_that_has_just_joined_is_no_cluster():
    joined = burst(np.arange(120) % 20, spread_m=600, middle=(7_000, 0), force="B")
    both = QUIET.assign(force="A"), joined
    assert len(alerts(*both).clusters) > 0
    assert alerts(*both, quality=Quality(agency_column="force")).clusters.empty


def test_months_get_clusters_but_no_chains_or_zones(tmp_path):
    table = pd.concat([QUIET, burst(np.zeros(25))], ignore_index=True)
    table["time"] = table["time"].dt.strftime("%Y-%m")
    found = find_alerts(table, types="burglary", permutations=99)
    assert (found.chains, found.zones, at_the_middle(found.clusters).tolist()) == (None, None, [True])
    assert found.clusters["first_day"].tolist() == [pd.Timestamp("2022-10-01")]
    assert [name for name in found.save(tmp_path).names if "geojson" in name] == ["clusters.geojson"]


def test_last_sets_the_longest_cluster():
    slow = burst(np.arange(40, 80))
    assert not at_the_middle(alerts(QUIET, slow).clusters).any()
    assert at_the_middle(alerts(QUIET, slow, last="90d").clusters)[0]
    assert alerts(QUIET, since="2022-09-28").baseline.longest == 15


def test_zones_are_the_squares_around_recent_incidents(found):
    reach, (events,) = found.zones.reach["burglary"], found.baseline.types
    knox, table = found.zones.knox["burglary"], found.zones.table
    assert knox.marked.loc[:, "(0, 7] days"].tolist() == [m <= reach.radius_m for m in zones.DISTANCES_M]
    recent = events.points[events.ages < reach.days]
    whole = found.selection.projection.geometry_to_metres(shapely.union_all(table["geometry"]))
    assert shapely.contains_xy(whole, *recent.T).all()
    assert (table["incidents"].sum(), table["area_km2"].sum()) == pytest.approx(
        (len(recent), whole.area / 1e6)
    )


def test_a_week_of_the_backtest_by_hand():
    x, ages = np.array([[100, 900, 900, 1300, 1300, 110, 120, 910, 5000], [8, 30, 31, 40, 41, 0, 6, 3, 1]])
    points = np.column_stack([x, np.full(9, 100.0)])
    events = zones.Events("", np.arange(9), points, ages, ages, 0 * ages)
    assert zones.trial(events, 7, zones.Reach(0, 7, 2.0)) == (4, 2, 0.5, 1)
    assert zones.trial(events, 7, zones.Reach(200, 7, 2.0)) == (4, 2, 3.0, 5)
    reported_late = replace(events, reported_ages=np.where(ages == 8, 5, ages))
    assert zones.trial(reported_late, 7, zones.Reach(0, 7, 2.0)) == (4, 0, 0, 0)


def test_the_backtest_does_not_look_ahead(found):
    (history,) = found.baseline.history
    moved = replace(history, points=np.where(history.ages[:, None] < 7, 50_000.0, history.points))
    before, after = found.zones.backtests["burglary"], zones.backtest(moved, 0)
    assert (after.weeks, after.events, after.area_km2) == (before.weeks, before.events, before.area_km2)
    assert after.caught < before.caught


def test_only_on_request_does_a_file_hold_an_incident(tmp_path):
    pair = burst([1, 3], spread_m=5, middle=(5_500, 0), address="1 Quokka Lone Way")
    found = alerts(REPEATING, WEEK, pair)
    small = found.chains.active[found.chains.active["incidents"] < 5]
    assert len(small) > 0
    assert small[["first_day", "last_day", "address", "main_address"]].isna().all(axis=None)
    for table in (found.chains.active, found.zones.table):
        corners = shapely.get_coordinates(
            found.selection.projection.geometry_to_metres(table["geometry"].to_numpy())
        )
        assert np.allclose(corners, (corners / 200).round() * 200, atol=0.01)
    for kept, expected in ((False, []), (True, ["chain_incidents.csv"])):
        saved = replace(found, keep_incidents=kept).save(tmp_path / str(kept))
        files = {name: Contents.of(saved.folder / name) for name in saved.names}
        points = pair[["longitude", "latitude"]].to_numpy()
        assert [
            name for name, it in files.items() if it.has_point(*points[0]) or "quokka" in it.text
        ] == expected
        assert ("exact_zones.geojson" in files) == kept


def test_a_column_called_reported_need_not_hold_dates():
    assert len(alerts(QUIET.assign(reported="by phone"), WEEK).clusters) == 1


def test_text_from_the_data_stays_text():
    name = r"<b>$\oops{$"
    found = alerts(QUIET.replace({"type": {"burglary": name}}), WEEK.assign(type=name), types=None)
    assert name not in found.page().html()
    (sheet := found._sheet()).draw_without_rendering()
    assert any(name in text.get_text() for text in sheet.findobj(Text))


@pytest.mark.parametrize(
    ("table", "options", "code"),
    [
        (QUIET, {"since": "2022-10-15"}, "too_little_history"),
        (QUIET[:60], {}, "too_few_rows"),
        (QUIET.assign(longitude=np.nan), {}, "missing_column"),
        (QUIET.round({"longitude": 2, "latitude": 2}), {}, "area_centres"),
        (QUIET, {"permutations": 9}, "invalid_value"),
        (QUIET, {"baseline_days": 5}, "invalid_value"),
        (QUIET, {"chain_m": 5_000}, "invalid_value"),
        (QUIET, {"chain_days": 0}, "invalid_value"),
    ],
)
def test_what_cannot_be_scanned_is_refused(table, options, code):
    with pytest.raises(InputError) as raised:
        alerts(table, **options)
    assert raised.value.code == code


def test_false_alarms_are_rare_and_planted_effects_are_found():
    rows = trials.rows({"city": synthetic_city(6_000, days=400)}, 20)
    table = pd.DataFrame(rows, columns=["label", "city", "hits", "trials"]).set_index("label")["hits"]
    assert table.filter(regex="^Dates shuffled").max() <= 4, table
    assert table.filter(regex="^Power").min() >= 16, table


def test_chicago_chains_equal_connected_components(data):
    year = read_incidents(next((data / "chicago" / "crimes").glob("*2015*")))
    found = find_alerts(select(year, types="burglary", until="2015-11-20"))
    (events,) = found.baseline.types
    pairs = KDTree(events.points).query_pairs(200, output_type="ndarray")
    pairs = pairs[np.ptp(events.ages[pairs], axis=1) <= 7]
    chain = connected_components(
        coo_array((np.ones(len(pairs)), pairs.T), (len(events),) * 2), directed=False
    )[1]
    sizes = np.bincount(chain)[np.unique(chain[events.ages < 7])]
    assert sorted(found.chains.active["incidents"]) == sorted(sizes[sizes > 1])
    assert found.clusters["beat"].iloc[0] == "421"
