import copy
import pickle
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
import sklearn.naive_bayes
import sklearn.neighbors
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastcrime import patch_sklearn, to_sklearn, unpatch_sklearn
from fastcrime.cluster import HDBSCAN
from fastcrime.errors import InputError
from fastcrime.naive_bayes import CategoricalNB, MultinomialNB
from fastcrime.neighbors import KNeighborsClassifier

pytestmark = pytest.mark.filterwarnings("ignore:Imported before the patch")

RNG = np.random.default_rng(0)
X, Y = pd.DataFrame(RNG.random((90, 3)) * 4, columns=["x", "y", "day"]), np.arange(90) % 3


@pytest.fixture(autouse=True)
def _unpatched():
    yield
    unpatch_sklearn()


def python(folder, *arguments, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(text))
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_patching_twice_is_undone_at_once():
    before = sklearn.neighbors.KNeighborsClassifier
    patch_sklearn()
    patch_sklearn()
    assert sklearn.neighbors.KNeighborsClassifier is KNeighborsClassifier
    unpatch_sklearn()
    assert sklearn.neighbors.KNeighborsClassifier is before is not KNeighborsClassifier


def test_a_name_imported_earlier_is_reported():
    from sklearn.naive_bayes import MultinomialNB as Early

    with pytest.warns(UserWarning, match="still scikit-learn's: .*Early"):
        patch_sklearn()
    assert Early is not MultinomialNB


def test_sklearns_own_models_are_saved_and_loaded_under_the_patch():
    plain = sklearn.naive_bayes.CategoricalNB(alpha=2).fit(X, Y)
    saved_before = pickle.dumps(plain)
    patch_sklearn()
    saved_under = pickle.dumps(plain)
    assert b"fastcrime" not in saved_under
    assert type(copy.deepcopy(plain)) is type(plain)
    for saved in (saved_before, saved_under):
        loaded = pickle.loads(saved)
        assert loaded.get_params()["alpha"] == 2
        assert_allclose(loaded.predict_proba(X), plain.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        CategoricalNB(n_jobs=2),
        MultinomialNB(),
        KNeighborsClassifier(weights="distance"),
        GridSearchCV(
            make_pipeline(StandardScaler(), KNeighborsClassifier()), {"kneighborsclassifier__p": [1, 2]}
        ),
    ],
)
def test_a_converted_model_needs_no_fastcrime(model):
    saved = pickle.dumps(to_sklearn(model.fit(X, Y)))
    assert b"fastcrime" not in saved
    assert_allclose(pickle.loads(saved).predict_proba(X * 0.9), model.predict_proba(X * 0.9), atol=1e-12)


def test_a_converted_clustering_keeps_its_labels():
    model = HDBSCAN(3).fit(X)
    plain = to_sklearn(model)
    assert b"fastcrime" not in pickle.dumps(plain)
    assert plain.labels_.tolist() == model.labels_.tolist()


@pytest.mark.parametrize("model", [KNeighborsClassifier(ties="all"), CategoricalNB(handle_unknown="ignore")])
def test_a_setting_that_sklearn_lacks_is_not_dropped_in_silence(model):
    with pytest.raises(InputError, match="would give other results"):
        to_sklearn(model.fit(X, Y))


def test_run_reaches_pipelines_searches_and_workers(tmp_path):
    done = python(
        tmp_path,
        *("-m", "fastcrime", "run", "--verbose", "script.py", "--help", "-m", "--", "x"),
        beside="""
        from sklearn.cluster import HDBSCAN
        def home():
            return HDBSCAN.__module__
        """,
        script="""
        import sys, beside, joblib, numpy as np
        from sklearn.model_selection import GridSearchCV
        from sklearn.neighbors import KNeighborsClassifier
        from sklearn.pipeline import Pipeline
        X, y = np.random.default_rng(0).random((60, 2)), np.arange(60) % 2
        grid = {"knn__metric": ["manhattan", "cosine"]}
        GridSearchCV(Pipeline([("knn", KNeighborsClassifier())]), grid, n_jobs=2).fit(X, y)
        print(__name__, sys.argv, joblib.Parallel(2)([joblib.delayed(beside.home)()]))
        sys.exit(7)
        """,
    )
    assert done.stdout == "__main__ ['script.py', '--help', '-m', '--', 'x'] ['fastcrime.cluster.hdbscan']\n"
    assert "KNeighborsClassifier.predict ran on fastcrime's kernels" in done.stderr
    assert "KNeighborsClassifier.fit ran on scikit-learn: the metric is 'cosine'" in done.stderr
    assert "Warning" not in done.stderr
    assert done.returncode == 7


def test_run_shows_a_modules_own_failure(tmp_path):
    done = python(tmp_path, "-m", "fastcrime", "run", "-m", "job", job="raise OSError(32, 'own')")
    assert done.returncode == 1
    assert done.stderr.count("File ") == 1
    assert "job.py" in done.stderr
    assert "own" in done.stderr


def test_run_names_a_missing_script(tmp_path):
    done = python(tmp_path, "-m", "fastcrime", "run", "absent.py")
    assert (done.returncode, "no file absent.py" in done.stderr) == (2, True)


def test_the_ipython_extension(tmp_path):
    cells = """
    from IPython.core.interactiveshell import InteractiveShell
    show = "import sklearn.cluster; print(sklearn.cluster.HDBSCAN.__module__.split('.')[0])"
    for cell in ("%load_ext fastcrime", show, "%unload_ext fastcrime", show):
        InteractiveShell.instance(ipython_dir=".").run_cell(cell)
    """
    assert python(tmp_path, "cells.py", cells=cells).stdout.split() == ["fastcrime", "sklearn"]
