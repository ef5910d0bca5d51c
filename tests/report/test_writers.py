import csv
import json
from dataclasses import dataclass
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from fastcrime.io import read_table
from fastcrime.report.writers import write_csv, write_geojson, write_json


def strict(path):
    return json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)


def test_json_is_strict_and_plain(tmp_path):
    @dataclass
    class Score:
        value: float
        day: date

    figures = {
        "score": Score(np.float32("inf"), date(2024, 3, 9)),
        "rows": pd.DataFrame({"n": [1.5, np.nan]}, pd.period_range("2024-01", periods=2, freq="M", name="m")),
        np.int64(3): np.array([[True], [False]]),
        "unknown": (pd.NaT, pd.NA, None),
    }
    write_json(figures, tmp_path / "m.json")
    assert strict(tmp_path / "m.json") == {
        "score": {"value": None, "day": "2024-03-09"},
        "rows": [{"m": "2024-01", "n": 1.5}, {"m": "2024-02", "n": None}],
        "3": [[True], [False]],
        "unknown": [None, None, None],
    }


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_csv_text_stays_text_and_numbers_stay_numbers(tmp_path, dtype):
    running = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx"]
    harmless = ["-87.6", "a=b", 'São "Paulo",\nSP']
    table = pd.DataFrame({"=name": pd.Series([*running, *harmless, None], dtype=dtype), "x": -0.1 - 0.2})
    write_csv(table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert list(names) == ["'=name", *(f"'{text}" for text in running), *harmless, ""]
    assert set(map(float, numbers[1:])) == {-0.1 - 0.2}


def test_csv_takes_times_months_mixed_cells_and_no_rows(tmp_path):
    table = pd.DataFrame(
        {
            "time": pd.to_datetime(["2024-03-09 10:05", None]),
            "month": pd.period_range("2024-03", periods=2, freq="M"),
            "mixed": [7, "seven"],
        }
    )
    write_csv(table, tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv").iloc[0].tolist() == ["2024-03-09 10:05:00", "2024-03", "7"]
    write_csv(table.head(0), tmp_path / "t.csv")
    assert list(pd.read_csv(tmp_path / "t.csv")) == list(table)


def test_geojson_opens_in_gdal_in_degrees(tmp_path):
    square = shapely.box(490_000, 5_458_000, 490_200, 5_458_200, ccw=False)
    rows = {"name": ["</script>\u2028é", None], "p": [0.25, np.inf]}
    layer = gpd.GeoDataFrame(rows, geometry=[square, None], crs=26910)
    write_geojson(layer, tmp_path / "l.geojson")
    assert strict(tmp_path / "l.geojson")["features"][1]["properties"] == {"name": None, "p": None}
    back = gpd.read_file(tmp_path / "l.geojson")
    assert (back["name"][0], back["p"][0]) == (rows["name"][0], 0.25)
    assert back.geometry[0].exterior.is_ccw
    assert back.to_crs(26910).geometry[0].hausdorff_distance(square) < 0.02

    write_geojson(layer.head(0), tmp_path / "l.geojson")
    assert gpd.read_file(tmp_path / "l.geojson").empty


def test_geojson_popups_get_text(tmp_path):
    layer = gpd.GeoDataFrame({"address": ["<img src=x> & Elm"]}, geometry=[shapely.Point(1, 2)])
    write_geojson(layer, tmp_path / "l.geojson")
    assert "<" not in (tmp_path / "l.geojson").read_text()
    assert gpd.read_file(tmp_path / "l.geojson")["address"][0] == "<img src=x> & Elm"


def test_csv_keeps_its_accents_in_excel_and_reads_back(tmp_path):
    table = pd.DataFrame({"Tipo de crime": ["Roubo à mão", "Stöld"], "n": [1, 2]})
    write_csv(table, path := tmp_path / "t.csv")
    assert path.read_bytes().startswith(b'\xef\xbb\xbf"Tipo')
    for read in (pd.read_csv, read_table):
        assert read(path).to_dict("list") == table.to_dict("list")
