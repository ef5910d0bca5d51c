import json

import numpy as np
import pytest

from fastcrime.errors import InputError
from fastcrime.io.context.places import read_places

BAR = [-87.6, 41.9, "bar", "12 Main St"]
TAGS = {"amenity": "bar", "addr:housenumber": "12", "addr:street": "Main St"}
POINT = {"type": "Point", "coordinates": BAR[:2]}
FILES = {
    "plain.csv": "lon,lat,category,address\n-87.6,41.9,bar,12 Main St\n",
    "typed.csv": "Bars in town\n\nLatitude;Longitude;Place Type;House Number;Street\n41,9;-87,6; BAR ;12;Main St\n",
    "gdal.csv": 'lon,lat,other_tags\n-87.6,41.9,"""addr:street""=>""Main St"",""addr:housenumber""=>""12"",'
    '""amenity""=>""bar"",""name""=>""Cut sho"\n',
    "lines.json": json.dumps({"type": "node", "lon": -87.6, "lat": 41.9, "tags": TAGS}) + "\n"
    '{"type": "node", "lon": -87.5, "lat": 41.8, "tags": {}}\n',
    "layer.geojson": json.dumps(
        {
            "type": "FeatureCollection",
            "features": [{"type": "Feature", "geometry": POINT, "properties": TAGS}],
        }
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_place(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    assert read_places(tmp_path / name).to_numpy().tolist() == [BAR]


def test_an_extract_gives_nodes_and_the_middles_of_areas(tmp_path):
    pytest.importorskip("osmium")
    corners = "".join(
        f'<node id="{i + 2}" lon="{x}" lat="{y}"/>' for i, (x, y) in enumerate(["15", "25", "26", "16"])
    )
    (path := tmp_path / "town.osm").write_text(
        '<osm version="0.6"><node id="1" lon="1" lat="4"><tag k="shop" v="yes"/></node>'
        f'{corners}<way id="1">{"".join(f"<nd ref={str(i)!r}/>" for i in (2, 3, 4, 5, 2))}'
        '<tag k="amenity" v="school"/></way></osm>'
    )
    assert read_places(path).iloc[:, :3].to_numpy().tolist() == [[1, 4, "shop"], [1.5, 5.5, "school"]]
    path.write_text('<osm version="0.6"><node id="1" lon')
    with pytest.raises(InputError, match="cut short"):
        read_places(path)


def test_addresses_alone_make_a_catalogue(tmp_path):
    (path := tmp_path / "licences.csv").write_text(
        "Address,License Description\n12 Main St,Late Hour\n,Tavern\n"
    )
    places = read_places(path)
    assert places["category"].tolist() == ["late_hour"]
    assert np.isnan(places["longitude"]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lon,lat,name\n-87.6,41.9,Joe's\n", "Name that column category"),
        ("name,category\nJoe's,bar\n", "no coordinates"),
        ("lon,lat,category\n-87.6,41.9,\n", "no place with both"),
    ],
)
def test_a_useless_catalogue_is_refused(tmp_path, text, message):
    (path := tmp_path / "places.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_places(path)


def test_real_catalogues(data):
    chicago = read_places(data / "chicago/places/places-2019.csv.gz")
    assert chicago["address"].notna().sum() > 1500
    assert "400 North Michigan Avenue" in chicago["address"].tolist()
    assert len(read_places(data / "vancouver/amenities-vancouver.json.gz")) == 17_718
