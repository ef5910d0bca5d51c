import copy
import pickle
import signal
import sys
import threading
from importlib import import_module
from inspect import signature
from unittest import mock

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn import ensemble, tree
from sklearn.base import clone

from fastcrime import to_sklearn
from fastcrime._engine import forest, sklearn_trees
from fastcrime.ensemble import RandomForestClassifier, RandomForestRegressor
from fastcrime.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.ensemble.twins import answer, assert_same_trees, fit_both, table

FORESTS = [RandomForestClassifier, RandomForestRegressor]
KINDS = [*FORESTS, DecisionTreeClassifier, DecisionTreeRegressor]
X, Y = table(400)
NAMES = np.array(["theft", "arson", "fraud", "assault"])[Y]


def few(kind):
    return {"n_estimators": 3} if kind in FORESTS else {}


@pytest.mark.parametrize("kind", KINDS)
def test_parameters_are_the_namesakes(kind):
    found, expected = (signature(each).parameters.values() for each in (kind, kind._namesake))
    assert [(p.name, p.kind, p.default) for p in found] == [(p.name, p.kind, p.default) for p in expected]


@pytest.mark.parametrize("kind", FORESTS)
@pytest.mark.parametrize("weights", [None, np.arange(400) % 3])
@pytest.mark.parametrize("settings", [{"bootstrap": False}, {"max_samples": 0.3}, {"max_samples": 50}])
def test_samples_are_drawn_as_sklearn_draws_them(kind, weights, settings, reasons):
    ours, theirs = fit_both(kind, X, Y, weights, n_estimators=3, **settings)
    assert_same_trees(ours, theirs)
    assert_array_equal(ours.estimators_samples_, theirs.estimators_samples_)
    assert reasons == [None]


@pytest.mark.parametrize("kind", FORESTS)
def test_threads_and_backend_change_nothing(kind, backend, reasons):
    X, y = table(2_500)
    ours, theirs = fit_both(kind, X, y, n_estimators=7, max_depth=9)
    for model in (ours, clone(ours).set_params(n_jobs=3).fit(X, y)):
        assert_same_trees(model, theirs)
        assert_array_equal(answer(model, X), answer(theirs, X))
    assert set(reasons) == {None}


@pytest.mark.parametrize("kind", FORESTS)
def test_out_of_bag_scores_and_a_warm_start(kind, reasons):
    models = fit_both(kind, X, Y, n_estimators=20, max_depth=5, oob_score=True, warm_start=True)
    ours, theirs = (model.set_params(n_estimators=23).fit(X, Y) for model in models)
    assert_same_trees(ours, theirs)
    for name in (name for name in vars(theirs) if name.startswith("oob_")):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert reasons == [None, None]


@pytest.mark.parametrize("kind", [RandomForestClassifier, DecisionTreeClassifier])
@pytest.mark.parametrize("y", [NAMES, NAMES.astype(object), Y > 1, Y * 1e3, Y.astype(np.int8) - 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_labels_and_whole_class_weights(kind, y, weighted, reasons):
    class_weight = {label: 1 + i for i, label in enumerate(np.unique(y).tolist())} if weighted else None
    ours, theirs = fit_both(kind, X, y, class_weight=class_weight, **few(kind))
    assert_same_trees(ours, theirs)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert set(reasons) == {None}


@pytest.mark.parametrize("kind", [RandomForestClassifier, DecisionTreeClassifier])
def test_labels_of_bytes(kind):
    assert_same_trees(*fit_both(kind, X, NAMES.astype(bytes), **few(kind)))


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_balanced_classes_weigh_as_in_sklearn(class_weight, reasons):
    ours, theirs = fit_both(
        RandomForestClassifier, X, NAMES, n_estimators=3, max_depth=2, class_weight=class_weight
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert set(reasons) == {None}


@pytest.mark.parametrize("kind", KINDS)
def test_a_generator_is_left_in_the_same_state(kind):
    states = [np.random.RandomState(3) for _ in range(2)]
    for each, state in zip((kind, kind._namesake), states, strict=True):
        each(random_state=state, **few(kind)).fit(X, Y)
    assert states[0].rand() == states[1].rand()


@pytest.mark.parametrize("kind", [RandomForestRegressor, DecisionTreeRegressor])
@pytest.mark.parametrize(
    ("data", "settings", "reason"),
    [
        ((np.where(X == 3, np.nan, X), Y), {}, "missing"),
        ((X, np.column_stack([Y, -Y])), {}, "one target"),
        ((csr_array(np.eye(300)), Y[:300]), {"max_depth": 3}, "very sparse"),
        ((csr_array(np.tile(np.eye(20), (4, 1)) * (1 + X[:80, [3]])), Y[:80]), {}, "not of dummies"),
        ((csr_array(np.tile(np.eye(20), (4, 1))), X[:80, 7]), {}, "whole numbers"),
        ((X, Y * 1e60), {}, "too large"),
        ((np.tile(X[:9], 100), Y[:9]), {"max_features": 1}, "too little of the input"),
        ((X, Y), {"criterion": "poisson"}, "criterion"),
        ((X, Y), {"monotonic_cst": [1] * 9}, "monotonic_cst"),
    ],
)
def test_the_rest_falls_back_with_a_reason(kind, data, settings, reason, reasons):
    ours, theirs = fit_both(kind, *data, **settings, **few(kind))
    assert reason in reasons[0]
    assert_same_trees(ours, theirs)
    assert_array_equal(ours.predict(data[0]), theirs.predict(data[0]))


def test_the_route_goes_by_the_settings_and_not_by_one_trees_sample(reasons):
    wide = np.tile(X, 20)
    for max_samples in None, 4:
        RandomForestClassifier(3, max_samples=max_samples).fit(wide, Y)
    assert [reason and "too little" in reason for reason in reasons] == [None, True]


def test_negative_weights_fall_back(reasons):
    assert_same_trees(*fit_both(DecisionTreeClassifier, X, Y, np.append(-1, np.ones(399))))
    assert "negative" in reasons[0]


def test_joblibs_processes_are_left_to_sklearn(reasons):
    with joblib.parallel_config("loky", n_jobs=1):
        assert_same_trees(*fit_both(RandomForestClassifier, X, Y, n_estimators=2))
    assert reasons == ["joblib is set to use LokyBackend"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "use",
    [
        lambda model: model.predict(X),
        lambda model: model.fit(X, Y[1:]),
        lambda model: model.fit(X, Y, np.ones(3)),
        lambda model: model.fit(np.where(X == 3, np.inf, X), Y),
        lambda model: model.fit(X, np.where(Y == 1, np.nan, Y)),
        lambda model: model.fit(None, Y),
        lambda model: model.set_params(max_depth=0).fit(X, Y),
        lambda model: model.fit(X, Y).predict(X[:, 1:]),
        lambda model: model.fit(X, Y).predict(np.where(X == 3, np.inf, X)),
    ],
)
def test_errors_are_sklearns(kind, use):
    with pytest.raises((ValueError, TypeError)) as expected:
        use(kind._namesake(**few(kind)))
    with pytest.raises(expected.type) as found:
        use(kind(**few(kind)))
    assert str(found.value) == str(expected.value)


def test_the_members_are_sklearns_trees_and_may_be_changed():
    ours, theirs = fit_both(RandomForestClassifier, X, Y, n_estimators=4)
    assert {type(member) for member in ours} == {tree.DecisionTreeClassifier}
    assert b"fastcrime" not in pickle.dumps(ours.estimators_)
    assert tree.export_text(ours[0]) == tree.export_text(theirs[0])
    assert_array_equal(ours.feature_importances_, theirs.feature_importances_)
    assert_array_equal(ours.apply(X), theirs.apply(X))
    before = ours.predict_proba(X)
    for model in (ours, theirs):
        del model.estimators_[0]
        model[0].tree_.threshold[0] += 1
    assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    assert not np.array_equal(ours.predict_proba(X), before)
    ours.estimators_.append(tree.DecisionTreeClassifier().fit(np.tile(X, 2), Y))
    with pytest.raises(ValueError, match="features"):
        ours.predict_proba(X)


@pytest.mark.parametrize("kind", KINDS)
def test_copies_and_conversions(kind):
    ours, theirs = fit_both(kind, X, Y, **few(kind))
    plain = to_sklearn(ours)
    assert type(plain) is kind._namesake
    assert b"fastcrime" not in pickle.dumps(plain)
    for twin in (plain, copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert_same_trees(twin, theirs)


@pytest.mark.parametrize(
    ("combined", "kind"),
    [
        (ensemble.BaggingClassifier, DecisionTreeClassifier),
        (ensemble.BaggingRegressor, DecisionTreeRegressor),
        (ensemble.AdaBoostRegressor, DecisionTreeRegressor),
        (ensemble.AdaBoostClassifier, DecisionTreeClassifier),
    ],
)
def test_sklearns_ensembles_take_our_trees(combined, kind, reasons):
    ours, theirs = (
        combined(each(max_depth=2), n_estimators=4, random_state=0).fit(X, Y)
        for each in (kind, kind._namesake)
    )
    np.testing.assert_allclose(answer(ours, X), answer(theirs, X))
    assert set(reasons) == {None}


@pytest.fixture
def untested_release(monkeypatch):
    monkeypatch.setattr(sklearn_trees, "TESTED_RELEASES", ())
    sklearn_trees._is_trusted.cache_clear()
    yield monkeypatch
    sklearn_trees._is_trusted.cache_clear()


@pytest.mark.parametrize("kind", KINDS)
def test_an_untested_release_that_agrees_runs_on_the_kernels(kind, untested_release, reasons):
    kind(**few(kind)).fit(X, Y)
    assert reasons == [None]


@pytest.mark.parametrize("kind", [RandomForestClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("change", ["tolerance", "seed", "name"])
def test_an_untested_release_that_differs_falls_back(kind, change, untested_release, reasons):
    tolerance = sklearn_trees._tolerance()
    if change == "tolerance":
        untested_release.setattr(sklearn_trees, "_tolerance", lambda: 1e-7 - tolerance)
    elif change == "seed":
        untested_release.setattr(sklearn_trees._Fit, "_first_draw", lambda *_: 1)
    else:
        untested_release.delattr(tree._tree, "_build_pruned_tree_py")
    assert_same_trees(*fit_both(kind, X, Y, **few(kind)))
    assert "trial model differs" in reasons[0]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_the_trees_that_are_growing(n_jobs, monkeypatch):
    grow, poll, ends, first = forest.Grower.grow, sklearn_trees._poll, [], threading.Lock()
    started, ended = threading.Event(), threading.Event()

    def watched(*arguments):
        started.set()
        try:
            ends.append(grow(*arguments))
        finally:
            ended.set()

    def interrupt(stopped):
        if started.is_set() and first.acquire(blocking=False):
            signal.raise_signal(signal.SIGINT)
        if started.is_set():
            stopped.wait(60)
        poll(stopped)

    RandomForestClassifier(1).fit([[0], [1]], [0, 1])  # Any trial of the release is not to be interrupted.
    monkeypatch.setattr(forest.Grower, "grow", watched)
    monkeypatch.setattr(sklearn_trees, "_poll", interrupt)
    model = RandomForestClassifier(2, bootstrap=False, n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):  # Each split takes off one row, so a tree is long in growing.
        model.fit(np.arange(6_000.0)[:, None], np.arange(6_000) % 2)
    assert ended.wait(60)
    assert not ends
    assert "_fitting" not in vars(model)


def test_skl2onnx_learns_of_the_drop_ins_when_it_is_imported(tmp_path, monkeypatch):
    (package := tmp_path / "skl2onnx").mkdir()
    (package / "__init__.py").write_text("from . import _parse")
    (package / "_parse.py").write_text(
        "from sklearn.tree import DecisionTreeRegressor as T\nsklearn_parsers_map = {T: 'its parser'}"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with mock.patch.dict(sys.modules):
        parsers = import_module("skl2onnx")._parse.sklearn_parsers_map
    assert parsers == {tree.DecisionTreeRegressor: "its parser", DecisionTreeRegressor: "its parser"}
