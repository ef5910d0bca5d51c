from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import mean_poisson_deviance

from fastcrime import metrics
from fastcrime.errors import InputError


@pytest.mark.parametrize("cell", range(4))
def test_equal_scores_are_chance_wherever_the_incidents_lie(cell):
    counts = np.roll([4, 0, 0, 0], cell)
    assert metrics.pai(counts, np.ones(4), coverage=0.25) == 1
    assert metrics.pei(counts, np.ones(4), coverage=0.25) == 0.25
    assert metrics.surveillance_auc(counts, np.ones(4)) == 0.5


@pytest.mark.parametrize("watched", range(1, 7))
def test_ties_give_the_mean_over_every_order(watched):
    counts, scores = np.array([5, 0, 2, 1, 0, 3]), np.array([1, 2, 2, 2, np.inf, 1])
    orders = [sorted(order, key=lambda cell: -scores[cell]) for order in permutations(range(6))]
    mean = np.mean([counts[order[:watched]].sum() for order in orders]) / counts.sum()
    assert metrics.hit_rate(counts, scores, coverage=watched / 6) == pytest.approx(mean)


def test_a_long_street_counts_as_its_pieces():
    counts, scores, sizes = np.array([6, 1, 4, 0]), np.array([3, 9, 3, 1]), np.array([3, 1, 1, 5])
    pieces = np.repeat(counts / sizes, sizes), np.repeat(scores, sizes)
    for score in (metrics.hit_rate, metrics.pai, metrics.pei):
        assert score(counts, scores, coverage=0.25, sizes=sizes) == pytest.approx(
            score(*pieces, coverage=0.25)
        )
    assert metrics.surveillance_auc(counts, scores, sizes=sizes) == pytest.approx(
        metrics.surveillance_auc(*pieces)
    )


def test_maps_are_scored_like_flat_arrays_and_no_incident_gives_nan():
    assert metrics.hit_rate([[3, 0], [1, 0]], [[9, 5], [5, 1]], coverage=0.5) == 0.875
    assert np.isnan(metrics.pei([0, 0], [1, 2], coverage=0.5))


def test_deviance_is_scikit_learns_and_infinite_for_the_impossible():
    rng = np.random.default_rng(0)
    expected = rng.gamma(1, size=200)
    counts = rng.poisson(expected)
    assert metrics.poisson_deviance(counts, expected) == pytest.approx(
        mean_poisson_deviance(counts, expected)
    )
    assert metrics.poisson_deviance([0, 1], [0, 1]) == 0
    assert metrics.poisson_deviance([1, 1], [0, 1]) == np.inf


def test_calibration_keeps_ties_together_and_loses_nothing():
    found = metrics.calibration([0, 1, 0, 0, 5], [1, 1, 1, 1, 4], groups=10)
    assert (found.places.tolist(), found.observed.tolist(), found.expected.tolist()) == (
        [4, 1],
        [1, 5],
        [4, 4],
    )


def test_the_interval_holds_its_level_with_five_windows():
    rng = np.random.default_rng(1)
    verdicts = [metrics.bootstrap_difference(*rng.normal(size=(2, 5))).verdict for _ in range(200)]
    assert 0.92 <= verdicts.count("similar") / 200 < 0.99


def test_the_interval_is_students_t_around_the_jackknife_error():
    gaps, weights = np.random.default_rng(0).random((2, 6))
    without = [np.average(np.delete(gaps, at), weights=np.delete(weights, at)) for at in range(6)]
    gain = metrics.Difference.of(gaps, weights, 0.9)
    assert gain.high - gain.estimate == pytest.approx(stats.t.ppf(0.95, 5) * np.sqrt(5 * np.var(without)))
    assert metrics.Difference.of(gaps).low == pytest.approx(
        stats.ttest_1samp(gaps, 0).confidence_interval().low
    )


def test_the_bootstrap_and_the_jackknife_agree_on_the_error_of_a_mean():
    gaps = np.random.default_rng(0).normal(size=12)
    drawn, exact = metrics.bootstrap_difference(gaps, 0 * gaps, seed=1), metrics.Difference.of(gaps)
    assert drawn.high - drawn.low == pytest.approx(exact.high - exact.low, rel=0.05)
    assert drawn != exact


def test_difference_weighs_windows_and_leaves_out_empty_ones():
    gain = metrics.bootstrap_difference([0.5, 0.1, np.nan], [0.1, 0.1, np.nan], weights=[3, 1, 0])
    assert gain.estimate == pytest.approx(0.3)
    assert metrics.bootstrap_difference([0.1, 0.11, 0.1], [0.3, 0.3, 0.3]).verdict == "worse"
    assert metrics.bootstrap_difference([0.9], [0.1]).verdict == "similar"


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"coverage": 5}, "coverage"),
        ({"scores": [1, np.nan]}, "NaN"),
        ({"scores": [1, 2, 3]}, "shape"),
        ({"counts": [-1, 2]}, "negative"),
        ({"sizes": [0, 2]}, "sizes"),
        ({"counts": [], "scores": []}, "empty"),
    ],
)
def test_bad_input_is_named(change, named):
    with pytest.raises(InputError, match=named):
        metrics.hit_rate(**{"counts": [1, 2], "scores": [1, 2], "coverage": 0.5} | change)
