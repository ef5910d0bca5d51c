import json

import pyarrow.parquet as pq
import pytest

from fastcrime import read_incidents, select
from fastcrime.errors import InputError
from fastcrime.io import write_incidents

CUT = "date,type,lat,lon\n25/03/2024,theft,41.9,-87.6\n03/04/2024,theft,0,0\n04/04/2024,th"


def coded(incidents):
    return [(note.code, note.parameter) for note in incidents.quality.notes]


@pytest.mark.parametrize(
    ("text", "options", "code", "parameter"),
    [
        ("", {}, "empty", None),
        ("<html>", {}, "unknown_format", None),
        ("PAR1", {}, "unreadable", None),
        (CUT, {}, "cut_short", "allow_cut"),
        ("date,type\n2024-03-25,theft,7\n", {}, "malformed", None),
        ("name,colour\nrose,red\n", {}, "missing_column", "columns"),
        ("date,type\n2024-03-25,theft\n", {"columns": {"time": "when"}}, "unknown_column", "columns"),
        ("date,type\n03/04/2024,theft\n", {}, "ambiguous_date", "day_first"),
        ("date,type\n2024-03-25T21:05Z,theft\n", {}, "unknown_time_zone", "time_zone"),
        ("date,x,y\n2024-03-25,491511,5458000\n", {}, "unknown_crs", "crs"),
    ],
)
def test_an_error_has_a_code_and_the_parameter_that_mends_it(write, text, options, code, parameter):
    with pytest.raises(InputError) as refused:
        read_incidents(write(text), **options)
    assert (refused.value.code, refused.value.parameter) == (code, parameter)


def test_codes_survive_saving(write, tmp_path):
    incidents = read_incidents([write(CUT), write(CUT, "again.csv")], allow_cut=True)
    write_incidents(incidents, tmp_path / "saved.parquet")
    expected = [("cut_short", None)] * 2 + [
        ("date_order", None),
        ("no_place", None),
        ("overlap", "merge_overlaps"),
    ]
    assert coded(read_incidents(tmp_path / "saved.parquet")) == coded(incidents) == expected


def test_a_file_saved_without_codes_still_warns_of_a_cut(write, tmp_path):
    incidents, path = read_incidents(write(CUT), allow_cut=True), tmp_path / "saved.parquet"
    write_incidents(incidents, path)
    table, key = pq.read_table(path), b"fastcrime.incidents.1"
    account = json.loads(table.schema.metadata[key])
    del account["note_codes"]
    pq.write_table(table.replace_schema_metadata(table.schema.metadata | {key: json.dumps(account)}), path)
    again = read_incidents(path)
    assert again.quality.notes == incidents.quality.notes
    assert [note.code for note in again.quality.notes] == ["cut_short", "uncoded", "uncoded"]
    assert "cut_short" in [note.code for note in select(again).warnings]
