import numpy as np
import pandas as pd
import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io import Overlap
from fastcrime.io.repeats.incident_numbers import repeated_rows
from fastcrime.io.values import TEXT


def test_identical_rows_with_blank_identifiers_are_two_incidents(read):
    incidents = read("Crime ID,Month,Crime type", ",2024-01,Drugs", ",2024-01,Drugs", merge_overlaps=True)
    assert (len(incidents), incidents.quality.incident_column, incidents.quality.overlaps) == (2, None, ())


def test_overlaps_are_reported_and_merged_only_on_request(write):
    first = write("date,type,status\n2024-01-20,theft,open\n" + "2024-01-25,arson,open\n" * 2, "a.csv")
    second = write(
        "STATUS;TYPE;DATE\n" + "closed;ARSON;25/01/2024\n" * 3 + "open;fraud;30/01/2024\n", "b.csv"
    )
    kept, merged = read_incidents([first, second]), read_incidents([first, second], merge_overlaps=True)
    assert (len(kept), kept.quality.overlaps) == (7, (Overlap("a.csv", "b.csv", 2),))
    assert merged.table["type"].str.lower().tolist() == ["theft", "arson", "arson", "arson", "fraud"]
    assert merged.quality.merged_rows == 2


def test_like_rows_of_two_forces_are_no_overlap(write):
    files = [
        write(f"Month,Falls within,Crime type\n2024-01,{force},Drugs\n", f"{force}.csv") for force in "AB"
    ]
    assert read_incidents(files).quality.overlaps == ()


@pytest.mark.parametrize("others", [0, 1500])
def test_several_rows_for_one_incident(read, others):
    rows = [f"24-000123,2024-01-25 09:06,{offence}" for offence in ("theft", "assault", "fraud")]
    rows += [f"{i}-000123,2024-01-26 10:00,theft" for i in range(100, 100 + others)]
    quality = read("Case Number,date,type", *rows[::-1], ",2024-01-27,theft", ",2024-01-27,theft").quality
    assert (quality.incident_column, quality.incident_count) == ("Case Number", 3 + others)


def test_reused_numbers_are_no_incident_column(read):
    lines = "Crime ID,Month,Crime type", "a,2024-01,Drugs", "a,2024-02,Drugs"
    assert read(*lines).quality.incident_column is None
    assert read(*lines, columns={"incident": "crime id"}).quality.incident_count == 1


def test_counts(read):
    lines = "date,type,Offense Count", '2024-01-25,theft,"1,200"', "2024-01-25,theft,", "2024-01-25,theft,0"
    assert read(*lines).weights.tolist() == [1200, 1, 0]
    assert read(*lines, columns={"count": None}).weights.tolist() == [1, 1, 1]
    with pytest.raises(InputError, match=r"'Offense Count'.*'-2'"):
        read(*lines, "2024-01-25,theft,-2")


@pytest.mark.parametrize("spelling", [int, float, "{}".format, "{}-000123-A".format, "é{:09}".format])
def test_repeated_numbers_are_those_that_a_dictionary_finds(spelling):
    numbers = [spelling(n) for n in np.random.default_rng(0).integers(-50, 2000, 1500).tolist()]
    values = pd.Series(numbers, dtype=TEXT if isinstance(numbers[0], str) else None)
    values = pd.concat([values[:700], values[700:]]).mask(
        lambda v: (v.index % 9 == 0) & (spelling is not int)
    )
    first = {}
    pairs = [(row, first.setdefault(value, row)) for row, value in values.dropna().items()]
    assert list(zip(*repeated_rows(values), strict=True)) == [(a, b) for a, b in pairs if a != b]
