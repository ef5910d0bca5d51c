"""Base maps, and the credit for OpenStreetMap's data, in the commands that draw maps."""

import json

import geopandas
import pandas as pd
import pytest

from fastcrime.streets import street_graph
from tests.reference.streets import PLANE, lattice, town

URL = "https://tiles.example.org/{z}/{x}/{y}.png"
OSM = "OpenStreetMap contributors"


@pytest.fixture(autouse=True)
def crimes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    town(street_graph(lattice(8)))[0].table.to_csv("crimes.csv", index=False)


def test_tiles_reach_the_page(cli, tmp_path):
    assert cli("inspect", "crimes.csv", "--tiles", URL, "--tiles-credit", "Us", "--out", "out").status == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert 'img-src data: blob: https://tiles.example.org"' in page
    assert "Base map: Us" in page


@pytest.mark.parametrize("command", ["inspect", "hotspots", "forecast", "streets", "study halifax"])
def test_tiles_are_checked_before_anything_is_read(cli, command):
    done = cli(*command.split(), "missing.csv", "--tiles", URL)
    assert (done.status, "Give --tiles-credit too" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("command", "streets", "kind", "credited"),
    [
        ("streets", {"highway": "residential"}, "category", True),
        ("streets", {"osm_id": 7}, "category", True),
        ("streets", {"highway": "A1"}, "category", False),
        ("streets", {}, "amenity", True),
        ("forecast", {}, "fclass", True),
        ("forecast", {}, "category", False),
    ],
)
def test_what_is_made_from_openstreetmap_says_so(cli, tmp_path, command, streets, kind, credited):
    lattice(8).assign(**streets).to_file("streets.gpkg")
    longitude, latitude = PLANE.to_degrees([(200, 200), (400, 400)])
    pd.DataFrame({"lon": longitude, "lat": latitude, kind: ["school", "clinic"]}).to_csv("places.csv")
    more = ["--streets", "streets.gpkg", "--models", "logistic"] if command == "streets" else ["--cell", 400]
    assert cli(command, "crimes.csv", "--places", "places.csv", "--out", "out", *more).status == 0
    (layer,) = tmp_path.glob("out/*.geojson")
    assert len(geopandas.read_file(layer))
    assert (OSM in json.loads(layer.read_bytes()).get("attribution", "")) == credited
    assert (OSM in str(json.loads((tmp_path / "out/metrics.json").read_bytes()).get("credits"))) == credited
    assert (OSM in (tmp_path / "out/report.html").read_text(encoding="utf-8")) == credited
