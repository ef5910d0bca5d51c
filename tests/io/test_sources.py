import bz2
import gzip
import json
import zipfile

import geopandas
import pandas as pd
import polars
import pyarrow as pa
import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io import write_incidents

FRAME = pd.DataFrame(
    {
        "Date": pd.to_datetime(["2024-03-25 09:06", "2024-03-26 00:00", None]),
        "Offence": ["Theft", None, "Arson"],
        "Beat": [25.0, None, 7.0],
        "Lat": [41.875, 41.75, None],
        "Lon": [-87.625, -87.5, None],
    }
)
STREET = "Crime ID,Month,Falls within,Longitude,Latitude,Location,Crime type\n"


def layer():
    points = geopandas.points_from_xy(FRAME["Lon"], FRAME["Lat"], crs=4326)
    points[2] = None
    return geopandas.GeoDataFrame(FRAME.drop(columns=["Lat", "Lon"]), geometry=points)


def assert_is_the_frame(incidents):
    expected = FRAME.set_axis(["time", "type", "Beat", "latitude", "longitude"], axis=1).astype(
        {"time": "M8[us]", "type": "category"}
    )
    pd.testing.assert_frame_equal(incidents.table, expected, check_like=True)


SAVERS = {
    "a.tsv.gz": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "a.CSV": lambda path: FRAME.to_csv(path, index=False),
    "a.zip": lambda path: FRAME.to_csv(
        path, index=False, compression={"method": "zip", "archive_name": "a.csv"}
    ),
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=3, startcol=2),
    "a.parquet": lambda path: FRAME.to_parquet(path),
    "a.json": lambda path: FRAME.to_json(path, orient="records", date_format="iso"),
    "ckan.json": lambda path: path.write_text(
        json.dumps(
            {
                "result": {
                    "fields": [{"id": name} for name in FRAME],
                    "records": json.loads(FRAME.to_json(orient="records", date_format="iso")),
                }
            }
        )
    ),
    "a.jsonl": lambda path: FRAME.to_json(path, orient="records", date_format="iso", lines=True),
    "a.geojson": lambda path: layer().to_file(path),
    "geo.json": lambda path: layer().to_file(path, driver="GeoJSON"),
    "a.gpkg": lambda path: layer().to_crs(3435).to_file(path),
    "a.shp": lambda path: layer().astype({"Date": "str"}).to_crs(26916).to_file(path),
    "geo.parquet": lambda path: layer().to_crs(3435).to_parquet(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_formats(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert_is_the_frame(read_incidents(tmp_path / name))
    assert read_incidents(tmp_path).quality.passed_over == ()


@pytest.mark.parametrize(
    "make",
    [
        lambda: FRAME,
        lambda: FRAME.set_index("Date"),
        lambda: FRAME.astype(object),
        lambda: FRAME.convert_dtypes().astype({"Offence": "category", "Beat": "category"}),
        lambda: FRAME.assign(Date=FRAME["Date"].dt.tz_localize("America/Chicago").dt.tz_convert("UTC")),
        lambda: polars.from_pandas(FRAME).with_columns(polars.col("Offence").cast(polars.Categorical)),
        lambda: polars.from_pandas(FRAME).lazy(),
        lambda: pa.table(FRAME),
        lambda: [FRAME[:1], FRAME[1:]],
        lambda: layer().to_crs(3435),
        lambda: read_incidents(FRAME).table,
    ],
)
def test_frames(make):
    before = FRAME.copy()
    assert_is_the_frame(read_incidents(make()).renumbered())
    pd.testing.assert_frame_equal(FRAME, before)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.zip", "a.geojson", "a.json", "a.gpkg"])
def test_a_cut_file_of_any_format_is_refused(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}.*cut short"):
        read_incidents(path)


def test_a_police_uk_download_is_read_whole(tmp_path):
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        for month in ("2024-01", "2024-02"):
            archive.writestr(
                f"{month}/kent-street.csv", f"{STREET},{month},Kent,0.5,51.3,On or near Elm Road,Drugs\n"
            )
        archive.writestr(
            "2024-01/kent-outcomes.csv", "Crime ID,Month,Falls within,Outcome type\na,2024-01,Kent,Fine\n"
        )
        archive.writestr("2024-01/kent-stop-and-search.csv", "Type,Date,Legislation,Object of search\n")
        archive.writestr("__MACOSX/._kent-street.csv", b"\0\5")
    incidents = read_incidents(tmp_path / "download.zip")
    assert (len(incidents), incidents.precision, incidents.quality.publisher) == (
        2,
        "month",
        "data.police.uk",
    )
    assert [file.reason for file in incidents.quality.passed_over] == [
        "it holds outcomes, not incidents",
        "it holds stops and searches, not incidents",
    ]


def test_what_else_lies_in_a_folder_is_passed_over_and_named(write, tmp_path):
    FRAME.to_csv(tmp_path / "crimes.csv", index=False)
    FRAME.to_excel(tmp_path / "crimes.xlsx", index=False)
    write("Code,Offence\n1,Theft\n", "codes.csv")
    write("Date,Rain\n2024-03-25,3\n", "weather.csv")
    write('The "crimes, by day\nSee, for more, the portal', "README.txt")
    write('{"lat": 41.9, "lon": -87.6, "timestamp": "2020-01-01", "amenity": "cafe"}', "cafes.json")
    write(b"%PDF", "guide.pdf")
    write(json.dumps({"incidents.parquet": {}}), "out/.fastcrime-output.json")
    write_incidents(read_incidents(FRAME), tmp_path / "out" / "incidents.parquet")
    incidents = read_incidents(tmp_path)
    assert_is_the_frame(incidents)
    passed = {file.name for file in incidents.quality.passed_over}
    assert passed == {
        "cafes.json",
        "crimes.xlsx",
        "codes.csv",
        "weather.csv",
        "README.txt",
        "guide.pdf",
        "out/incidents.parquet",
    }
    assert_is_the_frame(read_incidents(tmp_path / "out"))


def test_a_broken_table_in_a_folder_is_not_passed_over(write, tmp_path):
    FRAME.to_csv(tmp_path / "2023.csv", index=False)
    write("", "2024.csv")
    with pytest.raises(InputError, match=r"2024\.csv is empty"):
        read_incidents(tmp_path)


def test_a_workbook_gives_the_sheets_that_are_like_its_largest(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Month": ["2024-03"], "Crimes": [3]}).to_excel(book, sheet_name="Summary", index=False)
        FRAME[:2].to_excel(book, sheet_name="First", index=False)
        FRAME[2:].to_excel(book, sheet_name="Second", index=False)
    incidents = read_incidents(tmp_path / "a.xlsx")
    assert_is_the_frame(incidents)
    assert [file.name for file in incidents.quality.passed_over] == ["a.xlsx [Summary]"]


def test_files_that_differ_in_form_join_in_their_order(write, tmp_path):
    write("Date,Type,Lat,Lon,District\n2024-01-25,Theft,41.9,-87.6,025\n", "1.csv")
    write("When,Offence,Location,district\n2024-02-25,Theft,POINT (-87.6 41.9),25.0\n", "2.csv")
    write("DISTRICT;LON;LAT;TYPE;DATE\n25;-87,6;41,9; THEFT ;25.03.2024\n", "3.csv")
    table = read_incidents(tmp_path / "*.csv").table
    assert table["time"].dt.month.tolist() == [1, 2, 3]
    assert table.drop(columns="time").drop_duplicates().to_numpy().tolist() == [[-87.6, 41.9, "Theft", 25]]


def test_a_file_given_twice_is_read_once(write, tmp_path):
    assert len(read_incidents([write("date,type\n2024-01-25,theft\n"), tmp_path])) == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [("nowhere.csv", "no file or folder"), ("", "no file or folder"), ([], "no source"), (7, "not int")],
)
def test_no_such_source(source, message):
    with pytest.raises(InputError, match=message):
        read_incidents(source)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"type": "Ofence"}, "nearest: 'Offence'"),
        ({"kind": "Offence"}, "none of"),
        ({"latitude": "Lat"}, "both"),
    ],
)
def test_no_such_column(columns, message):
    with pytest.raises(InputError, match=message):
        read_incidents(FRAME, columns=columns)


def test_bzip2_of_any_level(write):
    assert len(read_incidents(write(bz2.compress(b"date,type\n2024-03-25,theft\n", 1), "a.csv.bz2"))) == 1


RECORDS = b'{"date": "2024-03-25", "type": "theft"}\n' * 3


def test_json_lines_below_a_remark_are_not_taken_for_csv(write):
    with pytest.raises(InputError, match=r"a\.jsonl, line 1: the JSON"):
        read_incidents(write(b"// March\n" + RECORDS, "a.jsonl"))


def test_packed_json_lines_that_stop_between_records_are_cut_short(write):
    path = write(gzip.compress(RECORDS)[:-8], "a.jsonl.gz")
    with pytest.raises(InputError, match="cut short"):
        read_incidents(path)
    assert len(read_incidents(path, allow_cut=True)) == 3


def test_files_of_one_name_get_only_the_folders_that_tell_them_apart(tmp_path):
    names = ["north/2022/a.csv", "south/2022/a.csv", "2023/a.csv", "b.csv"]
    for day, name in enumerate(names, 1):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"date,type\n2024-01-0{day},Theft\n")
    incidents = read_incidents([tmp_path / name for name in names])
    assert sorted(file.name for file in incidents.quality.files) == sorted(names)
