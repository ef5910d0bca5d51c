from dataclasses import astuple
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.svm import SVC

from fastcrime.errors import InputError
from fastcrime.io import Incidents
from fastcrime.streets import forecast_streets, street_graph
from fastcrime.streets.calibration import SplineCalibration
from fastcrime.streets.scores import BinaryScores, Certainty, average_precision, best_threshold, hit_rates
from tests.reference.streets import lattice, town

GRAPH = street_graph(lattice(12))
INCIDENTS, TRUTH = town(GRAPH, months=20)


@pytest.fixture(scope="module")
def result():
    pytest.importorskip("torch_geometric")
    return forecast_streets(INCIDENTS, GRAPH, models="all", epochs=5)


@pytest.mark.parametrize("name", ["boosted", "logistic", "forest", "svm", "dysat", "evolvegcn", "past-share"])
def test_probabilities_are_calibrated_whatever_the_class_weights(result, name):
    probability = result.models[name].probability
    assert probability.mean() == pytest.approx(TRUTH.mean(), abs=0.04)
    assert np.abs(probability - TRUTH).mean() < (0.2 if name == "evolvegcn" else 0.1)


def test_the_future_changes_no_earlier_prediction_or_threshold(result):
    later = town(GRAPH, months=20, seed=1)[0].table.assign(type="Arson")
    table = pd.concat([INCIDENTS.table.query("time < '2023-04-01'"), later.query("time >= '2023-04-01'")])
    changed = forecast_streets(Incidents.from_table(table), GRAPH, models="all", epochs=5)
    assert result.inputs.snapshots.periods[result.inputs.split.test[0]] == pd.Period("2023-04")
    for name, before in result.models.items():
        after = changed.models[name]
        assert after.threshold == before.threshold
        assert np.array_equal(after.tested[0], before.tested[0])
        assert not np.array_equal(after.tested[1], before.tested[1])


def test_the_baseline_ranks_by_the_share_of_earlier_periods(result):
    labels = result.inputs.snapshots.labels(range(20))
    shares = np.concatenate([labels[:month].mean(axis=0) for month in range(15, 20)])
    expected = average_precision(labels[15:].ravel(), shares)
    assert result.models["past-share"].test.average_precision == pytest.approx(expected)
    gain = result.gains["boosted"]
    assert gain.low < gain.estimate < gain.high
    assert gain.estimate == pytest.approx(result.models["boosted"].test.average_precision - expected)


def test_the_layer_is_the_first_models_forecast_for_the_next_period(result):
    segments = result.segments()
    assert set(segments["period"]) == {"2023-09"}
    assert segments["probability"].tolist() == result.models["boosted"].probability.tolist()
    assert segments.sort_values("rank")["probability"].is_monotonic_decreasing
    assert segments.groupby("band")["probability"].max()[["low", "uncertain", "high"]].is_monotonic_increasing


def test_static_inputs_hold_no_history_and_a_forest_memorises_segments():
    values = pd.DataFrame({"noise": np.random.default_rng(0).random(len(GRAPH))})
    result = forecast_streets(INCIDENTS, GRAPH, static=True, values=values)
    assert result.inputs.names == ["length", "area: noise"]
    precision = result.scores["average_precision"]
    assert precision["logistic"] + 0.15 < precision["forest"] < precision["past-share"] + 0.02


def test_a_literal_baseline_learns_from_the_two_periods_before_and_no_others():
    result = forecast_streets(INCIDENTS, GRAPH, literal=True, models="svm")
    assert result.inputs.names == ["length"]
    rows, labels = next(result.inputs.after([0])), result.inputs.snapshots.labels(range(20))
    flagged = [
        SVC(class_weight="balanced").fit(np.vstack([rows, rows]), labels[at - 2 : at].ravel()).predict(rows)
        for at in range(15, 20)
    ]
    expected = metrics.f1_score(labels[15:].ravel(), np.concatenate(flagged))
    assert result.scores.loc["svm", "untuned_f1"] == pytest.approx(expected)
    assert list(result.models["svm"].certainty) == ["calibrated"]


def test_a_literal_run_survives_periods_without_incidents_and_keeps_evolvegcns_best_f1():
    pytest.importorskip("torch_geometric")
    graph = street_graph(lattice(6))
    table = town(graph, months=12)[0].table
    table = table.assign(type=np.where(table["time"].dt.month.isin([10, 11]), "Arson", "Theft"))
    options = {"types": "Theft", "literal": True, "epochs": 12, "models": "logistic,forest,evolvegcn"}
    values = pd.DataFrame({"number": np.arange(len(graph))})
    models = forecast_streets(Incidents.from_table(table), graph, values=values, **options).models
    assert np.ptp(models["forest"].tested[-1]) == 0 < np.ptp(models["forest"].tested[0])
    f1 = models["evolvegcn"].curves["validation_f1"]
    assert (len(f1), f1.idxmax()) == (12, models["evolvegcn"].best_epoch)


def test_certainty_by_hand():
    probabilities = np.array([0.9, 0.9, 0.8, 0.1, 0.1, 0.1, 0.2, 0.625, 0.625, 0.45])
    labels = np.array([1, 0, 1, 0, 0, 0, 1, 1, 0, 0], bool)
    # The surest eight hold two errors, and half of a tied pair with one.
    assert astuple(Certainty.of(labels, probabilities)) == pytest.approx(
        (0.3, 0.3, 1 / 3, 1 / 4, 2 / 7, 2.5 / 8)
    )


def test_overconfidence_leaves_fewer_uncertain_and_is_wrong_more_often():
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 1, 5_000)
    labels = rng.random(len(odds)) < expit(odds)
    honest, bold = (Certainty.of(labels, expit(scale * odds)) for scale in (1, 4))
    assert bold.uncertain < honest.uncertain / 2
    assert bold.confident_wrong > honest.confident_wrong + 0.03
    assert bold.surest_wrong == pytest.approx(honest.surest_wrong)


@pytest.mark.parametrize("period", ["day", "week", "month"])
def test_four_months_of_a_tiny_town_are_enough(period):
    graph = street_graph(lattice(6))
    result = forecast_streets(town(graph, months=4)[0], graph, period=period, models="boosted,svm")
    assert all(((each.probability > 0) & (each.probability < 1)).all() for each in result.models.values())


def test_a_wrong_model_or_device_is_refused():
    with pytest.raises(InputError, match="`models` has no model 'gcn'"):
        forecast_streets(INCIDENTS, GRAPH, models="svm, GCN")
    pytest.importorskip("torch_geometric")
    with pytest.raises(InputError, match="'abacus' cannot be used"):
        forecast_streets(INCIDENTS, GRAPH, models="EvolveGCN-H", device="abacus")


def test_scores_agree_with_scikit_learn_on_tied_values():
    rng = np.random.default_rng(0)
    probabilities = rng.random((3, 200)).round(1)
    labels = rng.random((3, 200)) < probabilities**2
    threshold = best_threshold(labels, probabilities)
    ours, y, p = BinaryScores.of(labels, probabilities, threshold), labels.ravel(), probabilities.ravel()
    theirs = np.array(metrics.precision_recall_fscore_support(y, p >= threshold)[:3])
    assert [ours.quiet_precision, ours.quiet_recall, ours.quiet_f1] == pytest.approx(theirs[:, 0])
    assert [ours.precision, ours.recall, ours.f1] == pytest.approx(theirs[:, 1])
    assert ours.f1 == pytest.approx(max(metrics.f1_score(y, p >= level) for level in np.unique(p)))


def test_average_precision_is_the_mean_over_every_way_to_break_the_ties():
    labels, scores = np.array([1, 0, 1, 1, 0, 1], bool), np.array([2, 2, 2, 3, 1, 1])
    orders = {tuple(np.lexsort((breaks, scores)).argsort()) for breaks in permutations(range(6))}
    expected = np.mean([metrics.average_precision_score(labels, ranks) for ranks in orders])
    assert average_precision(labels, scores) == pytest.approx(expected)
    assert metrics.average_precision_score(labels, scores) < expected - 0.02


def test_hit_rate_is_by_length_not_by_number_of_segments():
    rates = hit_rates(np.array([[3, 1]]), np.array([[0.5, 0.5]]), np.array([100.0, 900.0]))
    assert rates[[0.05, 0.1, 0.4]].tolist() == pytest.approx([3 / 8, 3 / 4, 3 / 4 + 1 / 12])


def test_calibration_undoes_a_bent_score_and_keeps_the_order():
    rng = np.random.default_rng(0)
    odds = np.sort(rng.normal(-2, 1.5, 40_000))
    scores = 3 + np.where(odds < -1, 0.4, 1.0) * (odds + 1)
    calibrated = SplineCalibration.fit(scores, rng.random(len(odds)) < expit(odds))(scores)
    assert np.abs(calibrated - expit(odds)).mean() < 0.01
    assert (np.diff(calibrated) > 0).all()
    labels = np.arange(100) < 20
    assert SplineCalibration.fit(np.zeros(100), labels)(np.zeros(1)) == pytest.approx(0.2, abs=0.01)
