import re

import numpy as np
import pandas as pd
import pytest

from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.io import Incidents
from fastcrime.overview import overview
from fastcrime.report.overview import overview_page
from fastcrime.report.overview_findings import findings


def daily(first, last, rows_a_day=20):
    return pd.DataFrame({"time": pd.date_range(first, last).repeat(rows_a_day), "type": "theft"})


def inspect(*frames, precision=None):
    incidents = Incidents.from_table(pd.concat(frames), precision=precision)
    found = overview(incidents)
    page = overview_page(found, incidents)
    return found, " ".join([page.headline, *findings(found, incidents), *found.warnings])


@pytest.fixture(scope="module")
def city():
    return synthetic_city(6000).table


def test_rows_without_a_place_count_in_the_trend():
    rows = pd.DataFrame({"time": ["2024-07"] * 10 + ["2024-08"] * 12, "longitude": [1.0] * 18 + [np.nan] * 4})
    found, said = inspect(rows.assign(latitude=50.0), precision="month")
    assert found.trend.change.relative == pytest.approx(0.2)
    assert found.trend.months["without_place"].tolist() == [0, 4]
    assert "up 20%. The usual range is" in said


def test_a_month_without_a_file_is_missing_not_free_of_crime():
    found, said = inspect(daily("2024-01-01", "2024-01-31"), daily("2024-03-01", "2024-03-31"))
    assert found.trend.months["status"].tolist() == ["whole", "missing", "whole"]
    assert found.trend.months["offences"].isna().tolist() == found.trend.by_type["theft"].isna().tolist()
    assert found.trend.days["2024-02"].isna().all()
    assert found.weekdays.tolist() == [20] * 7
    assert found.trend.change.relative == 0
    assert "lacks Feb 2024" in said


def test_data_that_ends_on_the_ninth_is_a_part_month_not_a_fall():
    found, said = inspect(daily("2024-07-01", "2024-09-09"))
    assert found.trend.months["status"].tolist() == ["whole", "whole", "part"]
    assert (found.trend.change.recent, found.trend.change.earlier) == (620, 620)
    assert "Sep 2024 only in part" in said
    assert "fell" not in said


def test_a_hole_inside_the_data_makes_a_part_month_and_a_quiet_week_does_not():
    found, _ = inspect(daily("2024-01-01", "2024-02-09"), daily("2024-03-01", "2024-03-31"))
    assert found.trend.months["status"].tolist() == ["whole", "part", "whole"]
    sparse = daily("2024-01-03", "2024-06-28", 1).iloc[::8]
    assert set(inspect(sparse)[0].trend.months["status"]) == {"whole"}


def test_late_reports_of_an_earlier_month_are_not_a_rise():
    found, _ = inspect(
        daily("2024-05-01", "2024-05-31", 2), daily("2024-06-01", "2024-06-30"), daily("1999", "1999", 1)
    )
    assert found.trend.change is None
    assert found.trend.rows_outside == 1


def test_a_short_month_is_not_a_fall():
    found, said = inspect(daily("2023-01-01", "2023-02-28", 200))
    assert not found.trend.change.clear
    assert found.trend.change.relative_per_day == pytest.approx(0)
    assert "fell" not in said


def test_the_change_compares_like_months_and_finds_the_type_that_moved():
    arson = daily("2022-01-01", "2023-03-31", 5).assign(type="arson")
    found, said = inspect(daily("2022-01-01", "2022-12-31", 10), daily("2023-01-01", "2023-03-31", 16), arson)
    change = found.trend.change
    assert [str(month) for month in change.earlier_months] == ["2022-01", "2022-02", "2022-03"]
    assert change.by_type["clear"].to_dict() == {"theft": True, "arson": False}
    assert said.startswith(
        "Recorded incidents rose 40% in Jan 2023 to Mar 2023, against Jan 2022 to Mar 2022."
    )


def test_offences_that_come_in_batches_are_weaker_evidence():
    months = pd.DataFrame({"time": ["2024-07"] * 10 + ["2024-08"] * 15})
    assert inspect(*[months] * 20, precision="month")[0].trend.change.clear
    assert not inspect(months.assign(count=20), precision="month")[0].trend.change.clear


def test_a_count_column_weighs_every_tally():
    rows = daily("2024-01-01", "2024-01-31", 1).assign(count=3, premise="shop")
    found, said = inspect(rows.assign(time=rows["time"] + pd.Timedelta("9h")))
    assert (found.rows, found.offences) == (31, 93)
    assert found.types["offences"].sum() == found.premises["offences"].sum() == found.trend.days.sum() == 93
    assert found.hours[9].tolist() == [3] * 7
    assert "93 offences" in said


def test_counts_that_are_all_zero_are_refused():
    with pytest.raises(InputError, match="Every count is 0"):
        inspect(daily("2024-01-01", "2024-01-02").assign(count=0))


def test_a_clean_city_raises_no_alarm(city):
    found, said = inspect(city)
    assert not found.time_stacks["suspicious"].any()
    assert not found.types["hidden"].any()
    assert not found.places.stacks["likely_placeholder"].any()
    density = found.places.density
    assert density.per_km2.sum() * density.grid.cell_m**2 / 1e6 == pytest.approx(6000, rel=1e-3)
    assert found.association.loc["type", "premise"] > found.association.loc["type", "month"]
    assert "Half of the mapped incidents" in said


def test_a_type_whose_place_is_hidden_stands_out(city):
    lost = (city["type"] == "assault") | (city.index % 30 == 0)
    found, said = inspect(city.assign(longitude=city["longitude"].mask(lost)))
    assert found.types.index[found.types["hidden"]].tolist() == ["assault"]
    assert "for every row of assault" in said


def test_months_that_were_not_geocoded_stand_out(city):
    _, said = inspect(city.assign(longitude=city["longitude"].mask(city["time"] >= "2023-11")))
    assert "no place in Nov 2023 to Dec 2023" in said


def test_unknown_times_are_found_and_do_not_make_the_peak(city):
    time = city["time"].mask(city.index % 4 == 0, city["time"].dt.to_period("M").dt.start_time)
    found, said = inspect(city.assign(time=time))
    assert found.time_stacks["suspicious"][["midnight", "first of the month", "noon"]].tolist() == [
        True,
        True,
        False,
    ]
    assert "Times pile up on midnight" in said
    share = int(re.search(r"hours are .*?, with (\d+)% of the total", said)[1])  # With the stack, over 40.
    assert share == pytest.approx(100 * inspect(city)[0].peak.hours_share, abs=1.5)


def test_times_given_to_the_hour_do_not_make_midnight_suspicious(city):
    found, _ = inspect(city.assign(time=city["time"].dt.floor("h")))
    assert found.time_stacks.query("suspicious").index.tolist() == ["on the hour"]


@pytest.mark.parametrize("every", [2, 15])
def test_a_point_that_collects_unknown_places_is_flagged(city, every):
    rows = city.copy()
    rows.loc[::every, ["longitude", "latitude"]] = city[["longitude", "latitude"]].mean().to_numpy()
    found, said = inspect(rows)
    assert found.places.stacks["likely_placeholder"].tolist() == [True] + [False] * 5
    assert re.search(rf"{6000 // every:,} (of 6,000 located )?rows", said)


def test_a_name_used_all_over_the_city_is_not_a_top_address(city):
    address = city["address"].astype(str).mask(city.index % 5 == 0, "Main Street")
    addresses = inspect(city.assign(address=address))[0].addresses
    assert addresses["scattered"].tolist() == [True] + [False] * 12


@pytest.mark.parametrize("rows", [1, 3, 300])
@pytest.mark.parametrize(
    "keep", ["time", "type", "longitude latitude", "address", "time type longitude latitude"]
)
def test_any_part_may_be_absent(city, rows, keep):
    found, said = inspect(city[keep.split()].head(rows))
    assert (found.trend is None, found.places is None) == ("time" not in keep, "latitude" not in keep)
    assert f"{rows} incident" in said
    assert "nan" not in said


def test_columns_that_describe_people_are_not_set_against_crime(city):
    sides = np.resize(["a", "b", "c"], len(city))
    found, _ = inspect(city.assign(SUSP_RACE=sides, VictSex=sides, Garage=sides))
    assert "Garage" in found.association
    assert not {"SUSP_RACE", "VictSex"} & set(found.association)
