import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from fastcrime.datasets import synthetic_city
from fastcrime.features import HotspotDistance
from fastcrime.features.coding import SCHEMES, ContrastCoding
from fastcrime.features.random_points import RandomPointDistance
from fastcrime.features.sampling import UnderSampled, balanced_rows
from fastcrime.naive_bayes import MultinomialNB

HOURS = pd.DataFrame({"hour": [10, 2, 23, 9, 23]})
MEANS = {2: 1.0, 9: 4.0, 10: 9.0, 23: 26.0}


@pytest.mark.parametrize(
    ("scheme", "coefficients"), [("sum", [-9, -6, -1]), ("backward-difference", [3, 5, 17])]
)
def test_coefficients_mean_what_the_scheme_says(scheme, coefficients):
    model = make_pipeline(ContrastCoding(scheme), LinearRegression()).fit(HOURS, HOURS["hour"].map(MEANS))
    np.testing.assert_allclose(model[-1].coef_, coefficients, rtol=1e-4)
    assert model[-1].intercept_ == pytest.approx(10, rel=1e-4)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_sparse_equals_dense_and_unknown_values_give_zeros(scheme):
    table, asked = (
        HOURS.assign(empty=None, same="a"),
        pd.DataFrame({"hour": [9, 5, None], "empty": 1, "same": "b"}),
    )
    coding = ContrastCoding(scheme).fit(table)
    dense = coding.transform(asked)
    assert dense.any(axis=1).tolist() == [True, False, False]
    assert dense.shape[1] == len(coding.get_feature_names_out())
    np.testing.assert_array_equal(coding.set_params(sparse_output=True).transform(asked).toarray(), dense)


def test_only_the_commonest_values_are_levels():
    assert ContrastCoding(max_levels=1).fit(HOURS).get_feature_names_out().tolist() == ["hour=23"]


def test_balanced_rows_are_distinct_equal_and_seeded():
    y = np.repeat([0, 1, 2], [50, 20, 30])
    rows = balanced_rows(y)
    assert np.bincount(y[np.unique(rows)]).tolist() == [20, 20, 20]
    assert np.bincount(y[balanced_rows(y, most=31)]).tolist() == [10, 10, 10]
    assert rows.tolist() == balanced_rows(y).tolist() != balanced_rows(y, random_state=1).tolist()


def test_under_sampling_trains_on_equal_classes_and_restores_the_shares():
    X, y = pd.DataFrame({"premise": ["bar"] * 100}), ["theft"] * 90 + ["arson"] * 10
    model = UnderSampled(make_pipeline(ContrastCoding(), MultinomialNB())).fit(X, y)
    assert model.estimator_[-1].class_count_.tolist() == [10, 10]
    np.testing.assert_allclose(model.predict_proba(X), [[0.1, 0.9]] * 100)


def test_the_control_has_as_many_points_as_hotspots_but_elsewhere():
    table, hotspots = synthetic_city(1500).table, HotspotDistance(per_class=True)
    control = RandomPointDistance(hotspots).fit(table, table["type"])
    assert (
        control.points_.centroid_column_.tolist()
        == hotspots.fit(table, table["type"]).centroid_column_.tolist()
    )
    assert (control.transform(table).min(axis=0) == 0).all()
    assert not np.allclose(control.transform(table), hotspots.transform(table))
