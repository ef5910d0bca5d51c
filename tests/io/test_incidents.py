import dataclasses

import numpy as np
import pandas as pd
import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io import Incidents, write_incidents


def daily(first, last, rows=1):
    return list(pd.date_range(first, last).repeat(rows))


def incidents_at(times, **columns):
    return Incidents.from_table(pd.DataFrame({"time": times, **columns}))


def months(incidents):
    return [str(month) for month in incidents.covered_months()]


def test_rows_without_a_place_count_in_the_trend(read):
    rows = ["2024-01,41.9,-87.6"] * 10 + ["2024-02,41.9,-87.6"] * 8 + ["2024-02,0,0", "2024-02,,"] * 2
    incidents = read("month,lat,lon", *rows)
    assert (incidents.between(until="2024-01").weights.sum(), incidents.between("2024-02").weights.sum()) == (
        10,
        12,
    )


def test_a_month_without_a_file_is_missing_even_if_late_reports_fall_in_it():
    times = daily("2024-01-01", "2024-01-31", 5) + daily("2024-03-01", "2024-03-31", 5)
    strays = pd.to_datetime(["2024-02-27", "2019-05-05", "2042-03-01"])
    incidents = incidents_at([*times, *strays])
    assert months(incidents) == ["2024-01", "2024-03"]
    assert (incidents.first_day, incidents.last_day) == (times[0], times[-1])


@pytest.mark.parametrize("last", ["2024-02-01", "2024-02-09"])
def test_a_part_month_is_covered_up_to_its_last_day(last):
    incidents = incidents_at(daily("2024-01-01", last, 30))
    assert (months(incidents), incidents.last_day) == (["2024-01", "2024-02"], pd.Timestamp(last))


def test_a_stray_day_does_not_lengthen_a_busy_source():
    assert (
        incidents_at([*daily("2024-01-01", "2024-01-09", 50), pd.Timestamp("2024-01-29")]).last_day.day == 9
    )


def test_a_stack_on_a_default_date_leaves_the_other_days_covered():
    incidents = incidents_at(daily("2024-01-01", "2024-01-01", 2000) + daily("2024-01-02", "2026-06-30", 1))
    assert (len(months(incidents)), incidents.last_day) == (30, pd.Timestamp("2026-06-30"))


def test_only_dates_narrow_the_coverage():
    times = daily("2024-01-01", "2024-03-31")
    incidents = incidents_at(times, type=["Arson"] + ["Theft"] * 90)
    assert (len(incidents.of_type(" arson")), len(months(incidents.of_type("arson")))) == (1, 3)
    part = incidents.between("2024-02-10", "2024-02")
    assert (len(part), months(part), part.first_day.day, part.last_day.day) == (20, ["2024-02"], 10, 29)
    assert part.table.index.equals(pd.RangeIndex(20))


def test_until_includes_its_whole_day():
    assert (
        len(
            incidents_at(pd.to_datetime(["2024-01-05 23:59", "2024-01-06 00:00"])).between(None, "2024-01-05")
        )
        == 1
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda i: i.of_type("thift"), "nearest types are 'Theft'"),
        (lambda i: i.between("03/04/2024"), "could be day first or month first"),
        (lambda i: i.between("2025"), "runs from 2024-01-05"),
        (lambda i: i.between("2024-02", "2024-01"), "later than"),
        (lambda i: i.require("Knox", place=True, time="minute"), "Knox needs coordinates.*only the day"),
    ],
)
def test_what_is_lacking_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(incidents_at(["2024-01-05"], type=["Theft"]))


@pytest.mark.parametrize(
    "dates", [["2024-01", "2024-03"], ["2024-01-01", "2024-03-01"], ["2024-01-01 09:06", ""]]
)
def test_a_saved_table_reads_back_the_same(read, tmp_path, dates):
    rows = [
        f"{date},2019-01-01,Theft,{place},A1,025,,2"
        for date, place in zip(dates, ["41.9,-87.6", "0,0"], strict=True)
    ]
    before = read(
        "when,start date,type,lat,lon,case number,beat,blank,count", *rows, columns={"time": "when"}
    )
    write_incidents(before, path := tmp_path / "incidents.parquet")
    after = read_incidents(path)
    pd.testing.assert_frame_equal(after.table, before.table)
    assert (after.precision, after.coverage) == (before.precision, before.coverage)
    assert (
        dataclasses.replace(after.quality, sources=before.quality.sources, files=before.quality.files)
        == before.quality
    )
    np.testing.assert_array_equal(read_incidents(pd.read_parquet(path)).table["time"], before.table["time"])


def test_an_empty_month_among_rare_incidents_is_quiet_but_an_empty_year_is_missing():
    months = pd.period_range("2020-01", "2022-12", freq="M")
    time = months[(months.year != 2021) & (months.month != 6)].to_timestamp()
    assert (
        Incidents.from_table(pd.DataFrame({"time": time}))
        .covered_months()
        .equals(months[months.year != 2021])
    )
    assert len(Incidents.from_table(pd.DataFrame({"time": time.repeat(9)})).covered_months()) == 22


def test_the_table_can_be_edited(read):
    table = read(
        "date,type,beat,lat,lon", "2024-03-25,theft,a,41.9,-87.6", "2024-03-26,arson,b,41.8,-87.7"
    ).table
    for name in table:
        table.loc[0, name] = table.loc[1, name]
    assert table.duplicated().tolist() == [False, True]
