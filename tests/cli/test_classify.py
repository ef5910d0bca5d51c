import json

import numpy as np
import pandas as pd
import pytest

from fastcrime import datasets

HOSTILE = "=1+1<script>alert(1)</script>"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    table = datasets.synthetic_city(1000, days=200).table
    table["type"] = table["type"].cat.rename_categories({"theft": HOSTILE})
    table[:900].to_csv(folder / "past.csv", index=False)
    table[900:].to_csv(folder / "new.csv", index=False)
    bare = table[900:].drop(columns="type")[::-1].rename(columns=str.upper)
    bare.to_csv(folder / "bare.csv", index=False, sep=";")
    return folder


def test_classify_then_predict(cli, files, tmp_path):
    done = cli(
        "classify", files / "past.csv", "--top", 3, "--test-from", "2022-06", "--out", tmp_path / "fit"
    )
    assert done.status == 0, done.err
    figures = json.loads((tmp_path / "fit" / "metrics.json").read_text())
    assert list(figures["scores"]) == ["baseline", "boosted", "knn", "bayes"]
    assert figures["periods"]["test"]["first_day"] == "2022-06-01"
    page = (tmp_path / "fit" / "report.html").read_text(encoding="utf-8")
    assert f"{figures['scores_without_other'][figures['best']]['log_loss']:.3f}" in page
    assert "Confusion matrix" in page
    assert "<script>alert" not in page

    tables = {}
    for name in ("new", "bare"):
        done = cli(
            "predict", tmp_path / "fit" / "model.fastcrime", files / f"{name}.csv", "--out", tmp_path / name
        )
        assert done.status == 0, done.err
        assert ("later rows that have a type" in done.out) == (name == "new")
        tables[name] = pd.read_csv(tmp_path / name / "predictions.csv")
    columns = [f"p_{name}" for name in figures["classes"]]
    assert tables["new"].columns.tolist()[-5:] == ["predicted", *columns]
    assert f"'{HOSTILE}" in tables["new"]["predicted"].tolist()
    np.testing.assert_allclose(tables["bare"][columns][::-1], tables["new"][columns], rtol=1e-6)


def test_demo_says_that_it_is_synthetic(cli, tmp_path, monkeypatch):
    city = datasets.synthetic_city(600)
    monkeypatch.setattr(datasets, "synthetic_city", lambda seed: city)
    done = cli("demo", "--out", tmp_path)
    assert "synthetic" in done.out
    assert "synthetic" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "model.fastcrime").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["classify", "past.csv", "--models", "oracle"], "no model 'oracle'"),
        (["classify", "bare.csv"], "--column type="),
        (["predict", "past.csv", "new.csv"], "not a fastcrime model"),
    ],
)
def test_a_mistake_gets_a_message_and_no_output(cli, files, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(files)
    done = cli(*arguments, "--out", tmp_path / "out")
    assert (done.status, (tmp_path / "out").exists()) == (2, False)
    assert message in done.err


def test_a_station_without_weather_is_refused(cli, tmp_path):
    for command in (["classify"], ["predict", tmp_path / "model.fastcrime"], ["forecast"]):
        done = cli(*command, tmp_path / "city.csv", "--station", "Midway", "--out", tmp_path / "out")
        assert (done.status, done.err) == (2, "Error: --station needs --weather FILE as well.\n")


def test_knn_alone_says_how_to_get_its_file(cli, files, tmp_path):
    command = "classify", files / "past.csv", "--models", "knn", "--out", tmp_path
    assert "Share it only" in cli(*command, "--keep-incidents").out
    assert (tmp_path / "model.fastcrime").exists()
    assert "--keep-incidents saves knn" in cli(*command).out
    assert not (tmp_path / "model.fastcrime").exists()
