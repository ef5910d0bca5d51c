import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fastcrime.classify import classify, load_model, predict
from fastcrime.classify.context import PLACE_TYPE, RAIN
from fastcrime.datasets import synthetic_city
from fastcrime.io import Incidents
from fastcrime.io.context.weather import Weather

START = "2022-12-01"


@pytest.fixture(
    scope="module", params=["boosted", "knn", "bayes", "logistic", "multinomial", "mlp", "embedding"]
)
def model(request, city):
    if request.param in ("mlp", "embedding"):
        pytest.importorskip("torch")
    return classify(city.between(None, "2022-11-30"), models=[request.param]).model


@pytest.fixture(scope="module")
def later(city):
    return city.between(START, None)


def test_a_saved_or_pickled_model_predicts_the_same(model, later, tmp_path):
    model.save(tmp_path / "m", keep_incidents=model.name == "knn")
    expected = model.predict_proba(later)
    np.testing.assert_array_equal(load_model(tmp_path / "m").predict_proba(later), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(later), expected)


def test_a_row_depends_on_neither_its_type_nor_the_other_rows(model, later):
    rows = np.arange(len(later))[::-7]
    alone = Incidents.from_table(later.table.iloc[rows].drop(columns="type"))
    np.testing.assert_allclose(model.predict_proba(alone), model.predict_proba(later)[rows], rtol=1e-6)


def test_another_spelling_gives_the_same_predictions(model, later):
    table = later.table.rename(columns={"district": " DISTRICT"})
    for name in ("address", "premise", " DISTRICT"):
        table[name] = table[name].astype(str).str.upper() + "  "
    np.testing.assert_array_equal(
        model.predict_proba(Incidents.from_table(table)), model.predict_proba(later)
    )


def test_every_row_gets_probabilities_whatever_it_lacks(model, later):
    table = later.table.astype({"premise": str, "address": str}).head(6)
    table.loc[0, ["longitude", "latitude"]] = np.nan
    table.loc[1, ["premise", "address"]] = "never seen"
    table.loc[2, "time"] = pd.NaT
    table.loc[3, :] = None
    table.loc[4, "longitude"] += 40
    result = predict(model, Incidents.from_table(table))
    probabilities = result.table.filter(like="p_")
    assert probabilities.columns.tolist() == [f"p_{name}" for name in model.classes]
    np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(6))
    assert (probabilities > 0).all(axis=None)
    assert ("p_" + result.table["predicted"].astype(str)).tolist() == probabilities.idxmax(axis=1).tolist()
    assert "25 km outside" in {note.code: note for note in result.cautions}["outside_area"]


def test_without_coordinates_it_is_no_worse_than_the_baseline(model, later):
    bare = Incidents.from_table(later.table.drop(columns=["longitude", "latitude", "address"]))
    truth = [model.classes.index(name if name in model.classes else "other") for name in later.table["type"]]
    given = model.predict_proba(bare)[np.arange(len(later)), truth]
    assert np.log(given).mean() > np.log(model.prior[truth]).mean() - 0.02


def test_midnight_in_a_file_of_days_is_not_an_hour(model, later):
    assert (model.encoding.transform(replace(later, precision="day"))["hour"] == -1).all()


def test_only_later_rows_are_scored(model, city, later):
    result = predict(model, city)
    assert result.scored_rows == len(later)
    assert result.scores.loc[model.name, "log_loss_gain_low"] > 0
    assert "no test of it" in result.cautions[0]


def test_a_file_with_none_of_the_inputs_is_told_so(model):
    result = predict(model, Incidents.from_table(pd.DataFrame({"type": ["theft"]})))
    assert len(result.table) == 1
    assert "predictions say nothing" in result.cautions[0]


def test_places_and_rain_are_inputs_and_the_catalogue_is_saved(city, tmp_path):
    table = city.table[["time", "longitude", "latitude", "type"]].copy()
    places = city.table.drop_duplicates("address")[["longitude", "latitude", "premise"]]
    places = places.rename(columns={"premise": "category"}).astype({"category": str})
    places.attrs["credit"] = "from the town's surveyor"
    dates = pd.date_range(city.first_day, city.last_day)
    days = pd.DataFrame({"precipitation_mm": np.random.default_rng(0).choice([0, 5], len(dates))}, dates)
    wet = days["precipitation_mm"][table["time"].dt.normalize()].to_numpy() > 0
    table.loc[wet & (table.index % 2 == 0), "type"] = "burglary"
    incidents, weather = Incidents.from_table(table), Weather(days, "Test", "Rain is made up.")

    result = classify(incidents, models=["bayes"], places=places, weather=weather)
    assert (result.importance.loc[[PLACE_TYPE, RAIN], "low"] > 0).all()
    assert "to 100.0% of" in result.notes[0]
    result.model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    pd.testing.assert_frame_equal(
        loaded.predict(incidents, weather=weather), result.model.predict(incidents, weather=weather)
    )
    dry = predict(loaded, incidents)
    assert dry.metrics()["credits"] == result.credits == ["Map data from the town's surveyor"]
    assert dry.known[[PLACE_TYPE, RAIN]].tolist() == [1, 0]
    assert (dry.cautions[0].code, dry.cautions[0].parameter) == ("unknown_input", "weather")


def test_a_handful_of_later_rows_is_no_test():
    model = classify(synthetic_city(500), models=["bayes"]).model
    few, enough = (predict(model, synthetic_city(rows, start="2024-01-01")) for rows in (9, 10))
    assert (few.scored_rows, few.scores.empty, enough.scored_rows) == (0, True, 10)
