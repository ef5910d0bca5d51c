import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fastcrime.errors import InputError
from fastcrime.features import Circle, NeighbourShares

CIRCLES = [
    Circle(),
    Circle(("street",)),
    Circle(("street", "premise"), half_life_days=20),
    Circle(cell_m=1),
    Circle(cell_m=50, cells=5),
    Circle(("premise",), 30, 3),
    Circle(("street",), 100, 100),
]


def incidents(n, seed, first_day=0):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(-15, 15, (2, n)) * 10.0
    x[rng.random(n) < 0.1] = np.nan
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(first_day + rng.uniform(0, 100, n), unit="D")
    codes = {"street": rng.integers(-1, 6, n), "premise": rng.integers(-1, 3, n)}
    return pd.DataFrame({"time": time, "x": x, "y": y, **codes}), rng.integers(0, 3, n), rng.integers(1, 4, n)


def slow_counts(past, labels, weights, row, circle):
    days = (past["time"].dt.floor("D") - past["time"].min().floor("D")).dt.days.to_numpy()
    decayed = weights * 2.0 ** (days / circle.half_life_days)
    decayed *= weights.sum() / decayed.sum()
    counted = np.ones(len(past))
    for name in circle.same:
        counted *= (past[name].to_numpy() == row[name]) & (row[name] >= 0)
    if circle.cell_m:
        cells = np.floor(past[["x", "y"]].to_numpy() / circle.cell_m)
        distance = np.hypot(*(cells - np.floor(np.array([row["x"], row["y"]]) / circle.cell_m)).T)
        counted *= ~np.isnan(distance)
        sites = np.sort(distance[counted > 0][np.unique(cells[counted > 0], axis=0, return_index=True)[1]])
        reach = sites[circle.cells] if len(sites) > circle.cells else np.inf
        counted *= np.nan_to_num(np.maximum(1 - distance / reach, 0)) if circle.cells else distance == 0
    return np.bincount(labels, counted * decayed, 3)


@pytest.mark.parametrize("seed", range(3))
def test_shares_equal_a_plain_count(seed):
    past, labels, weights = incidents(300, seed)
    later = incidents(25, seed + 10, first_day=101)[0]
    shares = NeighbourShares(CIRCLES).fit(past, labels, weights)
    prior = np.bincount(labels, weights) / weights.sum()
    counts = np.array(
        [
            [slow_counts(past, labels, weights, row, circle) for circle in CIRCLES]
            for _, row in later.iterrows()
        ]
    )
    totals = counts.sum(axis=2, keepdims=True)
    expected = np.concatenate([(counts + 4 * prior) / (totals + 4), totals], axis=2).reshape(25, -1)
    np.testing.assert_allclose(shares.transform(later), expected, rtol=1e-5)
    assert len(set(shares.get_feature_names_out())) == expected.shape[1]


def test_a_training_row_sees_only_earlier_periods():
    past, labels, _ = incidents(400, 0)
    shares = NeighbourShares(CIRCLES)
    before = shares.fit_transform(past, labels)
    days = past["time"].to_numpy().astype("M8[D]").astype(int)
    late, middle = days >= shares.starts_[-2], days < shares.starts_[-1]
    shuffled = labels.copy()
    shuffled[late] = np.random.default_rng(0).permutation(labels[late])
    after = NeighbourShares(CIRCLES).fit_transform(past, shuffled)
    np.testing.assert_array_equal(before[middle], after[middle])
    assert (before[~middle] != after[~middle]).any()


def test_a_fitted_row_never_meets_itself():
    past, labels, _ = incidents(200, 0)
    past["street"] = np.arange(200)
    assert not NeighbourShares([Circle(("street",))]).fit(past, labels).transform(past)[:, -1].any()


def test_row_order_makes_no_difference():
    past, labels, _ = incidents(300, 0)
    later = incidents(50, 1, first_day=101)[0]
    forward = NeighbourShares(CIRCLES).fit(past, labels).transform(later)
    backward = NeighbourShares(CIRCLES).fit(past[::-1], labels[::-1]).transform(later[::-1])
    np.testing.assert_allclose(forward, backward[::-1], rtol=1e-6)


def test_it_works_in_a_pipeline():
    past, later = incidents(600, 0)[0], incidents(100, 1, first_day=101)[0]
    model = make_pipeline(NeighbourShares([Circle(("street",))]), LogisticRegression(max_iter=1000))
    known = later[later["street"] >= 0]
    assert model.fit(past, past["street"] % 2 == 0).score(known, known["street"] % 2 == 0) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="x"), "columns x"),
        (lambda table: table.astype({"street": str}), "integer codes"),
        (lambda table: table.assign(time=table["time"].mask(table.index == 0)), "a time and a class"),
    ],
)
def test_bad_input_is_named(change, message):
    past, labels, _ = incidents(20, 0)
    with pytest.raises(InputError, match=message):
        NeighbourShares(CIRCLES).fit(change(past), labels)


@pytest.mark.parametrize("settings", [{"cell_m": 0}, {"cells": 3}, {"half_life_days": 0}])
def test_an_impossible_circle_is_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Circle(**settings)
