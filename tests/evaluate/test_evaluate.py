import json
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
import shapely

from benchmarks.verdicts import operations
from fastcrime.cli.main import main
from fastcrime.datasets import synthetic_city
from fastcrime.datasets.city import SITE
from fastcrime.errors import InputError
from fastcrime.evaluate import evaluate, weighted_displacement
from fastcrime.evaluate.estimate import Panel, estimate
from fastcrime.evaluate.zones import near_rows
from fastcrime.io import Incidents

CITY = synthetic_city(40_000)
TABLE = CITY.table.drop(columns=["address", "premise"])
START, TREATED = "2023-07-01", "district=District E"
DURING, IN_E = TABLE["time"] >= START, TABLE["district"] == "District E"
EVERY_THIRD = TABLE.index % 3 == 0
POINTS = SITE.to_metres(TABLE["longitude"], TABLE["latitude"])
SQUARE = SITE.geometry_to_degrees(shapely.box(-1_000, -1_000, 1_000, 1_000))
IN_SQUARE = (np.abs(POINTS) < 1_000).all(axis=1)


def judged(table, **options):
    return evaluate(Incidents.from_table(table), **{"treated": TREATED, "start": START} | options)


def test_the_textbook_test_by_hand():
    found = weighted_displacement([60, 55, 40, 38], [35, 50, 44, 37])
    assert astuple(found) == pytest.approx((-20, 5, -15, 359, -0.79, -52.1, 22.1), abs=0.04)
    paper = weighted_displacement([207, 308, 178, 150], [110, 318, 157, 140])
    assert (paper.effect, paper.variance, paper.z) == pytest.approx((-118, 1_568, -2.98), abs=0.005)
    rates = weighted_displacement([120, 110, 0, 0], [35, 50, 0, 0], [[1 / 2], [1]])
    assert (rates.effect, rates.variance) == (-20, 230 / 4 + 85)
    with pytest.raises(InputError, match="four counts"):
        weighted_displacement([1, 2], [3, 4])


@pytest.mark.parametrize("control", [None, "district=District A,District L", {"District": ["District K"]}])
def test_removed_offences_are_found_and_nothing_else(control):
    removed = DURING & IN_E & EVERY_THIRD
    calm, found = (judged(table, control=control) for table in (TABLE, TABLE[~removed]))
    assert (calm.verdict, found.verdict) == ("no clear change", "down")
    assert found.low < -removed.sum() < found.high
    assert found.effect - calm.effect == pytest.approx(-removed.sum(), rel=0.01)
    assert found.effects["observed"]["treated"] == (DURING & IN_E & ~removed).sum()
    assert found.effects["verdict"]["buffer"] == "no clear change"
    assert f"About {-found.effect:,.0f} incidents prevented" in found.summary()


def test_a_fall_all_over_the_city_is_no_effect():
    assert judged(TABLE[~(DURING & EVERY_THIRD)]).verdict == "no clear change"


def test_offences_that_only_move_next_door_are_not_prevented():
    table, moved = TABLE.copy(), DURING & IN_SQUARE & EVERY_THIRD
    beside = np.column_stack([np.full(moved.sum(), 1_100), POINTS[moved, 1]])
    table.loc[moved, "longitude"], table.loc[moved, "latitude"] = SITE.to_degrees(beside)
    found = judged(table, treated=SQUARE)
    assert found.effects["verdict"].tolist() == ["down", "up", "no clear change"]
    ring = ~IN_SQUARE & (np.hypot(*(np.abs(POINTS) - 1_000).clip(0).T) < 200)
    assert found.effects["observed"]["buffer"] == pytest.approx((ring & DURING).sum() + moved.sum(), abs=2)
    assert judged(table, treated=SQUARE, buffer_m=0).verdict == "down"


def test_a_mistyped_area_gets_no_buffer():
    points = np.array([[x, 0.0] for x in range(0, 5_000, 10)] * 2)
    inside = points[:, 0] < 2_000
    inside[400] = True
    near = near_rows(points, np.ones(1_000, bool), inside, 195)
    assert set(points[near, 0]) == set(range(2_000, 2_190, 10))


def test_months_without_coordinates():
    table = TABLE[~(DURING & IN_E & EVERY_THIRD)][["time", "district"]]
    found = evaluate(
        table.assign(time=table["time"].dt.strftime("%Y-%m")), treated=TREATED, start="2023-07-15"
    )
    assert (found.verdict, str(found.during), found.buffer_m) == ("down", "1 Aug 2023 to 31 Dec 2023", 0)
    assert {note.code for note in found.metrics()["warnings"]} >= {"no_buffer", "missing_day"}


def test_a_missing_month_is_no_effect_and_later_days_are_not_used():
    found = judged(TABLE[TABLE["time"].dt.strftime("%Y-%m") != "2023-08"], end="2023-10")
    assert (found.verdict, len(found.during.days)) == ("no clear change", 92)
    cut = judged(TABLE[TABLE["time"] < "2023-11"], treated=SQUARE)
    assert judged(TABLE, treated=SQUARE, end="2023-10").effect == pytest.approx(cut.effect)


def test_two_areas_alone_are_tried_on_earlier_dates():
    pair = TABLE[TABLE["district"].isin(["District E", "District K"])]
    found = judged(pair, control="district=District K", start="2023-11")
    assert (found.verdict, found.placebo_runs) == ("no clear change", 8)
    with pytest.raises(InputError, match=r"needs 136 weeks of history .* has 78"):
        judged(pair, control="district=District K")


def test_redrawn_areas_are_no_effect():
    def renamed(rows):
        return TABLE.assign(district=TABLE["district"].astype(object).mask(IN_E & rows, "District X"))

    with pytest.raises(InputError, match="redrawn"):
        judged(renamed(TABLE["time"] >= "2023-09"))
    found = judged(renamed(TABLE["time"] < "2022-03"))
    assert (found.verdict, found.history.days[0].month) == ("no clear change", 3)
    assert not {"District E", "District X"} & {
        *judged(renamed(DURING), treated="district=District F").matched
    }


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (
            {"start": "2022-07-02"},
            "too_little_history",
            "needs 52 weeks .* has 26. Add incidents from 3 Jul 2021",
        ),
        ({"start": "2021"}, "too_little_history", "has none"),
        ({"start": "2024-02"}, "no_rows", "after 31 Dec 2023"),
        ({"start": "03/08/2023"}, "ambiguous_date", "day first"),
        ({"end": "2023-06"}, "invalid_value", "Swap"),
        ({"treated": "district=Distrikt E"}, "unknown_value", "'District E'"),
        ({"treated": "ward=1"}, "unknown_column", "not a column"),
        ({"treated": "beats.geojson"}, "not_found", "neither a file"),
        ({"treated": [TREATED, SQUARE]}, "invalid_value", "either polygons"),
        ({"treated": "district=*"}, "no_rows", "no control"),
        ({"treated": shapely.box(0, 0, 1, 1)}, "no_rows", "`treated`"),
        ({"control": TREATED}, "no_rows", "`control`"),
        ({"buffer_m": -1}, "invalid_value", "from 0 to 5,000"),
    ],
)
def test_what_cannot_be_judged_is_refused(options, code, message):
    with pytest.raises(InputError, match=message) as refusal:
        judged(TABLE[::8], **options)
    assert refusal.value.code == code


def test_the_command_with_polygons(tmp_path):
    TABLE[~(DURING & IN_SQUARE & (TABLE.index % 2 == 0))].to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "a=b.geojson").write_text(shapely.to_geojson(SQUARE))
    words = [
        tmp_path / "in.csv",
        "--treated",
        tmp_path / "a=b.geojson",
        "--start",
        START,
        "--out",
        tmp_path / "out",
    ]
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", *map(str, words), "--control", "district=District A"])
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert metrics["low"] < metrics["effect"] < metrics["high"] < 0
    features = json.loads((tmp_path / "out/operation.geojson").read_text())["features"]
    assert [feature["properties"]["area"] for feature in features] == ["treated", "buffer"]


def test_a_bad_spell_that_passes_is_no_effect():
    rng, found, plain = np.random.default_rng(0), [], []
    for _ in range(60):
        spells = np.zeros((80, 33))
        for block in range(1, 33):
            spells[:, block] = 0.6 * spells[:, block - 1] + rng.normal(0, 0.2, 80)
        counts = rng.poisson(rng.uniform(20, 60, (80, 1)) * np.exp(spells)).astype(float)
        worst = (counts[:, 20:26].sum(axis=1) / counts[:, :20].sum(axis=1)).argmax()
        rest, zones = np.delete(counts, worst, 0), np.array([counts[worst], np.zeros(33)])
        one = estimate(Panel(zones, None, rest, np.zeros((79, 2)), 1, 28.0 * np.arange(33), 26))
        found.append(not one.least[2] <= one.observed[2] <= one.most[2])
        pair = np.array([counts[worst], rest.mean(axis=0), zones[1], zones[1]])
        plain.append(weighted_displacement(pair[:, 19:26].sum(axis=1), pair[:, 26:].sum(axis=1)).high < 0)
    assert sum(found) <= 7 < 30 <= sum(plain)


def test_the_trials_judge_as_the_job_does():
    city = operations.City(CITY, "district")
    one = estimate(city.trial("burglary", pd.Timestamp(START)).panel(np.array([4])))
    effects = evaluate(CITY, treated=TREATED, start=START, end="2023-12-29", types="burglary").effects
    assert one.expected == pytest.approx(effects["expected"].to_numpy())
    assert (one.observed - one.least).tolist() == effects["high"].tolist()
    hits = {label: hits for label, _, hits, _ in operations.rows({"city": CITY}, 10)}
    assert hits.pop("Power: a third of a district's burglaries removed") >= 4 > max(hits.values())
