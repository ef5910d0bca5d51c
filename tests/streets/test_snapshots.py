import geopandas
import numpy as np
import pandas as pd
import pytest

from fastcrime.errors import InputError
from fastcrime.streets import Inputs, area_values, count_places, split_periods, street_graph, take_snapshots
from fastcrime.streets.snapshots import Tally
from tests.reference.streets import PLANE, box, incidents_at, lattice, layer, town

GRAPH = street_graph(lattice(3))


def daily(first, last):
    days = pd.date_range(first, last).repeat(4)
    return incidents_at([(100, 0)] * len(days), days)


def test_three_events_on_a_junction_count_once_each_and_streets_that_do_not_meet_are_kept():
    graph = street_graph(layer([(-90, 0), (0, 0), (90, 0)], [(0, 0), (0, 90)], [(900, 0), (990, 0)]))
    snapshots = take_snapshots(incidents_at([(0, 0)] * 3 + [(950, 9)], ["2024-01-01"] * 4, "month"), graph)
    assert (len(graph), graph.n_parts) == (4, 2)
    assert sorted(snapshots.counts.toarray()[0]) == [0, 0, 1, 3]


def test_every_row_is_accounted_for():
    graph = street_graph(lattice(3), boundary=box(-50, -50, 250, 450))
    points = [(100, -49), (100, -51), (400, 100), (np.nan, np.nan), (100, 0)]
    incidents = incidents_at(points, ["2024-01-01"] * 4 + [None], "month", count=[7, 1, 1, 1, 1])
    snapshots = take_snapshots(incidents, graph)
    assert snapshots.tally == Tally(counted=1, unlocated=1, too_far=1, outside_boundary=1, outside_periods=1)
    assert snapshots.counts.sum() == 7


@pytest.mark.parametrize(
    ("period", "number", "first"),
    [
        ("day", 771, "2021-12-01"),
        ("week", 109, "2021-12-06"),
        ("month", 25, "2021-12-01"),
        ("year", 2, "2022"),
    ],
)
def test_only_whole_periods_have_snapshots(period, number, first):
    snapshots = take_snapshots(daily("2021-12-01", "2024-01-10"), GRAPH, period=period)
    assert (len(snapshots.periods), snapshots.periods[0].start_time) == (number, pd.Timestamp(first))
    assert snapshots.labels(range(number)).sum() == number


def test_missing_part_and_unlocated_months_are_not_free_of_crime():
    incidents = daily("2024-01-01", "2024-06-09")
    month = incidents.table["time"].dt.month
    incidents.table.loc[month == 4, ["longitude", "latitude"]] = np.nan
    incidents.table.loc[month == 3, "latitude"] = 50.1
    snapshots = take_snapshots(type(incidents).from_table(incidents.table[month != 2]), GRAPH)
    assert snapshots.timeline.astype(str).tolist() == ["2024-01", "2024-05", "2024-06"]
    assert "February 2024 and June 2024" in snapshots.notes[0]
    assert "April 2024" in snapshots.notes[1]
    assert "March 2024" in snapshots.notes[2]


def test_a_small_town_needs_no_incident_on_its_last_day():
    days = pd.date_range("2024-01-03", "2024-03-28", freq="5D")
    assert len(take_snapshots(incidents_at([(100, 0)] * len(days), days), GRAPH).periods) == 3


def test_what_cannot_be_forecast_is_explained():
    with pytest.raises(InputError, match=r"do not overlap.*latitude 50\.000 to 50\.004"):
        take_snapshots(incidents_at([(90_000, 0)], ["2024-01-01"]), GRAPH)
    with pytest.raises(InputError, match="by week needs the day"):
        take_snapshots(incidents_at([(0, 0)], ["2024-01-01"], "month"), GRAPH, period="week")
    with pytest.raises(InputError, match="Too few periods: the incidents cover 3 whole months"):
        split_periods(take_snapshots(daily("2024-01-01", "2024-04-09"), GRAPH))
    year = take_snapshots(daily("2024-01-01", "2024-12-31"), GRAPH)
    for start in ("2024-02-01", "2025-01-01"):
        with pytest.raises(InputError, match="can start from April 2024 to December 2024"):
            split_periods(year, start)


def test_three_years_split_as_the_study_does():
    snapshots = take_snapshots(daily("2020-01-01", "2022-12-31"), GRAPH)
    for split in (split_periods(snapshots), split_periods(snapshots, "2022-07-15")):
        assert (split.training, split.validation, split.test) == (range(26), range(26, 31), range(31, 36))


def test_places_are_counted_within_the_radius_of_the_line():
    graph = street_graph(layer([(0, 0), (1000, 0)], [(0, 900), (1000, 900)]))
    longitude, latitude = PLANE.to_degrees([(0, 221), (1000, 223), (500, 0), (500, 900), (0, 900)])
    kinds = ["Hospital", "hospital", "health", "Fire Station", "pub"]
    places = pd.DataFrame({"longitude": longitude, "latitude": latitude, "category": kinds})
    assert count_places(graph, places).to_numpy().tolist() == [[2, 0, 0, 0, 0], [0, 0, 1, 0, 0]]
    assert count_places(graph, places, categories={"drink": ["pub"]}, radius_m=901)["drink"].tolist() == [
        1,
        1,
    ]
    with pytest.raises(InputError, match="hospital"):
        count_places(graph, places, categories={"drink": ["bar"]})


def test_a_segment_takes_the_values_of_the_smallest_area_around_its_middle():
    graph = street_graph(layer(*([(0, y), (100, y)] for y in (0, 300, 900))))
    columns = {"GEOID": [1, 2], "Homes": ["40", "7"], "name": ["a", "b"]}
    areas = geopandas.GeoDataFrame(columns, geometry=[box(0, -9, 99, 400), box(0, -9, 99, 9)], crs=4326)
    expected = pd.DataFrame({"Homes": [7, 40, np.nan]})
    pd.testing.assert_frame_equal(area_values(graph, areas.to_crs(32632)), expected)
    with pytest.raises(InputError, match="named 'name'"):
        area_values(graph, areas, ["name"])


def test_a_snapshot_knows_its_own_weather_and_not_the_next():
    snapshots = take_snapshots(town(GRAPH)[0], GRAPH)
    days = pd.date_range("2022-01-01", "2023-04-30")
    weather = pd.DataFrame({"max_c": 1.0 * (days.month == 3), "snow_mm": np.nan}, days)
    inputs = Inputs(snapshots, split_periods(snapshots), weather=weather, history=False)
    assert inputs.names == ["length", "weather: max_c"]
    assert [rows[0, 1] > 0 for rows in inputs.after(range(4))] == [False, False, True, False]


def test_snapshots_export_to_pytorch_geometric():
    pytest.importorskip("torch_geometric")
    snapshots = take_snapshots(town(GRAPH)[0], GRAPH)
    inputs = Inputs(snapshots, split_periods(snapshots))
    exported = list(inputs.to_pyg())
    assert [data.part for data in exported] == ["training"] * 7 + ["validation"] * 4 + ["test"] * 4 + [
        "forecast"
    ]
    assert all(data.validate() and data.is_undirected() for data in exported)
    assert exported[3].x.shape == (12, len(inputs.names))
    assert exported[3].y.tolist() == (exported[4].counts > 0).tolist()
    assert exported[-1].y is None


def test_a_month_that_lacks_a_fortnight_has_no_snapshot_but_one_in_which_a_type_pauses_has():
    days = pd.date_range("2024-01-01", "2024-04-30").difference(pd.date_range("2024-03-10", "2024-03-24"))
    days = days.repeat(4)
    kinds = np.where((days >= "2024-02-05") & (days <= "2024-02-25"), "theft", "gambling")
    snapshots = take_snapshots(
        incidents_at([(100, 0)] * len(days), days, type=kinds), GRAPH, types="gambling"
    )
    assert snapshots.counts.sum() == (kinds == "gambling").sum() - (days.month == 3).sum()
    assert snapshots.periods.month.tolist() == [1, 2, 4]
    assert "March 2024" in snapshots.notes[0]
