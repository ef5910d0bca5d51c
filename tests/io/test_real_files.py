import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError


@pytest.mark.parametrize(
    ("path", "rows", "located", "precision", "type_column"),
    [
        ("chicago/crimes", 1_182_080, 1_173_349, "minute", "Primary Type"),
        ("northern-ireland", 477_696, 475_015, "month", "Crime type"),
        ("vancouver/crimes", 103_918, 103_918 - 11_452 - 717, "minute", "TYPE"),
        ("new-york/nyc_*", 35_746, 35_746, "minute", None),
        ("portals/2017-06-avon-*", 16_597, 16_597 - 2_202, "month", "Crime type"),
        ("portals/baltimore.csv.gz", 966, 962, "minute", "Description"),
        ("portals/boston-2021.csv.gz", 7_000, 7_000 - 271, "minute", "OFFENSE_DESCRIPTION"),
        ("portals/chicago-full-header.csv.gz", 6_957, 6_884, "minute", "Primary Type"),
        ("portals/halifax.csv", 138, 138, "day", "RUCR_EXT_D"),
        ("portals/louisville-assaulted-officers.csv.gz", 8_091, 0, "minute", "CRIME_TYPE"),
        ("portals/portland-2016-08.zip", 19_375, 19_375, "day", "CATEGORY"),
        ("portals/washington-dc.geojson.gz", 2_327, 2_327, "minute", "OFFENSE"),
    ],
)
def test_counts(data, path, rows, located, precision, type_column):
    incidents = read_incidents(data / path)
    assert (len(incidents), incidents.dated.sum(), incidents.located.sum()) == (rows, rows, located)
    assert (incidents.precision, incidents.quality.overlaps) == (precision, ())
    assert incidents.quality.columns.get("type", [None])[0] == type_column


def test_houston_counts_offences(data):
    incidents = read_incidents(data / "portals/houston-2018-06.xlsx")
    assert (len(incidents), incidents.weights.sum()) == (21_385, 22_237)
    assert incidents.table["time"].dt.hour.nunique() == 24


def test_san_francisco_has_a_row_for_each_offence(data):
    incidents = read_incidents(data / "portals/san-francisco-2018.csv.gz")
    assert (len(incidents), (~incidents.located).sum(), incidents.quality.incident_count) == (
        11_884,
        608,
        8_766,
    )


def test_the_download_that_broke_off(data):
    path = data / "portals/san-francisco-2016-cut-short.csv.gz"
    with pytest.raises(InputError, match="line 9,648 stops inside a quoted field"):
        read_incidents(path)
    incidents = read_incidents(path, allow_cut=True)
    assert (len(incidents), incidents.precision) == (9_646, "minute")
