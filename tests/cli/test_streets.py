import json

import geopandas
import pandas as pd
import pytest

from fastcrime.streets import street_graph
from tests.reference.streets import PLANE, box, lattice, town

STREETS = lattice(8).assign(name="=<b>High</b>")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    STREETS.to_file("streets.gpkg")
    table = town(street_graph(STREETS))[0].table
    table.loc[:2, "latitude"] = 50.02
    table.to_csv("crimes.csv", index=False)
    return "streets", "crimes.csv", "--out", "out"


def test_the_command_writes_a_probability_for_every_segment(cli, files, tmp_path):
    done = cli(*files, "--streets", "streets.gpkg")
    assert done.status == 0
    assert "3 more than 50 m from a street" in done.out
    segments, ranked = geopandas.read_file("out/segments.geojson"), pd.read_csv("out/segments.csv")
    assert len(segments) == 112
    assert segments["probability"].between(0, 1).all()
    assert ranked["segment"][0] == segments["probability"].idxmax()
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert list(metrics["models"]) == ["boosted", "logistic", "forest", "svm", "past-share"]
    assert (metrics["forecast_period"], metrics["incidents"]["too_far"]) == ("2023-05", 3)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Hit rate by street length" in page
    assert "Confident, but wrong" in page
    assert list(metrics["models"]["forest"]["certainty"]) == ["raw", "calibrated"]
    assert "<b>High" not in page


def test_only_a_literal_run_leaves_out_unclassified_roads(cli, files):
    STREETS.assign(highway=["unclassified"] + ["residential"] * 15).to_file("roads.gpkg")
    for options, segments in (((), 112), (("--literal",), 105)):
        done = cli(*files, "--streets", "roads.gpkg", "--models", "past-share", *options)
        assert f"The streets make {segments} segments" in done.out


def test_every_input_reaches_a_network(cli, files, tmp_path):
    pytest.importorskip("torch_geometric")
    geopandas.GeoDataFrame({"homes": [5]}, geometry=[box(-50, -50, 850, 850)], crs=4326).to_file(
        "area.geojson"
    )
    longitude, latitude = PLANE.to_degrees([(0, 0), (400, 400)])
    pd.DataFrame({"lon": longitude, "lat": latitude, "amenity": ["pub", "clinic"]}).to_csv(
        "places.csv", index=False
    )
    days = pd.date_range("2022-01-01", "2023-04-30")
    pd.DataFrame({"date": days, "precipitation_mm": days.month}).to_csv("weather.csv", index=False)
    options = (
        "--streets streets.gpkg --boundary area.geojson --areas area.geojson --places places.csv --type theft "
        "--category drink=bar,pub --category health --weather weather.csv --static --models DySAT --epochs 2"
    )
    done = cli(*files, *options.split())
    assert done.status == 0, done.err
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert metrics["inputs"] == [
        "length",
        "places: drink",
        "places: health",
        "area: homes",
        "weather: precipitation_mm",
    ]
    assert (metrics["segments"], metrics["model"], len(metrics["models"]["dysat"]["epochs"])) == (
        40,
        "dysat",
        2,
    )
    assert "never vary in training: area: homes" in done.out
    assert "DySAT: F1 by epoch" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--streets FILE"),
        ("--streets streets.gpgk", "streets.gpgk"),
        ("--osm-boundary", "needs --boundary"),
        ("--streets streets.gpkg --until 2022-03", "Too few periods"),
        ("--streets streets.gpkg --streets-crs EPSG:32632", "do not overlap"),
        ("--streets streets.gpkg --streets-crs EPSG:32632", "the streets' (--streets-crs)"),
        ("--streets streets.gpkg --areas streets.gpkg --area-value homes", "For --area-value it has"),
        ("--streets streets.gpkg --places streets.gpkg --category drink=", "--category needs a name"),
        ("--streets streets.gpkg --test-from 2030", "--test-from 2030-01-01 leaves too few"),
        ("--streets streets.gpkg --category drink=pub", "needs --places"),
    ],
)
def test_a_mistake_ends_in_a_message_and_no_output(cli, files, tmp_path, options, message):
    done = cli(*files, *options.split())
    assert done.status == 2
    assert message in done.err
    assert not (tmp_path / "out").exists()
