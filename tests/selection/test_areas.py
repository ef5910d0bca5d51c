import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from fastcrime import select
from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.io.context.areas import read_areas
from fastcrime.selection.areas import areas_of, polygon_of

SQUARES = shapely.box([0, 1, 2, 3], 0, [1, 2, 3, 4], 1)


def layer(shapes=SQUARES, **columns):
    return gpd.GeoDataFrame(columns, geometry=list(shapes), crs=4326)


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        (
            {"OBJECTID": [1, 2, 3, 4], "district": [1, 1, 2, 2], "beat": [21, 3, 22, 4]},
            ["3", "4", "21", "22"],
        ),
        ({"code": list("wxyz"), "Name": ["B", "a", " b", None]}, ["(unnamed)", "a", "B"]),
        ({"area": [0.5, 1.5, 2.5, 3.5], "Shape_Leng": [5, 6, 7, 8]}, ["1", "2", "3", "4"]),
        ({"fid": [5, 6, 7, 8], "ward": [7.0, 7.0, 7.0, 10.0]}, ["7", "10"]),
    ],
)
def test_the_column_of_names_is_found(columns, names):
    assert read_areas(layer(**columns)).iloc[:, 0].tolist() == names


@pytest.mark.parametrize("ending", ["gpkg", "shp", "geojson"])
def test_a_file_in_any_projection(tmp_path, ending):
    path = tmp_path / f"beats.{ending}"
    layer(district=[1, 1, 2, 2], beat=list("abcd")).to_crs(3857).to_file(path)
    assert read_areas(path)["beat"].tolist() == list("abcd")
    assert read_areas(path, area="District").geometry[1].bounds == pytest.approx((2, 0, 4, 1))
    with pytest.raises(InputError, match="'district' and 'beat'"):
        read_areas(path, area="ward")


def test_outlines_are_polygons_and_points_are_not():
    found = read_areas(layer([SQUARES[0].exterior, shapely.Point(0, 0), None], name=list("abc")))
    assert (found["name"].tolist(), shapely.area(found.geometry[0])) == (["a"], 1)
    with pytest.raises(InputError, match="no polygon"):
        read_areas(layer([shapely.Point(0, 0)]))


def test_an_unclosed_ring_is_closed_and_an_area_without_a_shape_is_named(tmp_path):
    city, path = synthetic_city(200), tmp_path / "beats.geojson"
    x, y = city.table[["longitude", "latitude"]].mean()
    rings = {"open": [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]], "damaged": [[x, y], [x - 1, y]]}
    features = [
        {
            "type": "Feature",
            "properties": {"beat": name},
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }
        for name, ring in rings.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    areas = areas_of(select(city), areas=path)
    assert areas.names == ["open"]
    assert (areas.notes[-1].code, "for damaged." in areas.notes[-1]) == ("area_without_shape", True)


def test_points_fall_as_a_plain_search_has_them():
    rng = np.random.default_rng(0)
    discs = shapely.buffer(shapely.points(rng.random((20, 2))), np.linspace(0.05, 0.3, 20))
    x, y = rng.random((2, 3_000)).round(2)
    inside = shapely.intersects_xy(discs[:, np.newaxis], x, y)
    assert (
        polygon_of(discs, x, y).tolist() == np.where(inside.any(axis=0), inside.argmax(axis=0), -1).tolist()
    )


def test_rows_get_their_area_from_a_column_or_from_polygons():
    selection = select(synthetic_city(500, unlocated=0.1))
    table = selection.incidents.table
    assert list(areas_of(selection).of_rows) == list(table["district"])
    west = areas_of(selection, areas=layer([shapely.box(-36, 39, -35, 41)], BEAT=[7]))
    assert pd.notna(west.of_rows).tolist() == (table["longitude"] <= -35).tolist()
    assert (west.title("7"), west.at([-35.5], [40]).tolist()) == ("Beat 7", ["7"])
    with pytest.raises(InputError, match="No incident lies in any"):
        areas_of(selection, areas=layer())
