from datetime import date, datetime
from html import unescape

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from openpyxl import load_workbook

from benchmarks.verdicts import table as trials
from fastcrime.cli.main import main
from fastcrime.compare import compare
from fastcrime.compare.trend import usual_band
from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.hotspots import compare_periods
from fastcrime.io import Incidents, Quality
from fastcrime.overview import overview

CITY = synthetic_city(30_000)
TABLE = CITY.table[["time", "type", "district"]]
LATE = TABLE["time"] >= "2023-12-04"
FIGURES = ["current", "earlier", "usual_low", "usual_high", "p", "verdict"]


@pytest.fixture(scope="module")
def found():
    return compare(CITY)


def rows(result, period):
    return result.table[result.table["period"] == period].set_index(["area", "type"])


def test_every_area_by_every_type_has_its_own_count(found):
    for period, current, earlier in (
        ("7d", ("2023-12-25", "2023-12-31"), ("2023-12-18", "2023-12-24")),
        ("28d", ("2023-12-04", "2023-12-31"), ("2023-11-06", "2023-12-03")),
        ("year", ("2023-01-01", "2023-12-31"), ("2022-01-01", "2022-12-31")),
    ):
        table = rows(found, period)
        for name, days in (("current", current), ("earlier", earlier)):
            inside = TABLE[TABLE["time"].dt.normalize().between(*days)]
            counts = pd.crosstab(
                inside["district"], inside["type"], margins=True, margins_name="all", dropna=False
            )
            assert table[name].to_dict() == counts.stack().to_dict()
            assert table[[f"{name}_from", f"{name}_to"]].iloc[-1].tolist() == [*map(date.fromisoformat, days)]


def test_it_agrees_with_inspect_and_hotspots(found):
    recent, by_year = compare_periods(CITY).comparisons[0], overview(CITY).trend.change.comparisons[0]
    for period, other in (("28d", recent), ("year", by_year)):
        table = rows(found, period)[FIGURES]
        assert table.loc["all", "all"].tolist() == pytest.approx(other.total[FIGURES].tolist())
        for kind, row in other.by_type[FIGURES].iterrows():
            assert table.loc["all", kind].tolist() == pytest.approx(row.tolist())
    for kind in ("all", "burglary"):
        areas = compare_periods(CITY, types=None if kind == "all" else kind).comparisons[0].by_area[FIGURES]
        for area, row in areas.iterrows():
            assert rows(found, "28d").loc[(area, kind), FIGURES].tolist() == pytest.approx(row.tolist())


def test_a_planted_rise_leads_the_page_without_coordinates():
    wave = TABLE[LATE & (TABLE["type"] == "burglary")].assign(district="District B")[::2]
    result = compare(pd.concat([TABLE, wave]))
    cells = rows(result, "28d").query("area != 'all' and type != 'all'")
    assert cells.query("verdict != 'no clear change'").index.tolist() == [("District B", "burglary")]
    assert result.page().headline.startswith("Burglary in District B rose")
    week = result.trends["District B", "burglary"].loc["2023-12-10"]
    assert week["offences"] > week["usual_high"]


def test_a_rise_that_every_area_shares_is_told_once():
    result = compare(pd.concat([TABLE, *[TABLE[LATE & (TABLE["type"] == "theft")]] * 2]))
    assert (rows(result, "28d").xs("theft", level="type")["verdict"] == "up").sum() > 6
    assert set(result.leading.query("period == '28d'")["area"]) == {"all"}


def test_late_geocoding_is_no_fall():
    table = CITY.table.drop(columns="district")
    table.loc[LATE & (table.index % 2 == 0), ["longitude", "latitude"]] = np.nan
    halves = gpd.GeoDataFrame({"beat": [1, 2]}, geometry=shapely.box([-36, -35], 39, [-35, -34.98], 41))
    result = compare(Incidents.from_table(table), areas=halves)
    areas = rows(result, "28d").xs("all", level="type")
    assert areas["current"]["1"] == (LATE & (table["longitude"] < -35)).sum() < 0.6 * areas["earlier"]["1"]
    assert areas["verdict"].drop("(not given)").to_dict() == dict.fromkeys(
        ["all", "1", "2", "(outside)"], "no clear change"
    )
    assert "no_area" in [note.code for note in result.metrics()["warnings"]]
    assert result.layers()["areas"]["current_28d"].tolist() == areas["current"][["1", "2"]].tolist()


def test_months_get_the_periods_that_they_can_have():
    months = TABLE.assign(time=TABLE["time"].dt.strftime("%Y-%m"))
    result = compare(months)
    assert result.totals["current"].to_dict() == {
        "month": (months["time"] == "2023-12").sum(),
        "year": (months["time"] >= "2023").sum(),
    }
    assert "only months" in result.summary()
    with pytest.raises(InputError, match="No period can be compared") as refusal:
        compare(months[months["time"] == "2023-12"])
    assert refusal.value.code == "too_little_history"


def test_filters_add_a_period_and_choose_finer_areas():
    beats = TABLE.assign(beat=TABLE["district"].cat.codes * 10 + TABLE.index % 2)
    result = compare(beats, last="8w", types="theft", where={"district": "District B"})
    assert (list(result.periods), result.main) == (["7d", "28d", "56d", "year"], "56d")
    assert set(result.table["area"]) == {"all", "10", "11"}
    assert rows(result, "56d").xs("all", level="type").equals(rows(result, "56d").xs("theft", level="type"))
    assert list(compare(TABLE[LATE], last="1w").periods) == ["7d"]


def test_an_incident_counts_once_in_its_group():
    table = TABLE.assign(case=TABLE.index)
    twice = pd.concat([table, table[table["type"] == "robbery"].assign(type="assault")])
    incidents = Incidents.from_table(twice, quality=Quality(incident_column="case"))
    counts = rows(compare(incidents, groups={"Assault": "Violent", "ROBBERY": "violent"}), "28d").loc[
        "all", "current"
    ]
    assert counts.index[:3].tolist() == ["all", "Violent", "theft"]
    assert counts["Violent"] == TABLE["type"][LATE].isin(["assault", "robbery"]).sum()
    assert counts.drop("all").sum() == counts["all"]
    only = compare(TABLE, types=["robbery", "theft"], groups={"assault": "Violent", "robbery": "Violent"})
    assert rows(only, "28d")["current"]["all", "Violent"] == (TABLE["type"][LATE] == "robbery").sum()


def test_the_command_writes_a_workbook_in_which_names_stay_text(tmp_path):
    names = {"District A": "=1+1", "District B": "all", "District C": "$x^$ <b>"}
    TABLE.assign(district=TABLE["district"].cat.rename_categories(names)).to_csv(
        tmp_path / "in.csv", index=False
    )
    (tmp_path / "groups.csv").write_text("theft,@Property\nburglary,@Property\n")
    words = ["compare", tmp_path / "in.csv", "--groups", tmp_path / "groups.csv", "--out", tmp_path / "out"]
    with pytest.raises(SystemExit, match="0"):
        main([*map(str, words), "--hours", "22-06"])
    table, book = pd.read_csv(tmp_path / "out/compare.csv"), load_workbook(tmp_path / "out/compare.xlsx")
    assert table.columns[:8].tolist() == ["area", "type", "period", *FIGURES[:4], "verdict"]
    assert not table.duplicated(["area", "type", "period"]).any()
    assert book.sheetnames == ["Last 7 days", "Last 28 days", "Year to date"]
    sheet = book["Last 28 days"]
    assert "22:00 to 06:00" in sheet["A1"].value
    lines = list(sheet.values)[int(sheet.freeze_panes[1:]) - 1 :]
    assert [line[2] for line in lines] == table.query("period == '28d'")["current"].tolist()
    assert (lines[1][1], lines[1][8]) == ("@Property", datetime(2023, 12, 4))
    assert "f" not in {cell.data_type for line in sheet for cell in line}
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "$x^$ <b>" not in page
    assert "$x^$ <b>" in unescape(page)


def test_too_many_rows_are_refused():
    table = TABLE.assign(beat=np.arange(len(TABLE)) % 20_000)
    with pytest.raises(InputError, match="20,000 areas by 7 types"):
        compare(table, area="beat")


def test_the_band_holds_19_bursty_weeks_in_20():
    rng = np.random.default_rng(0)
    counts = rng.poisson(80 * rng.lognormal(0, 0.2, 4_000)).astype(float)
    low, high = usual_band(counts, np.full(4_000, 7.0), 8)
    assert ((counts < low) | (counts > high)).mean() == pytest.approx(0.05, abs=0.012)


def test_the_trials_judge_as_the_job_does(found):
    cube = trials.Cube(CITY)
    for period in found.periods:
        table = cube.table(cube.counts, period).set_index(["area", "type"])[FIGURES]
        pd.testing.assert_frame_equal(table.sort_index(), rows(found, period)[FIGURES].sort_index())
    hits = {label: hits / tried for label, _, hits, tried in trials.rows({"city": CITY}, 3)}
    assert hits.pop("The chart: a real week or month of a type in an area lies outside its band") < 0.07
    assert hits["The last 8 weeks shuffled: any row of 28 days"] <= 1 / 3
