import json

import pandas as pd
import pytest
import shapely

from fastcrime.datasets.posts import synthetic_posts


def test_the_command_writes_a_forecast_and_shows_no_post(cli, tmp_path):
    city, out = synthetic_posts(6_000), tmp_path / "out"
    city.incidents.table.to_csv(tmp_path / "city.csv", index=False)
    posts = city.posts.assign(text=city.posts["text"] + " @someone " + [f"private{n}" for n in range(6_000)])
    posts.to_csv(tmp_path / "posts.csv", index=False)
    options = "--type", "Robbery", "--cell", 500, "--topics", 10, "--test-from", "2022-10-08"
    done = cli("forecast", tmp_path / "city.csv", "--posts", tmp_path / "posts.csv", *options, "--out", out)
    assert done.status == 0, done.err
    cells, written = pd.read_csv(out / "forecast.csv"), json.loads((out / "metrics.json").read_text())
    assert cells["expected"].sum() == pytest.approx(written["forecast"]["expected"])
    assert (written["backtest"]["windows"], list(written["topics"])) == (3, ["robbery"])
    features = json.loads((out / "forecast.geojson").read_text())["features"]
    assert len(features) == len(cells)
    assert shapely.contains_xy(
        shapely.geometry.shape(features[0]["geometry"]), *cells.loc[0, ["longitude", "latitude"]]
    )
    page = (out / "report.html").read_text(encoding="utf-8")
    for part in (
        "past counts: its top 5%",
        "The highest cells",
        "Surveillance curves",
        "robbery: density and topics",
    ):
        assert part in page
    assert not any(secret in page for secret in ("private1", "someone"))


def test_one_month_is_too_little_history(cli, data, tmp_path):
    done = cli(
        "forecast", data / "portals" / "2017-06-avon-and-somerset-street.csv.gz", "--out", tmp_path / "out"
    )
    assert done.status == 2
    assert "Too little history" in done.err
    assert not (tmp_path / "out").exists()


def test_vancouver_needs_no_option(cli, data, tmp_path):
    assert cli("forecast", data / "vancouver" / "crimes", "--out", tmp_path).status == 0
    written = json.loads((tmp_path / "metrics.json").read_text())
    scores = pd.DataFrame(written["backtest"]["scores"]).set_index("model")
    assert scores["deviance"].idxmin() == written["forecast"]["model"] == "blend"
    assert written["forecast"]["first_day"] == "2023-01-01"
