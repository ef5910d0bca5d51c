from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn import metrics

from fastcrime.classify.calibration import PowerCalibration
from fastcrime.classify.encoding import Examples
from fastcrime.classify.scores import Truth, compare, compare_without_other
from fastcrime.datasets import synthetic_city

PRIOR = np.array([0.4, 0.3, 0.2, 0.1])


def drawn(n):
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(5 * PRIOR, n)
    label = (rng.random((n, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return probabilities, Truth(label, rng.integers(1, 4, n), np.arange(n))


def test_scores_are_scikit_learns():
    p, truth = drawn(500)
    y, weight = truth.label, {"sample_weight": truth.weight}
    expected = {
        "accuracy": metrics.accuracy_score(y, p.argmax(axis=1), **weight),
        "macro_f1": metrics.f1_score(y, p.argmax(axis=1), average="macro", **weight),
        "log_loss": metrics.log_loss(y, p, **weight),
        "auc": metrics.roc_auc_score(y, p, multi_class="ovr", **weight),
    }
    assert compare({"m": p}, PRIOR, truth).loc["m", list(expected)].to_dict() == pytest.approx(expected)

    top = p[y < 3, :3] / p[y < 3, :3].sum(axis=1, keepdims=True)
    loss = metrics.log_loss(y[y < 3], top, sample_weight=truth.weight[y < 3])
    assert compare_without_other({"m": p}, PRIOR, truth).loc["m", "log_loss"] == pytest.approx(loss)


def test_tied_classes_share_a_row():
    truth = Truth(np.zeros(4, int), np.ones(4, int), np.arange(4))
    assert compare({}, np.array([0.4, 0.4, 0.2]), truth).loc["baseline", "accuracy"] == 0.5


def test_copies_of_a_row_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=30)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    copies = Truth(np.zeros(300, int), np.ones(300, int), np.arange(30).repeat(10))
    assert copies.interval(values.repeat(10))[1:] == pytest.approx(tuple(expected))


def test_the_interval_covers_a_gain_that_drifts_for_weeks():
    city, rng = synthetic_city(3000).between("2023", None), np.random.default_rng(0)
    day = city.table["time"].dt.day_of_year.to_numpy()
    truth = Truth.of(city, np.arange(len(day)), np.zeros(len(day), int))
    by_day = Truth(truth.label, truth.weight, day)
    drifts = signal.lfilter([1], [1, -0.9], rng.normal(size=(200, 500)))[:, 100:]

    def coverage(truth):
        return np.mean([low < 0 < high for _, low, high in (truth.interval(d[day]) for d in drifts)])

    assert coverage(truth) > 0.88
    assert coverage(by_day) < 0.6


@pytest.mark.parametrize("last", ["2023-01-28", "2023-03-31"])
def test_a_gain_of_one_season_is_not_called_a_gain_of_the_year(last):
    city = synthetic_city(40_000, start="2023-01-01", days=90).between(None, last)
    truth = Truth.of(city, np.arange(len(city)), np.zeros(len(city), int))
    noise = np.random.default_rng(0).normal(size=len(city))
    assert replace(truth, days=365).interval(noise + 0.05)[1] > 0 > truth.interval(noise + 0.05)[1]
    assert truth.interval(noise + 0.15)[1] > 0


@pytest.mark.parametrize(
    ("until", "units"),
    [("02", "places"), ("03", "dates"), ("06", "dates"), ("07", "sixths of the test period")],
)
def test_the_units_of_a_short_test(until, units):
    city = synthetic_city(6000).between("2023-06-01", f"2023-06-{until}")
    assert Truth.of(city, np.arange(len(city)), np.zeros(len(city), int)).units == units


def test_calibration_undoes_overconfidence():
    p, truth = drawn(5000)
    rows = Examples(pd.DataFrame(), truth.label, truth.weight, np.ones(5000, bool), 4, {})
    overconfident = p**3 / (p**3).sum(axis=1, keepdims=True)
    calibration = PowerCalibration.fit(overconfident, PRIOR, rows)
    assert calibration.power == pytest.approx(1 / 3, abs=0.03)
    np.testing.assert_allclose(calibration.apply(overconfident, PRIOR), p, atol=0.04)
