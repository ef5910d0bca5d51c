import html
import io
import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.text import Text

from fastcrime.errors import InputError
from fastcrime.forecast import forecast
from fastcrime.geo import Projection
from fastcrime.hotspots import find_hotspots
from fastcrime.io import Incidents, Quality
from fastcrime.report.hotspots_sheet import sheet_of
from fastcrime.report.print_map import blank_figure

SITE, END = Projection(-90.0, 40.0), pd.Timestamp("2024-07-01")
MALL, BARS, PARK, QUIET = (1_000, 1_000), (-1_000, -2_000), (2_000, -1_000), (-2_000, 2_000)
STEPS = range(-3_000, 3_001, 500)
STREETS = gpd.GeoDataFrame(
    {
        "name": [
            f"{kind}{step // 500 + 7} {way}"
            for kind, way in (("A", "Avenue"), ("$S_", "Street"))
            for step in STEPS
        ]
    },
    geometry=SITE.geometry_to_degrees(
        shapely.linestrings([[(x, -3e3), (x, 3e3)] for x in STEPS] + [[(-3e3, y), (3e3, y)] for y in STEPS])
    ),
    crs=4326,
)
BEATS = gpd.GeoDataFrame(
    {"name": ["West", "East"]},
    geometry=SITE.geometry_to_degrees(shapely.box([-4e3, 0], -4e3, [0, 4e3], 4e3)),
    crs=4326,
)


def events(n, around=None, *, days=(0, 182), hours=(0, 24), seed=0, **columns):
    """Incidents so many `days` before the end: around a point, or all over the city."""
    rng = np.random.default_rng([n, seed])
    points = rng.uniform(-3_000, 3_000, (n, 2)) if around is None else rng.normal(around, 30, (n, 2))
    time = (
        END - pd.to_timedelta(rng.integers(*days, n) + 1, "D") + pd.to_timedelta(rng.uniform(*hours, n), "h")
    )
    longitude, latitude = SITE.to_degrees(points)
    address = [f"{seed}-{n}-{row} Lone Way" for row in range(n)]
    table = {"time": time.floor("min"), "longitude": longitude, "latitude": latitude, "address": address}
    return pd.DataFrame(
        table | {"type": "theft", "premise": "street", "Beat": 1 + (points[:, 1] > 0)} | columns
    )


def city(*groups):
    table = pd.concat([events(1_500), *groups], ignore_index=True)
    text = dict.fromkeys(["address", "type", "premise"], "category")
    return Incidents.from_table(table.astype(text), quality=Quality(area_columns=("Beat",)))


def at(found, point):
    places = found.places
    apart = np.hypot(*(SITE.to_metres(places["longitude"], places["latitude"]) - point).T)
    assert apart.min() < 250
    return places.iloc[apart.argmin()]


@pytest.fixture(scope="module")
def incidents():
    return city(
        events(240, MALL, address="1 Mall Rd", premise="<shop>"),
        events(160, BARS, hours=(20, 24), address="2 Bar St", premise="bar"),
        events(14, PARK, days=(0, 7), address="3 Park Ln"),
    )


@pytest.fixture(scope="module")
def found(incidents):
    return find_hotspots(incidents, last="90d", streets=STREETS, areas=BEATS, permutations=19)


def test_each_place_has_its_address_crossing_beat_premises_and_peak(found):
    columns = ["address", "crossing", "beat", "new"]
    assert found.patrol_list[columns].head(3).to_numpy().tolist() == [
        ["1 Mall Rd", "$S_9 St & A9 Ave", "East", False],
        ["2 Bar St", "$S_3 St & A5 Ave", "West", False],
        ["3 Park Ln", "$S_5 St & A11 Ave", "East", True],
    ]
    assert at(found, BARS)["peak_hours"] == "20:00 to 00:00"
    assert at(found, BARS)["premises"].startswith("bar (9")
    assert pd.isna(at(found, MALL)[["peak_hours", "peak_days"]]).all()
    assert found.places["new"].sum() == 1
    assert set(found.change.comparisons[0].by_area.index) == {"West", "East"}
    assert "around 1 Mall Rd" in found.summary()
    assert "No. 3 is new since the week before." in found.summary()


def test_last_maps_its_period_as_a_cut_would_and_still_compares(incidents, found):
    cut = find_hotspots(incidents, since=END - pd.Timedelta(days=90), permutations=19)
    columns = ["incidents", "longitude", "latitude"]
    pd.testing.assert_frame_equal(found.places[columns].head(10), cut.places[columns].head(10))
    assert found.surface.counts.sum() == len(cut.selection.counted)
    mall, time = at(found, MALL), incidents.table["time"]
    earlier = (incidents.table["address"] == "1 Mall Rd") & (END - time).dt.days.between(90, 179)
    assert mall["recent_current"] == mall["incidents"]
    assert earlier.sum() <= mall["recent_earlier"] <= earlier.sum() + 10
    assert at(cut, BARS)["beat"] == "1"


def test_the_rank_a_week_before_is_that_of_last_weeks_run(incidents, found):
    before = find_hotspots(incidents, until=END - pd.Timedelta(days=8), last="90d", permutations=19).places
    same = found.places.head(20).merge(before.reset_index(), on=["longitude", "latitude"])
    assert len(same) > 8
    assert same["rank_before_x"].tolist() == same["hotspot"].tolist()


@pytest.mark.parametrize(
    ("groups", "new"),
    [
        ([events(60, MALL), events(30, np.add(MALL, (230, 0)), days=(0, 7))], False),  # It only shifted.
        ([events(30, MALL, days=(0, 28))], False),  # Last week's sheet had it.
        ([events(7, MALL, days=(0, 7))], True),
    ],
)
def test_what_is_new(groups, new):
    assert find_hotspots(city(*groups), last="28d", permutations=19).places["new"].iloc[0] == new


def test_the_latest_week_has_seven_whole_days_whatever_the_period():
    mall = events(300, MALL, days=(0, 28))
    in_week = (mall["time"] >= END - pd.Timedelta(days=7)).sum()
    assert at(find_hotspots(city(mall), last="3d", permutations=0), MALL)["latest_week"] == in_week
    filling = events(2, MALL, days=(-1, 0))
    found = find_hotspots(city(events(20_000), mall, filling), permutations=0)
    week = found.selection.incidents.table["time"].between(END - pd.Timedelta(days=7), END, "left")
    rows = found.selection.incidents.table[week]
    assert (
        at(found, MALL)["latest_week"]
        == shapely.contains_xy(at(found, MALL)["geometry"], rows["longitude"], rows["latitude"]).sum()
    )


def test_a_backtest_does_not_know_what_was_reported_later():
    table = city(events(300, MALL)).table
    at_mall = table.index >= 1_500
    prompt, late = (
        find_hotspots(Incidents.from_table(table.assign(reported=reported)), permutations=0).hit_rate
        for reported in (table["time"], table["time"].mask(at_mall, END))
    )
    assert late.offences == prompt.offences
    assert late.caught < prompt.caught / 2


def test_months_stand_in_for_weeks_and_undated_rows_have_nothing_new():
    table = city(events(25, PARK, days=(0, 20))).table
    months = Incidents.from_table(
        table.assign(time=table["time"].dt.to_period("M").dt.start_time), precision="month"
    )
    assert "No. 1 is new since the month before." in find_hotspots(months).summary()
    assert "new" not in find_hotspots(table.drop(columns="time")).patrol_list


def test_a_period_too_short_for_a_peak_borrows_the_past_years(incidents, found):
    place = at(find_hotspots(incidents, last="4d", permutations=19), BARS)
    assert place["incidents"] < 5
    assert (place["peak_hours"], place["peak_of_past_year"]) == ("20:00 to 00:00", True)
    assert not at(found, BARS)["peak_of_past_year"]


def test_peak_hours_are_aoristic_and_say_so():
    away = events(80, MALL, hours=(7, 8))
    table = city(away.assign(time_end=away["time"] + pd.Timedelta(hours=24))).table
    found = find_hotspots(Incidents.from_table(table), permutations=19)
    assert pd.isna(at(found, MALL)["peak_hours"])
    assert "aoristic" in sheet_of(found).caption


@pytest.mark.parametrize("n", [1, 12])
def test_a_small_selection_gives_its_places_and_no_single_incident(n, tmp_path):
    few = pd.concat(
        [events(n, type="arson", seed=1), events(3, QUIET, type="arson", premise="barn")][: 1 + (n > 1)]
    )
    data = city(few, events(6, np.add(QUIET, 40), address="9 Elm St", seed=2))
    found = find_hotspots(data, types="arson", permutations=19)
    assert f"Only {len(few)} incident" in found.summary()
    assert "No place stands out" in found.summary()
    if n > 1:
        place = at(found, QUIET)
        assert (place["incidents"], place["address"]) == (3, "9 Elm St")
        assert pd.isna(place[["at_address", "premises", "peak_hours"]]).all()
    found.save(tmp_path)
    assert not any(re.search("Lone Way|barn", path.read_text("utf-8")) for path in tmp_path.iterdir())
    # Moving every incident within its cell changes nothing in the density.
    grid, plane = found.surface.grid, found.projection
    centres = grid.centres_of(grid.cell_of(plane.to_metres(few["longitude"], few["latitude"])))
    moved = few.assign(**dict(zip(("longitude", "latitude"), plane.to_degrees(centres + 9), strict=True)))
    again = find_hotspots(city(moved), types="arson", cell_m=grid.cell_m, permutations=19)
    assert again.surface.per_km2.max() == pytest.approx(found.surface.per_km2.max(), rel=1e-9)


def test_places_widen_until_one_holds_two_incidents():
    pair = [events(1, point, type="arson", seed=seed) for seed, point in enumerate([(0, 0), (900, 0)])]
    found = find_hotspots(city(*pair), types="arson", permutations=19)
    assert (found.radius_m, found.places["incidents"].tolist()) == (800, [2])
    assert find_hotspots(city(*pair), types="arson", radius_m=200, permutations=19).places.empty


def test_a_chosen_district_is_not_a_hotspot_against_the_rest_of_the_city():
    district = events(900, seed=3).assign(Beat=7)
    district[["longitude", "latitude"]] = (district[["longitude", "latitude"]] - [-90, 40]) / 4 + [-90, 40]
    assert find_hotspots(city(district), where={"Beat": 7}, permutations=19).clusters.empty


def test_the_page_the_picture_and_the_maps_number_the_places_alike(found):
    top, page = found.places.head(10), found.page()
    sheet = page.html().partition("Incidents mapped")[0]
    rows = re.findall(r'<i style[^>]*>(\d+)</i></th>\s*<td><div class="strong"[^>]*>([^<]*)', sheet)
    assert [int(number) for number, _ in rows] == top.index.tolist()
    assert [html.unescape(name) for _, name in rows[:3]] == top["address"].head(3).tolist()
    assert "&lt;shop&gt;" in sheet

    ax = found.plot(blank_figure().add_subplot())
    assert [int(text.get_text()) for text in ax.texts] == top.index.tolist()
    assert shapely.contains_xy(top["geometry"], *np.transpose([text.xy for text in ax.texts])).all()

    plot = next(b.plot for s in page._sections for row in s.rows for b in row if b.content.get("map"))
    numbers = plot.renderers[-2].data_source.data
    assert numbers["text"][0] == "1"
    assert np.degrees(numbers["x"][0] / 6_378_137) == pytest.approx(top["longitude"].iloc[0])


@pytest.mark.parametrize("streets", [STREETS, None])
def test_the_exported_sheet_keeps_all_its_text_on_the_page(streets):
    long = events(99, MALL, address="1 Long " * 30, premise="a $\\long$ " * 30)
    figure = find_hotspots(city(long), streets=streets, permutations=19)._sheet()
    figure.savefig(io.BytesIO(), format="raw")
    texts = [text for text in figure.findobj(Text) if text.get_text().strip() and text.get_visible()]
    assert sum(text.get_text().startswith("1 Long") and text.get_text().endswith("…") for text in texts) == 1
    assert all(
        figure.bbox.contains(*corner) for text in texts for corner in text.get_window_extent().corners()
    )


def test_streets_of_another_city_are_refused(incidents):
    with pytest.raises(InputError, match="No incident lies near the `streets`"):
        find_hotspots(incidents, streets=STREETS.set_geometry(STREETS.translate(3, 0)))


def test_forecast_cells_have_an_address_and_a_beat(incidents):
    result = forecast(incidents, cell_m=400, days=14, areas=BEATS, streets=STREETS, hours="20-24")
    assert result.cells[["address", "beat"]].iloc[0].tolist() == ["2 Bar St", "West"]
    assert set(result.cells["address"].dropna()) <= {"1 Mall Rd", "2 Bar St", "3 Park Ln"}
    assert len(result.study.latest.events) == (incidents.table["time"].dt.hour >= 20).sum()
    assert "The likeliest place, around 2 Bar St," in result.summary()
    with pytest.raises(InputError, match="`last` cuts the history"):
        forecast(incidents, last="60d")
