import numpy as np
import pandas as pd
import pytest

from benchmarks.verdicts import emerging as trials
from fastcrime.datasets import synthetic_city
from fastcrime.hotspots import find_hotspots
from fastcrime.hotspots.patterns import classify_places
from fastcrime.report import Page
from fastcrime.report.emerging import patterns_section
from tests.reference.streets import PLANE, incidents_at

START, PERIODS = pd.Timestamp("2022-01-03"), 20
TIME = np.linspace(0, 1, PERIODS)
PATTERNS = {
    "persistent": np.full(PERIODS, 40),
    "intensifying": 25 + 50 * TIME,
    "diminishing": 75 - 50 * TIME,
    "historical": 40 * (TIME < 1),
    "new": 40 * (TIME == 1),
    "consecutive": 40 * (TIME > 0.8),
    "sporadic": 40 * (np.arange(PERIODS) % 3 == 1),
}
SPOTS = {name: (600 + 800 * at, 1000 + 600 * (at % 2)) for at, name in enumerate(PATTERNS)}


def city(patterns=PATTERNS, scale=1.0, seed=0):
    """Even scatter, and a spot for each pattern. `scale` multiplies the whole of each period."""
    rng, scale = np.random.default_rng(seed), np.broadcast_to(scale, PERIODS)
    period = np.arange(PERIODS).repeat(rng.poisson(600 * scale))
    points = rng.uniform(0, [6000, 3000], (len(period), 2))
    for name, rates in patterns.items():
        own = np.arange(PERIODS).repeat(rng.poisson(rates * scale))
        period, points = (
            np.append(period, own),
            np.vstack([points, SPOTS[name] + rng.normal(0, 15, (len(own), 2))]),
        )
    return points, START + pd.to_timedelta(28 * period + rng.integers(28, size=len(period)), "D")


def hotspots(points, time, **options):
    return find_hotspots(incidents_at(points, time), cell_m=100, bandwidth_m=100, permutations=19, **options)


def at_spots(layer):
    """The pattern of the shape that holds each spot."""
    shapes = layer.set_geometry(PLANE.geometry_to_metres(layer.geometry.to_numpy()))
    return {name: shapes.cx[x:x, y:y]["pattern"].iloc[0] for name, (x, y) in SPOTS.items()}


@pytest.fixture(scope="module")
def found():
    return hotspots(*city())


def test_each_planted_pattern_gets_its_class_as_a_cell_and_as_a_place(found):
    expected = {name: name for name in PATTERNS}
    assert at_spots(found.layers()["cells"]) == expected
    assert (found.layers()["cells"]["pattern"] != "none").sum() <= 16 * len(PATTERNS)
    assert set(found.clusters["pattern"]) >= set(PATTERNS) - {"new"}


def test_the_page_lists_the_changes_with_their_lines(found):
    patterns, html = found.cities[0].patterns, found.page().html()
    assert set(patterns.changes["pattern"]) == set(PATTERNS) - {"persistent", "sporadic"}
    assert html.count('<svg class="sparkline"') == len(patterns.changes) + min(20, len(found.places))
    assert patterns.place_offences.sum(axis=1).tolist() == found.places["incidents"].tolist()
    assert "New: hot for the first time" in html
    assert "over 20 periods of 28 days" in found.summary()
    assert "anywhere on the map: 50.0" in found.summary()


def test_only_the_top_places_of_each_city_are_listed():
    table = synthetic_city(12_000, days=300).table
    found = find_hotspots(pd.concat([table, table.assign(longitude=table["longitude"] + 1)]), permutations=19)
    page = Page("", "")
    patterns_section(page, found)
    assert len(found.places) > 40
    assert found.places["pattern"].notna().all()
    assert page.html().count('<svg class="sparkline"') == 40 + sum(
        len(one.patterns.changes) for one in found.cities
    )


def test_the_worked_example_is_consecutive():
    z = np.array([[0.2, -0.1, 0.8, 0.8, 1.5, 2.3, 2.1, 3.0]])
    classes = classify_places(20 + 10 * z, np.full(8, 1000.0), 2 * (z > 1.96).astype(np.int8), 1)
    assert classes.loc[0].tolist() == ["consecutive", "rising", 3]


def test_cold_spots_mirror_hot_ones():
    spots = np.array([[-2] * 10, [-2, 2, *[0] * 7, 2], [0] * 9 + [-2]], np.int8)
    counts = np.array([[0.0] * 10, [0, 90, *[30] * 7, 90], [30] * 9 + [0]])
    patterns = classify_places(counts, np.full(10, 5000.0), spots, 100)["pattern"]
    assert patterns.tolist() == ["persistent cold", "oscillating", "new cold"]


def test_a_place_that_only_crosses_the_threshold_is_not_new_or_historical():
    spots = np.array([[0] * 9 + [2], [2] * 9 + [0]], np.int8)
    counts = np.array([[9.0] * 9 + [11], [11] * 9 + [9]])
    assert classify_places(counts, np.full(10, 500.0), spots, 100)["pattern"].tolist() == [
        "sporadic",
        "persistent",
    ]


@pytest.mark.parametrize("scale", [1 - 0.6 * TIME, 0.4 + 0.6 * TIME])
def test_a_change_everywhere_changes_no_place(scale):
    steady = {name: np.full(PERIODS, 40) for name in PATTERNS}
    cells = hotspots(*city(steady, scale)).layers()["cells"]
    assert set(at_spots(cells).values()) == {"persistent"}
    assert set(cells["trend"]) == {"none"}


def test_missing_and_unfinished_days_fake_nothing():
    points, time = city({name: np.full(PERIODS, 12) for name in PATTERNS}, scale=3)
    day = (time - START).days
    kept = ~day.isin(range(480, 530)) & ((day < 550) | (np.arange(len(day)) % 40 == 0))
    found = hotspots(points[kept], time[kept])
    assert {len(period.days) for period in found.cities[0].patterns.periods.periods} == {28}
    assert set(at_spots(found.layers()["cells"]).values()) == {"persistent"}


def test_last_narrows_the_map_but_not_the_history():
    found = hotspots(*city(), last="28d")
    assert at_spots(found.layers()["cells"]) == {name: name for name in PATTERNS}
    assert "new" in set(found.places["pattern"])


def test_months_are_periods_where_days_are_unknown():
    points, time = city({"persistent": PATTERNS["persistent"]})
    kept = time < "2023-07"
    found = find_hotspots(incidents_at(points[kept], time[kept].to_period("M").start_time, "month"))
    assert found.places["pattern"].iloc[0] == "persistent"
    assert "18 periods of a month" in found.summary()


@pytest.mark.parametrize(
    ("days", "incidents", "words"),
    [(270, 2000, "the data has 9"), (500, 40, "at least 5 incidents each")],
)
def test_what_cannot_be_classed_says_why(days, incidents, words):
    found = find_hotspots(synthetic_city(incidents, days=days))
    assert words in found.summary()
    assert found.layers()["cells"]["pattern"].isna().all()


def test_false_alarms_are_rare_and_planted_effects_are_found(monkeypatch):
    monkeypatch.setattr(trials, "TYPES", 0)
    rows = trials.rows({"synthetic": synthetic_city(80_000, days=560)}, 5 * trials.FEWER)
    hits = pd.Series({label: hits for label, _, hits, _ in rows})
    power = hits.index.str.startswith("Power")
    assert hits[~power].max() <= 1, hits
    assert hits[power].min() >= 2, hits
