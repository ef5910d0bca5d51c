"""Columns that are chosen by their values, where names alone would mislead."""

import numpy as np
import pandas as pd
import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io.recognise.subjects import district_column

TIMES = pd.date_range("2024-03-13 09:10", periods=12, freq="29h")
OFFENCES = ["Burglary", "Robbery", "Fraud", "Found property"] * 3


def taken(role, **columns):
    return read_incidents(pd.DataFrame(columns)).quality.columns.get(role)


@pytest.mark.parametrize(
    "spelling",
    [
        "1904-01-01 %T",
        "1900-01-01T%T.000Z",
        "12/30/1899 %I:%M:%S %p",
        "1970-01-01 %T",
        "01.01.1904 %R",
        "1 Jan 1904 %R",
        "2024-11-20 %T",
    ],
)
def test_a_clock_on_a_dummy_day(spelling):
    frame = pd.DataFrame({"Date of Occurrence": TIMES.date, "Time of Occurrence": TIMES.strftime(spelling)})
    assert read_incidents(frame).table["time"].tolist() == TIMES.tolist()


@pytest.mark.parametrize(
    "days", [pd.date_range("1990-02-11", periods=3), pd.date_range("2023-01-01", periods=200)]
)
def test_the_date_as_a_serial_number_is_no_clock(days):
    frame = pd.DataFrame(
        {"Time": (days - pd.Timestamp("1899-12-30")).days, "Date": days.strftime("%d %b %Y")}
    )
    incidents = read_incidents(frame)
    assert (incidents.table["time"].tolist(), incidents.precision) == (days.tolist(), "day")


def test_a_clock_as_the_serial_number_of_a_dummy_day(read):
    time = read("Date,Time", "2024-03-04,1462.25", "2024-03-05,1462.75").table["time"]
    assert time.dt.hour.tolist() == [6, 18]


def test_numbers_that_are_often_no_time_are_no_clock():
    assert taken("time", Date="2024-03-13", Time=np.arange(100, 2300, 17)) == ("Date",)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["21.05", "9.3", "14", "0.45"], ["21:05", "09:30", "14:00", "00:45"]),
        (['"21,05"', '"9,50"'], ["21:05", "09:50"]),
        (["21.75", "9.5", "14"], ["21:45", "09:30", "14:00"]),
        (["21.0833", "9.5"], ["21:05", "09:30"]),
    ],
)
def test_a_clock_with_a_point(read, cells, expected):
    time = read("date,time", *(f"2024-03-25,{cell}" for cell in cells)).table["time"]
    assert time.dt.round("min").dt.strftime("%H:%M").tolist() == expected


@pytest.mark.parametrize(
    ("earlier", "later"),
    [("At Scene Time", "Event Clearance Date"), ("Received", "Incident Date"), ("Queued", "Date")],
)
def test_the_earlier_moment_is_the_time(earlier, later):
    assert taken("time", **{later: TIMES + pd.Timedelta("95min"), earlier: TIMES}) == (earlier,)


@pytest.mark.parametrize(
    "other", [TIMES.to_period("W").start_time, TIMES - pd.Timedelta(days=9_000), TIMES.normalize()]
)
def test_an_earlier_date_of_something_else_is_not(other):
    assert taken("time", Date=TIMES, Another=other) == ("Date",)


def test_a_clearance_date_serves_for_want_of_another():
    assert taken("time", **{"Event Clearance Date": TIMES, "Offence": OFFENCES}) == ("Event Clearance Date",)


@pytest.mark.parametrize(
    "values",
    [
        ["PART1", "PART1", "PART2", "NOT CODED"],
        ["Part I", "Part I", "Part II", "Part II"],
        ["Felony", "Felony", "Misdemeanor", "Violation"],
        ["220", "120", "26A", "90Z"],
        ["BURG", "ROB", "FRD", "PROP"],
        ["459 PC", "211 PC", "484G PC", "FND"],
        ["Original", "Supplement", "Original", "Original"],
    ],
)
def test_the_words_for_offences_are_the_type(values):
    incidents = read_incidents(
        pd.DataFrame({"Date": TIMES, "Crime Type": values * 3, "Description": OFFENCES})
    )
    assert incidents.table["type"].tolist() == OFFENCES
    assert "Crime Type" in incidents.quality.restating_columns


def test_the_words_for_a_code_are_found_in_any_language():
    words, places = ["Inbraak woning", "Straatroof", "Oplichting"] * 4, ["Centrum", "Noorderpark"] * 6
    assert taken("type", Date=TIMES, Crime=["A20", "B70", "F61"] * 4, Buurt=places, Tekst=words) == ("Tekst",)
    assert taken("type", Date=TIMES, Crime=["A20", "B70", "F61"] * 4, Buurt=places) == ("Crime",)


def test_an_incident_number_with_its_year(read):
    rows = [f"00{number}-2024,2024-03-1{number},theft" for number in (1, 1, 2)]
    assert read("Incident Number w/ Year,Date,Offense", *rows).quality.incident_count == 2


def test_a_count_of_minus_one_cancels_its_offence(read):
    lines = (
        "Complaint,Date,Count,Crime",
        "7,2024-03-14,1,Arson",
        "8,2024-03-15,1,Theft",
        "8,2024-03-15,1,Fraud",
    )
    incidents = read(*lines, "8,2024-03-20,-1,THEFT", "3,2024-01-02,-1,Arson")
    assert incidents.weights.tolist() == [1, 0, 1, 0, 0]
    assert incidents.quality.has("cancelled")


def test_without_a_number_it_cancels_by_time_and_type(read):
    lines = "Date,Count,Crime", "2024-03-14,1,Theft", "2024-03-15,2,Theft"
    assert read(*lines, "2024-03-15,-1,Theft").weights.tolist() == [1, 1, 0]
    with pytest.raises(InputError, match="no other row"):  # It may stand for "withheld".
        read(*lines, "2024-03-16,-1,Theft")


@pytest.mark.parametrize("located", [True, False])
@pytest.mark.parametrize(
    ("district", "other", "kind"),
    [
        ("Division", "Sector", "restarts"),
        ("Precinct", "District", "restarts"),
        ("Division", "Business District", "sparse"),
        ("Police District", "Council District", "coarser"),
    ],
)
def test_the_district(district, other, kind, located):
    x, y = np.random.default_rng(0).uniform(0, 3, (2, 2_000))
    areas = {
        "restarts": (x % 1 * 3).astype(int) + 1,
        "sparse": np.where(x < 0.12, np.where(y < 1.5, "Docks", "Market"), None),
        "coarser": y.astype(int),
    }
    frame = pd.DataFrame(
        {"Date": "2024-03-13", other: areas[kind], district: x.astype(int) * 3 + y.astype(int)}
    )
    if located:
        frame = frame.assign(lon=x / 20 - 87.8, lat=y / 20 + 41.8)
    assert district_column(read_incidents(frame)) == district
