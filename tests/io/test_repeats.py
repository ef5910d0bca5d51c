import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io import Overlap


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
