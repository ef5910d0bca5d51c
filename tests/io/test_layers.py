"""Incidents in GIS files, and in workbooks of several sheets."""

import shutil
import zipfile

import geopandas
import pandas as pd
import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io import read_layer

BERGEN = geopandas.GeoDataFrame(
    {"Date": ["2024-03-25 10:30", "2024-03-26 21:05"], "Offence": ["Tyveri på åpen gate", "Ran"]},
    geometry=geopandas.points_from_xy([5.32, 5.33], [60.39, 60.40]),
    crs=4326,
)


def assert_is_bergen(source, **options):
    table = read_incidents(source, **options).table
    assert table["time"].tolist() == pd.to_datetime(BERGEN["Date"]).tolist()
    assert table["type"].tolist() == BERGEN["Offence"].tolist()
    assert table[["longitude", "latitude"]].to_numpy() == pytest.approx(BERGEN.get_coordinates().to_numpy())


@pytest.mark.parametrize("crs", [25833, 27700, 3035])
def test_a_projection_that_the_file_states_is_believed(tmp_path, crs):
    BERGEN.to_crs(crs).to_file(tmp_path / "a.gpkg")
    assert_is_bergen(tmp_path / "a.gpkg")
    BERGEN.to_crs(2154).to_file(tmp_path / "france.gpkg")
    assert read_incidents(tmp_path / "france.gpkg").quality.has("outside_projection")


def test_a_utm_zone_serves_its_whole_country():
    points = BERGEN.to_crs(25833).get_coordinates()
    assert_is_bergen(pd.DataFrame(BERGEN[["Date", "Offence"]]).join(points), crs="EPSG:25833")


@pytest.mark.parametrize(
    ("east", "north", "middle", "crs"),
    [
        ("674000-674500", "6580000-6580500", (674250, 6580250), "EPSG:3006"),
        ("6580000 \N{EN DASH} 6580500", "674000 \N{EN DASH} 674500", (674250, 6580250), "EPSG:3006"),
        ("-87.64 to -87.62", "41.88-41.90", (-87.63, 41.89), None),
    ],
)
def test_a_range_of_coordinates_gives_its_middle(read, east, north, middle, crs):
    found = read("Type\tGrid_X\tGrid_Y", f"Theft\t{east}\t{north}", crs=crs)
    expected = read("Type,X,Y", "Theft,{},{}".format(*middle), crs=crs).table
    pd.testing.assert_frame_equal(found.table, expected)
    assert found.quality.has("place_ranges")


@pytest.mark.parametrize("folder", ["new!", "a;b {c} [d] #1"])
def test_a_shapefile_is_read_under_any_folder(tmp_path, folder):
    BERGEN.to_crs(25832).to_file(tmp_path / "a.shp")
    (tmp_path / folder).mkdir()
    for part in tmp_path.glob("a.*"):
        part.rename(tmp_path / folder / f"A!{part.suffix.upper()}")
    for source in ("", "A!.SHP", "A!.DBF"):
        assert_is_bergen(tmp_path / folder / source)
    archive = shutil.make_archive(tmp_path / "a", "zip", tmp_path / folder)
    assert_is_bergen(shutil.move(archive, tmp_path / folder))


@pytest.mark.parametrize(
    ("lost", "given"), [(".dbf", "a.shp"), (".shx", "a.shp"), (".shp", "a.dbf"), (".shp", "")]
)
def test_the_missing_part_of_a_shapefile_is_named(tmp_path, lost, given):
    BERGEN.to_file(tmp_path / "a.shp")
    (tmp_path / f"a{lost}").unlink()
    with pytest.raises(InputError, match=f"shapefile whose {lost} file"):
        read_incidents(tmp_path / given)
    if lost == ".dbf":
        assert len(read_layer(tmp_path / given)) == 2


def test_kmz_is_read(tmp_path):
    BERGEN.to_file(tmp_path / "doc.kml", driver="KML")
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.write(tmp_path / "doc.kml", "doc.kml")
        archive.writestr("files/icon.png", b"\x89PNG")
    assert_is_bergen(tmp_path / "a.kmz")
    assert len(read_layer(tmp_path / "a.kmz")) == 2


def test_a_file_geodatabase_is_read_as_a_folder_or_packed(tmp_path):
    (folder := tmp_path / "download").mkdir()
    BERGEN.assign(Date=pd.to_datetime(BERGEN["Date"])).to_crs(25832).to_file(
        folder / "a.gdb", driver="OpenFileGDB"
    )
    packed = [shutil.make_archive(tmp_path / top.name, "zip", top) for top in (folder, folder / "a.gdb")]
    for source in (folder / "a.gdb", folder, *packed):
        assert_is_bergen(source)
        assert len(read_layer(source)) == 2
    assert [file.name for file in read_incidents(folder / "a.gdb").quality.files] == ["a.gdb"]


@pytest.mark.parametrize("header", [["When", "What", "North", "East"], False])
def test_a_sheet_that_is_not_read_is_named(tmp_path, header):
    rows = pd.DataFrame({"Date": "2024-03-25", "Offence": ["Theft"] * 3, "Lat": 60.3912, "Lon": 5.3221})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        rows.to_excel(book, sheet_name="March", index=False)
        rows[:2].to_excel(book, sheet_name="April", index=False, header=header)
        pd.DataFrame().to_excel(book, sheet_name="Empty")
    notes = read_incidents(tmp_path / "a.xlsx").quality.notes
    (note,) = (note for note in notes if note.code == "sheet_passed_over")
    assert note.startswith("a.xlsx [April], with 2 row(s), was not read")
