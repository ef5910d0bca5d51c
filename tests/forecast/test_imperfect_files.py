"""Both forecasts, by cell and by street, on files with the faults that real exports have."""

import numpy as np
import pandas as pd
import pytest
import shapely

from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.forecast import forecast, prepare
from fastcrime.io import read_incidents
from fastcrime.messages.notes import has_code
from fastcrime.streets import forecast_streets, street_graph, synthetic_streets

CITY = synthetic_city(12_000, days=730)
TABLE, PLACE = CITY.table[["time", "longitude", "latitude", "type"]], ["longitude", "latitude"]
GRAPH = street_graph(synthetic_streets(CITY, block_m=500))


def by_cell(data, **options):
    return forecast(data, cell_m=800, **options)


def by_street(data):
    return forecast_streets(data, GRAPH, within_m=300, models="logistic")


def both(data):
    """When each forecast starts, the incidents and the segments that they expect, and their summaries."""
    cells, streets = by_cell(data), by_street(data)
    assert streets.inputs.snapshots.timeline[-1] == streets.period
    starts = [str(cells.study.ahead.start), str(streets.period)]
    totals = [cells.cells["expected"].sum(), streets.segments()["probability"].sum()]
    return starts, totals, (cells.summary(), streets.summary())


def monthly(table):
    return read_incidents(table.assign(time=table["time"].dt.strftime("%Y-%m")))


@pytest.fixture(scope="module")
def clean():
    return both(TABLE)


def test_further_rows_of_an_incident_and_pasted_records_count_once(clean):
    table = TABLE.assign(case_number=[f"C{n}" for n in range(len(TABLE))])
    table = pd.concat([table, table[::3], table[table["time"] >= "2023-12-04"]])
    starts, totals, summaries = both(read_incidents(table))
    assert (starts, totals) == (clean[0], pytest.approx(clean[1], rel=1e-6))
    assert all(
        "Rows that are" in summary and f"{len(table) - len(TABLE):,}" in summary for summary in summaries
    )
    once, repeated = (by_cell(rows, types="burglary").cells["expected"] for rows in (TABLE, table))
    np.testing.assert_allclose(repeated.sort_index(), once.sort_index())


@pytest.mark.parametrize(("days", "point"), [(7, np.nan), (31, np.nan), (31, 0.5)])
def test_last_days_that_are_not_geocoded_leave_the_forecast_as_it_was(clean, days, point):
    table = TABLE.copy()
    table.loc[table["time"] >= pd.Timestamp("2024-01-01") - pd.Timedelta(days=days), PLACE] = point
    starts, totals, summaries = both(table)
    assert (starts, totals) == (["2024-01-01", "2024-01"], pytest.approx(clean[1], rel=0.08))
    assert all("not geocoded" in summary for summary in summaries)


def test_a_last_month_that_is_not_geocoded_takes_no_other_with_it():
    table = TABLE.copy()
    table.loc[table["time"] >= "2023-12-01", PLACE] = np.nan
    study = prepare(monthly(table), cell_m=800)
    assert (str(study.latest.covered[-1]), str(study.ahead.start)) == ("2023-11-30", "2024-01-01")


def test_the_years_before_geocoding_began_are_not_free_of_crime():
    table = TABLE.copy()
    table.loc[table["time"] < "2023-08-01", PLACE] = np.nan
    assert str(prepare(table, cell_m=800).latest.covered[0]) == "2023-08-01"


@pytest.mark.parametrize("dated", [read_incidents, monthly])
def test_a_force_that_has_sent_nothing_for_four_months_is_still_forecast(dated):
    table = TABLE.assign(agency=np.where(TABLE["longitude"] < TABLE["longitude"].median(), "West", "East"))
    late = (table["agency"] == "West") & (table["time"] >= "2023-09-01")
    whole, lacking = (both(dated(rows)) for rows in (table, table[~late]))
    assert lacking[:2] == (["2024-01-01", "2024-01"], pytest.approx(whole[1], rel=0.12))
    assert all("lacking an agency" in summary for summary in lacking[2])


def test_recording_that_fades_out_gives_no_low_forecast():
    age = (TABLE["time"] - pd.Timestamp("2023-07-01")).dt.days.clip(lower=0)
    starts, totals, _ = both(TABLE[np.random.default_rng(0).random(len(TABLE)) < 0.5 ** (age / 30)])
    assert "2023-06-15" <= starts[0] <= "2023-07-20"
    assert totals == pytest.approx(both(TABLE[age == 0])[1], rel=0.12)


def test_one_row_in_200_with_a_later_year_is_set_aside(clean):
    table, rng = TABLE.copy(), np.random.default_rng(0)
    table.loc[::200, "time"] += pd.to_timedelta(365 * rng.integers(1, 40, len(table[::200])), "D")
    assert both(table)[:2] == (clean[0], pytest.approx(clean[1], rel=0.03))


@pytest.mark.parametrize("job", [by_cell, by_street])
def test_the_centres_of_areas_are_refused(job):
    with pytest.raises(InputError, match="centres of areas, such as ZIP codes") as refusal:
        job(TABLE.round(dict.fromkeys(PLACE, 2)))
    assert refusal.value.code == "area_centres"


def test_runs_on_one_city_share_their_cells():
    def centres(table, **options):
        area = prepare(table, cell_m=300, **options).latest.area
        return set(zip(*area.projection.to_degrees(area.centres), strict=True))

    whole = centres(TABLE, boundary=shapely.box(-35.4, 39.7, -34.7, 40.3))
    assert centres(TABLE[TABLE["longitude"] > -34.99]) < whole
    assert centres(TABLE, boundary=shapely.box(-35.031, 39.98, -34.99, 40.013)) < whole


def test_real_files_that_fade_out_or_hold_zip_codes(data):
    faded = read_incidents(data / "portals" / "pittsburgh-1990s.csv.gz")
    made = forecast(faded, cell_m=800)
    assert "2000-05-01" <= str(made.study.ahead.start) <= "2000-08-01"
    usual = len(faded.between("1999-07", "2000-06")) * 28 / 366
    assert made.cells["expected"].sum() == pytest.approx(usual, rel=0.25)
    assert has_code(made.notes, "still_filling")
    with pytest.raises(InputError, match="only 47 points"):
        forecast(data / "portals" / "kansas-city-2020.csv.gz")
