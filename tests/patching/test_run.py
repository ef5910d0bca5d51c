import multiprocessing

import pytest

RUN = ("-m", "fastcrime", "run")
UNUSED = "fastcrime: no drop-in was used.\n"


def test_run_reaches_pipelines_searches_and_workers(python):
    done = python(
        *(*RUN, "--verbose", "script.py", "--help", "-m", "--", "x"),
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


def test_run_shows_a_modules_own_failure(python):
    done = python(*RUN, "-m", "job", job="raise OSError(32, 'own')")
    assert done.returncode == 1
    assert done.stderr.count("File ") == 1
    assert "job.py" in done.stderr
    assert "own" in done.stderr


def test_run_names_a_missing_script(python):
    done = python(*RUN, "absent.py")
    assert (done.returncode, "no file absent.py" in done.stderr) == (2, True)


def test_run_points_a_notebook_to_the_extension(python, tmp_path):
    (tmp_path / "study.ipynb").write_text('{"cells": []}')
    done = python(*RUN, "study.ipynb")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "%load_ext fastcrime" in done.stderr


def test_a_script_sees_what_it_would_under_python(python):
    script = """
    import atexit, os, pickle, sys
    class Own: pass
    atexit.register(lambda: print(len(pickle.dumps(Own()))))
    os.chdir(os.pardir)
    print(os.path.abspath(__file__), sys.argv, sys.path[0], __spec__, __package__, type(__builtins__))
    print({"sklearn", "numpy", "joblib", "typer", "multiprocessing", "logging", "tempfile"} & set(sys.modules))
    """
    expected = python("script.py", "--quiet", script=script)
    done = python(*RUN, "script.py", "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, expected.stdout, UNUSED)


@pytest.mark.parametrize("flags", [["--quiet"], ["--quiet", "--"]])
def test_quiet_omits_the_closing_line(python, flags):
    done = python(*RUN, *flags, "script.py", script="print('ran')")
    assert (done.stdout, done.stderr) == ("ran\n", "")


def test_a_safe_path_is_left_as_it_is(python):
    expected = python("-P", "script.py", script="import sys; print(sys.path)")
    assert python("-P", *RUN, "script.py").stdout == expected.stdout != ""


def test_a_folder_runs(python):
    assert python(*RUN, ".", __main__="print(__name__)").stdout == "__main__\n"


def test_the_closing_line_is_one_line_and_leaves_the_scripts_log_alone(python):
    script = """
    import logging, sys
    from sklearn import naive_bayes, neighbors
    import joblib, numpy as np
    logging.basicConfig()
    X, y = np.random.default_rng(0).random((40, 2)), np.arange(40) % 2
    for _ in range(2):
        neighbors.NearestNeighbors(p=3).fit(X).radius_neighbors(X)
    joblib.Parallel(2)([joblib.delayed(lambda: naive_bayes.MultinomialNB().fit(X, y).classes_)()])
    sys.exit(3)
    """
    done = python(*RUN, "script.py", script=script)
    assert (done.returncode, done.stdout) == (3, "")
    assert done.stderr == (
        "fastcrime: NearestNeighbors.fit, MultinomialNB.fit ran on the kernels; "
        "NearestNeighbors.radius_neighbors ran on scikit-learn (the input has 2 dimensions, and p is 3).\n"
    )


# Newer Pythons also list the methods that joblib registers, whose workers do not load the script.
@pytest.mark.parametrize(
    "method", [name for name in multiprocessing.get_all_start_methods() if "loky" not in name]
)
def test_workers_give_the_parents_answer(python, method):
    script = """
    import multiprocessing, sys
    from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

    def answer():
        return NearestNeighbors.__module__, NearestNeighbors().fit([[0]] * 200).kneighbors([[0]])[1].tolist()

    def in_worker():
        KNeighborsClassifier(1).fit([[0]], [0])
        return answer()

    if __name__ == "__main__":
        with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
            print(pool.apply_async(in_worker).get(300) == answer())
    """
    done = python(*RUN, "script.py", method, script=script)
    assert done.stdout == "True\n", done.stderr
    assert done.stderr.count("fastcrime: ") == 1
    assert "KNeighborsClassifier.fit" in done.stderr


def test_the_hdbscan_package_is_patched_and_its_models_load_without_fastcrime(python):
    pytest.importorskip("hdbscan")
    script = """
    import hdbscan, joblib, numpy as np
    X = np.random.default_rng(0).normal(size=(90, 2)) + 9 * (np.arange(90)[:, None] % 3)
    model = hdbscan.HDBSCAN(10, prediction_data=True).fit(X)
    hdbscan.HDBSCAN(metric="canberra").fit(X)
    joblib.dump(model, "model")
    """
    load = """
    import hdbscan, joblib
    model = joblib.load("model")
    print(type(model).__module__, *hdbscan.approximate_predict(model, [[0, 0], [9, 9]])[0], *model.labels_[:2])
    """
    done = python(*RUN, "script.py", script=script, load=load)
    assert done.stderr.startswith("fastcrime: HDBSCAN.fit")
    assert "; HDBSCAN.fit ran on hdbscan (metric is 'canberra')" in done.stderr
    home, *labels = python("load.py", fastcrime="raise ImportError").stdout.split()
    assert (home, labels[:2], len(set(labels))) == ("hdbscan.hdbscan_", labels[2:], 2)


def test_a_users_own_file_named_hdbscan_is_left_alone(python):
    done = python(
        *RUN, "script.py", hdbscan="HDBSCAN = 'mine'", script="import hdbscan; print(hdbscan.HDBSCAN)"
    )
    assert (done.stdout, done.stderr) == ("mine\n", UNUSED)
