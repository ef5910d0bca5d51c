"""The evaluation is honest, on any city's file."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fastcrime import select
from fastcrime.classify import classify
from fastcrime.classify.split import split_by_time
from fastcrime.errors import InputError
from fastcrime.io import Incidents, read_incidents

BAYES = {"models": ["bayes"]}


def changed(incidents, table, precision=None, **quality):
    return Incidents.from_table(table, precision=precision, quality=replace(incidents.quality, **quality))


def by_month(incidents, until):
    table = incidents.table.assign(time=incidents.table["time"].dt.to_period("M").dt.start_time)
    return changed(incidents, table[table["time"] <= until], "month")


def test_every_model_beats_the_baseline_and_the_best_is_refitted(city, result):
    assert (result.scores["log_loss_gain_low"][["boosted", "bayes"]] > 0).all()
    assert result.scores.loc["knn", "log_loss_gain"] > 0.05
    assert result.best == min(result.choices, key=lambda name: result.choices[name].log_loss)
    assert result.periods.loc["training", "last_day"] < result.periods.loc["test", "first_day"]
    assert result.model.prior[0] == pytest.approx(
        ((city.table["type"] == "theft").sum() + 0.5) / (len(city) + 3)
    )
    assert result.confusion.to_numpy().sum() == pytest.approx(result.periods.loc["test", "offences"])
    assert {"premise", "hour"} <= set(result.importance.index[:4])


def test_change_the_future_and_nothing_learned_changes(city, result):
    """Every test row gets another type, and all but 100 also another place and premise."""
    table, rng = city.table.astype({"type": str, "premise": str}), np.random.default_rng(0)
    test = result.probabilities.index
    table.loc[test, "type"] = rng.choice(["piracy", "robbery"], len(test))
    table.loc[test[100:], "premise"] = "ship"
    table.loc[test[100:], "longitude"] += 0.05
    other = classify(changed(city, table), test_from="2022-11-15")
    assert other.choices == result.choices
    pd.testing.assert_frame_equal(other.screening.verdicts, result.screening.verdicts)
    pd.testing.assert_frame_equal(other.probabilities[:100], result.probabilities[:100], check_exact=True)
    assert other.scores.loc[other.best, "accuracy"] < result.scores.loc[result.best, "accuracy"]


def test_shuffled_types_cannot_be_predicted(city):
    shuffled = np.random.default_rng(0).permutation(city.table["type"])
    scores = classify(changed(city, city.table.assign(type=shuffled))).scores
    assert (scores["log_loss_gain_low"] <= 0).all()
    assert (scores["log_loss_gain"] > -0.02).all()


def test_doubtful_columns_are_left_out_with_their_reasons(city):
    table, rng = city.table, np.random.default_rng(0)
    noise = rng.integers(0, 3, len(table))
    columns = {
        "Code": table["type"].cat.codes * 10 + noise,
        "Reference": pd.Series(np.arange(len(table))).astype("str").mask(table["type"] == "assault"),
        "ArrestMade": noise,
        "VICT_AGE": noise,
        "Victim district": noise,
        "Serial": np.arange(len(table)),
        "Weapon": noise,
        "premise": table["type"].astype(str) + " scene",
    }
    incidents = changed(city, table.assign(**columns), area_columns=("district", "Victim district"))
    result = classify(incidents, **BAYES)
    assert result.screening.verdicts["reason"][list(columns)].tolist() == [
        *["restates the type"] * 2,
        "known only afterwards",
        *["describes people"] * 2,
        "nearly all values differ",
        "not known to be safe",
        "restates the type",
    ]
    inputs = result.screening.inputs
    assert (inputs.site, inputs.areas, inputs.added) == (("address",), ("district",), ())
    assert result.scores.loc["bayes", "accuracy"] < 0.7

    asked = classify(incidents, use=["code"], ignore=["HOUR", "District"], **BAYES)
    assert asked.scores.loc["bayes", "accuracy"] > 0.95
    assert "flatters the scores" in asked.screening.cautions[0]
    assert not asked.screening.verdicts["used"][["hour", "district"]].any()


def test_the_identifier_and_outcome_of_uk_files_are_never_inputs(data):
    files = sorted((data / "northern-ireland").glob("2017-0[1-3]*"))
    incidents = read_incidents(files)
    verdicts = classify(incidents.subset(np.arange(0, len(incidents), 8)), **BAYES).screening.verdicts
    assert verdicts.index[verdicts["used"]].tolist() == ["address"]
    assert verdicts.loc["Crime ID", "reason"] == "restates the type"


def test_a_withheld_place_does_not_give_the_type_away(city):
    table = city.table.copy()
    table.loc[table["type"] == "assault", ["longitude", "latitude"]] = np.nan
    result = classify(changed(city, table), **BAYES)
    assert "assault" not in result.model.classes
    assert any("withheld for most rows of assault" in note for note in result.notes)


def test_a_model_that_cannot_be_saved_is_still_compared(city):
    result = classify(city.subset(np.arange(1200)), models=["forest, SVM", "ensemble"])
    assert (result.scores["log_loss_gain"][["forest", "svm", "ensemble"]] > 0).all()
    assert result.model is None
    assert "cannot be saved" in result.notes[-1]


def test_a_hidden_hour_is_no_input(city):
    verdicts = classify(changed(city, city.table, hidden_hour_types=("assault",)), **BAYES).screening.verdicts
    assert not verdicts.loc["hour", "used"]


def test_without_coordinates(city):
    incidents = changed(city, city.table.drop(columns=["longitude", "latitude"]))
    scores = classify(incidents).scores
    assert scores.index.tolist() == ["baseline", "boosted", "bayes"]
    assert scores.loc["boosted", "log_loss_gain_low"] > 0
    with pytest.raises(InputError, match="knn needs coordinates"):
        classify(incidents, models=["knn"])


@pytest.mark.parametrize("until", ["2022-02", "2022-04"])
def test_a_few_months_without_days(city, until):
    result = classify(by_month(city, until))
    assert result.screening.inputs.calendar == ()
    assert result.interval_units == "places"
    assert result.scores.loc[result.best, "log_loss_gain"] > 0
    assert any("random fifth" in note for note in result.notes) == (until == "2022-02")


def test_with_nothing_but_the_month(city):
    incidents = by_month(changed(city, city.table[["time", "type"]]), "2023-02")
    result = classify(incidents, test_from="2023-01", models=["boosted", "bayes", "multinomial"])
    assert result.importance.index.tolist() == ["month"]
    assert (result.scores["log_loss_gain"].abs() < 0.03).all()


def test_a_few_rows_and_fewer_types_than_asked_for(city):
    result = classify(city.of_type(["theft", "assault"]).subset(np.arange(120)))
    assert result.model.classes[2:] == ("other",)
    assert np.isfinite(result.scores[["log_loss", "auc", "macro_f1"]]).all(axis=None)


def test_a_larger_top_is_suggested_when_other_is_the_commonest_class(city, result):
    (hint,) = (note for note in classify(city, top=1, **BAYES).notes if "`top` above 1" in note)
    assert f"starting with {result.model.classes[1]}," in hint
    assert not any(note.code == "other_is_commonest" for note in classify(city, top=20, **BAYES).notes)


def test_a_type_called_other_joins_the_rest(city):
    table = city.table.assign(type=city.table["type"].cat.rename_categories({"theft": "Other"}))
    assert classify(changed(city, table), top=1, **BAYES).model.classes == ("assault", "other")


def test_a_count_weighs_as_repeated_rows(city):
    table = city.table.drop(columns=["longitude", "latitude", "address"])
    counts = np.where(table["type"] == "drugs", 6, 1)
    options = {"test_from": "2022-11-15", **BAYES}
    counted = classify(changed(city, table.assign(count=counts)), **options)
    repeated = classify(changed(city, table.loc[table.index.repeat(counts)]), **options)
    assert counted.model.classes == repeated.model.classes
    assert counted.model.classes[0] == "drugs"
    pd.testing.assert_series_equal(counted.scores.loc["baseline"], repeated.scores.loc["baseline"])
    np.testing.assert_allclose(counted.scores["log_loss"], repeated.scores["log_loss"], atol=0.02)


def test_no_incident_or_day_lies_on_both_sides(city):
    numbers = np.random.default_rng(0).integers(0, 2000, len(city))
    incidents = changed(city, city.table.assign(Case=numbers), incident_column="Case")
    split, days = split_by_time(select(incidents)), city.table["time"].dt.date
    for earlier, later in ((split.training, split.test), (split.tuning, split.validation)):
        assert not set(numbers[earlier]) & set(numbers[later])
        assert days[earlier].max() < days[later].min()


def test_a_mistyped_year_is_not_the_latest_history(city):
    table = city.table.copy()
    table.loc[0, "time"] = pd.Timestamp("2202-01-01")
    split = split_by_time(select(changed(city, table)))
    assert 0 not in split.usable
    assert split.notes[0].code == "missing_day"


@pytest.mark.parametrize(
    ("prepare", "options", "message"),
    [
        (lambda city: by_month(city, "2022-01"), {}, "at least two months"),
        (lambda city: city.subset(np.arange(30)), {}, "Too little history"),
        (lambda city: city.of_type("theft"), {}, "nothing to tell apart"),
        (lambda city: changed(city, city.table.drop(columns="type")), {}, "columns={'type'"),
        (lambda city: changed(city, city.table.drop(columns="time")), {}, "columns={'time'"),
        (
            lambda city: by_month(changed(city, city.table[["time", "type"]]), "2022-06"),
            {},
            "nothing to predict",
        ),
        (lambda city: city, {"test_from": "2030-01-01"}, "another `test_from`"),
        (lambda city: city, {"test_from": "2000-01-01"}, "another `test_from`"),
        (lambda city: city, {"test_from": "spring"}, "is not a date"),
        (lambda city: city, {"models": ["knn,oracle"]}, "no model 'oracle'"),
        (lambda city: city, {"use": ["distrikt"]}, "Choose from 'district'"),
        (lambda city: city, {"top": 0}, "`top`"),
    ],
)
def test_what_cannot_be_done_is_explained(city, prepare, options, message):
    with pytest.raises(InputError, match=message):
        classify(prepare(city), **options)
