import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline

from fastcrime import association, density, distributed
from fastcrime.errors import InputError
from fastcrime.features import HotspotDistance, SpaceTime
from fastcrime.forecast import History, StudyArea, tally
from fastcrime.neighbors import KNeighborsClassifier

LABELS = ["type", "premise", "district", "count"]
WHEN_AND_WHERE = ["time", "longitude", "latitude"]


@pytest.fixture(scope="module")
def area():
    return StudyArea.within(shapely.box(-35.04, 39.96, -34.96, 40.04), cell_m=400)


@pytest.fixture(scope="module")
def knn(city):
    known = city.dropna()
    return make_pipeline(SpaceTime(), KNeighborsClassifier(7)).fit(known[WHEN_AND_WHERE], known["type"])


def test_the_partitions_see_different_categories(client, frame):
    seen = frame.map_partitions(lambda part: pd.Series([tuple(part["type"].cat.categories)])).compute()
    assert seen.nunique() >= 5


@pytest.mark.parametrize(("x", "y"), [("type", "premise"), ("count", "type"), ("type", "type")])
def test_contingency(client, frame, city, x, y):
    ours, whole = distributed.contingency(frame, x, y), association.contingency(city[x], city[y])
    assert_frame_equal(ours, whole)


def test_contingency_orders_levels_as_one_machine_does(in_process):
    import dask.dataframe as dd

    day = pd.Categorical(["Fri", "Mon", None, "Fri"], categories=["Mon", "Tue", "Fri"])
    table = pd.DataFrame({"day": day, "code": ["b", 10, 10, "a"]})
    with pytest.importorskip("dask").config.set({"dataframe.convert-string": False}):
        ours = distributed.contingency(dd.from_pandas(table, npartitions=2), "day", "code")
    assert_frame_equal(ours, association.contingency(table["day"], table["code"]))


@pytest.mark.parametrize("corrected", [False, True])
def test_cramers_v(client, frame, city, corrected):
    ours = distributed.cramers_v_matrix(frame[LABELS], bias_correction=corrected)
    assert_frame_equal(
        ours, association.cramers_v_matrix(city[LABELS], bias_correction=corrected), rtol=1e-12
    )


def test_naive_bayes_equals_scikit_learns_on_all_rows(client, frame, city):
    features = ["premise", "district"]
    model, typed = distributed.fit_naive_bayes(frame, features), city.dropna(subset="type")
    codes = np.column_stack(
        [pd.factorize(typed[name], sort=True, use_na_sentinel=False)[0] for name in features]
    )
    whole = CategoricalNB().fit(codes, typed["type"], sample_weight=typed["count"])
    assert_array_equal(model.classes_, whole.classes_)
    assert_array_equal(model[-1].category_count_[0], whole.category_count_[0])
    assert_allclose(model.predict_proba(typed), whole.predict_proba(codes), rtol=1e-12)
    strangers = pd.DataFrame({"premise": ["lighthouse"], "district": [None]})
    assert_allclose(model.predict_proba(strangers)[0], np.exp(whole.class_log_prior_))
    spread = distributed.predict(model, frame[features], skip_missing=False).compute()
    assert_array_equal(spread["predicted"], model.predict(city))


@pytest.mark.parametrize(("kernel", "masked"), [("gaussian", False), ("quartic", True)])
def test_density(client, frame, city, area, kernel, masked):
    grid, located = area.grid, city.dropna(subset="longitude")
    settings = {
        "bandwidth": 300,
        "kernel": kernel,
        "mask": np.tri(*grid.shape, dtype=bool) if masked else None,
    }
    points = area.projection.to_metres(located["longitude"], located["latitude"])
    whole = density.density_grid(points, grid.x, grid.y, weights=located["count"], **settings)
    assert whole.max() > 0
    assert_allclose(distributed.density_grid(frame, area.projection, grid, **settings), whole, rtol=1e-12)


def test_forecast_counts_give_the_same_history(client, frame, city, area):
    ours, whole = distributed.forecast_counts(frame, area), tally(city, area)
    keys = ["day", "cell", "x", "y", "type", "premise"]
    assert_frame_equal(ours, whole.groupby(keys, dropna=False, as_index=False, observed=True)["count"].sum())
    days = np.arange("2022-01-01", "2022-07-20", dtype="datetime64[D]")
    a, b = (History.of(counts, area, days, types=["theft"]).counts() for counts in (ours, whole))
    assert_array_equal(a, b)
    by_cell = distributed.forecast_counts(frame, area, by=["cell"]).set_index("cell")["count"]
    assert by_cell.equals(whole.groupby("cell")["count"].sum())


def test_knn(client, frame, city, knn):
    ours, located = distributed.predict(knn, frame[WHEN_AND_WHERE]).compute(), city["longitude"].notna()
    assert_array_equal(ours.index, city.index)
    assert ours[~located].isna().all(axis=None)
    assert_array_equal(ours["predicted"][located], knn.predict(city.loc[located, WHEN_AND_WHERE]))
    assert_array_equal(ours.iloc[:, 1:][located], knn.predict_proba(city.loc[located, WHEN_AND_WHERE]))


def test_hotspot_distance(client, frame, city):
    hotspots = HotspotDistance(per_class=True).fit(city, city["type"])
    ours = distributed.hotspot_distance(hotspots, frame).compute()
    assert_array_equal(ours.columns, hotspots.get_feature_names_out())
    assert_array_equal(ours, hotspots.transform(city))


def test_a_worker_that_dies_midway_changes_nothing(client, city, knn, tmp_path, die_once):
    import dask

    for number in range(6):
        city[1000 * number : 1000 * (number + 1)].to_parquet(tmp_path / f"{number}.parquet")
    table = distributed.read_incidents(tmp_path / "*.parquet").table

    def counted(part):
        if part.index[0] == 4000:
            die_once()
        return association.PairCounts.of(part[LABELS])

    # The predictions are on the workers by then, and some are lost.
    (predicted,) = dask.persist(distributed.predict(knn, table[WHEN_AND_WHERE]))
    before = predicted.compute()
    counts = distributed.add_up(table, counted)
    assert_frame_equal(counts.cramers_v(), association.cramers_v_matrix(city[LABELS]), rtol=1e-12)
    assert counts.totals[0].sum() == len(city)
    assert_frame_equal(predicted.compute(), before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: distributed.contingency(frame, "type", "ward"), "no column 'ward'"),
        (lambda frame: distributed.cramers_v_matrix(frame.compute()), "`frame` must be a Dask data frame"),
        (lambda frame: distributed.cramers_v_matrix(frame[frame["count"] < 0]), "no rows"),
        (lambda frame: distributed.fit_naive_bayes(frame, ["type", "premise"]), "other than 'type'"),
        (lambda frame: distributed.forecast_counts(frame, None, by=["week"]), "`by` must be"),
    ],
)
def test_mistakes_are_named(in_process, frame, call, message):
    with pytest.raises(InputError, match=message):
        call(frame)
