import geopandas
import pytest
import shapely

from fastcrime.errors import InputError
from fastcrime.io import (
    find_places,
    find_times,
    read_boundary,
    read_layer,
    read_places,
    read_table,
    read_weather,
)

SQUARES = geopandas.GeoDataFrame(
    {"name": ["west", "east"]},
    geometry=[shapely.box(-87.7, 41.8, -87.6, 41.9), shapely.box(-87.6, 41.8, -87.5, 41.9)],
    crs=4326,
)


def test_times_and_places_of_any_table(write):
    frame = read_table(
        write('{"at": "2024-01-15T03:30:00Z", "lat": 41.9, "lon": -87.6, "tags": {"a": 1}}\n', "p.jsonl")
    )
    assert frame["tags"].tolist() == ['{"a": 1}']
    assert str(find_times(frame)[0]) == "2024-01-14 21:30:00"
    assert [axis.tolist() for axis in find_places(frame)] == [[-87.6], [41.9]]
    with pytest.raises(InputError, match="posts has no coordinates"):
        find_places(frame[["at"]], source="posts")


def test_a_projected_layer_comes_in_degrees(tmp_path):
    SQUARES.to_crs(3435).to_file(path := tmp_path / "areas.shp.zip")
    assert read_layer(path).total_bounds == pytest.approx([-87.7, 41.8, -87.5, 41.9])
    assert read_boundary(path).area == pytest.approx(0.02)
    assert read_table(path)["longitude"].tolist() == pytest.approx([-87.65, -87.55], abs=1e-3)


def test_a_layer_without_its_projection(tmp_path):
    SQUARES.to_crs(3435).to_file(path := tmp_path / "areas.shp")
    path.with_suffix(".prj").unlink()
    with pytest.raises(InputError, match="does not state its true projection"):
        read_layer(path)
    assert read_layer(path, crs=3435).total_bounds[0] == pytest.approx(-87.7)


def test_an_outline_is_a_boundary_and_points_are_not(tmp_path):
    SQUARES[:1].boundary.to_file(tmp_path / "outline.geojson")
    assert read_boundary(tmp_path / "outline.geojson").area == pytest.approx(0.01)
    SQUARES.representative_point().to_file(tmp_path / "points.geojson")
    with pytest.raises(InputError, match="no polygon"):
        read_boundary(tmp_path / "points.geojson")
    with pytest.raises(InputError, match="2 map layers"):
        read_layer(tmp_path)


@pytest.mark.parametrize("reader", [read_places, read_weather])
@pytest.mark.parametrize(
    ("row", "remedy"),
    [
        ("500000,5458000\n", r"cannot be known\. Save the coordinates as degrees"),
        ("5 E 7,9 Q\n", r"cannot be read as such\. Name the columns"),
        ('41.9,"-87', r"is cut short: .* Download it again\.$"),
    ],
)
def test_advice_names_no_option_that_only_incidents_have(write, reader, row, remedy):
    with pytest.raises(InputError, match=remedy) as refusal:
        reader(write(f"date,prcp_mm,category,lat,lon\n2024-03-25,1,pub,{row}"))
    assert "`" not in str(refusal.value)
