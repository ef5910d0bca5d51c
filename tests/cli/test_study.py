import json

import pandas as pd
import pytest

from fastcrime.datasets import synthetic_city
from fastcrime.studies import halifax


@pytest.fixture(scope="module")
def crimes(tmp_path_factory):
    table = synthetic_city(900).table
    table["type"] = table["type"].cat.rename_categories({"burglary": "<b>burglary</b>"})
    table.to_csv(path := tmp_path_factory.mktemp("study") / "crimes.csv", index=False)
    return path


def outputs(folder):
    return json.loads((folder / "metrics.json").read_text()), (folder / "report.html").read_text("utf-8")


def test_uk(cli, crimes, tmp_path):
    done = cli("study", "UK", crimes, "--out", tmp_path, "--rows", 100, "--epochs", 3)
    metrics, page = outputs(tmp_path)
    assert "Sampled at random: 100 of" in done.out
    assert "no use for --epochs" in done.err
    assert pd.read_csv(tmp_path / "scores.csv")["model"].tolist() == [
        row["model"] for row in metrics["scores"]
    ]
    assert "&lt;b&gt;burglary" in page


def test_halifax_with_edited_rules(cli, crimes, tmp_path, monkeypatch):
    monkeypatch.setitem(halifax.halifax_study.__kwdefaults__, "folds", 2)
    (rules := tmp_path / "rules.toml").write_text(
        '[groups]\nacquisitive = ["theft", "robbery"]\nviolent = "assault"'
    )
    (places := tmp_path / "places.csv").write_text("address,category\n100 Synthetic St 1,bar\n")
    done = cli(
        "study", "halifax", crimes, "--rules", rules, "--places", places, "--within", 9, "--out", tmp_path
    )
    metrics, page = outputs(tmp_path)
    assert [label["types"] for label in metrics["labels"]] == ["theft, robbery", "assault"]
    assert "nearest place within 9 m" in done.out
    assert "Corrected p" in page
    assert "acquisitive" in rules.read_text()


def test_louisville_marks_the_leakage(cli, crimes, tmp_path):
    pytest.importorskip("optuna")
    (weather := tmp_path / "rain.csv").write_text(
        "date,city,prcp_mm\n2022-05-01,Here,3\n2022-05-01,There,0\n"
    )
    arguments = "--weather", weather, "--station", "here", "--epochs", 1, "--trials", 1, "--out", tmp_path
    done = cli("study", "louisville", crimes, *arguments)
    metrics, page = outputs(tmp_path)
    assert "The weather is that of Here" in done.out
    assert "human_loss" not in metrics["features"][metrics["main"]]
    assert "With label-derived features (leakage)" in page
    assert "[features.human_loss]" in (tmp_path / "rules.toml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["paris"], "no study 'paris'"),
        (["uk", "--rows", 500, "--all-rows"], "either --rows or --all-rows"),
        (["uk", "--column", "type="], "needs crime types"),
        (["halifax", "--test-from", "2030"], "Too little history"),
    ],
)
def test_mistakes(cli, crimes, tmp_path, arguments, message):
    done = cli("study", *arguments, crimes, "--out", tmp_path / "out")
    assert (done.status, message in done.err, (tmp_path / "out").exists()) == (2, True, False)
