"""The figures of docs/forest.md: ``python -m benchmarks.forest_tables [rounding|memory|growth]``."""

import multiprocessing
import pickle
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.cases import forest

LIBRARIES = "fastcrime", "scikit-learn"


def rounding() -> Iterator[str]:
    """Predictions that differ from scikit-learn's, beside those that another seed of ours changes."""
    rng = np.random.default_rng(0)
    types, counts = forest.incidents(None), forest.weekly_counts(None)
    fractions = rng.uniform(0.5, 2, 20_000)
    for name, (X, y), weights, settings in [
        ('criterion="entropy"', types, None, {"criterion": "entropy"}),
        ('class_weight="balanced"', types, None, {"class_weight": "balanced"}),
        ('class_weight="balanced_subsample"', types, None, {"class_weight": "balanced_subsample"}),
        ("fractional sample_weight", types, fractions, {}),
        ("log(1 + weekly count)", (counts[0], np.log1p(counts[1])), None, {"kind": "Regressor"}),
    ]:
        known, new = np.split(rng.choice(len(y), 40_000, replace=False), 2)
        models = [
            forest.fit(library, (X[known], y[known], weights), n_estimators=50, **settings)
            for library in LIBRARIES
        ]
        ours, theirs = (model.predict(X[new]) for model in models)
        scores = ", ".join(f"{model.score(X[new], y[new]):.3f}" for model in models)
        reseeded = models[0].set_params(random_state=1).fit(X[known], y[known], weights).predict(X[new])
        shares = ", ".join(f"{np.mean(~np.isclose(other, theirs)):.1%}" for other in (ours, reseeded))
        if "kind" in settings:
            shares += " by " + ", ".join(f"{np.abs(other - theirs).mean():.3f}" for other in (ours, reseeded))
        yield f"{name}: differ {shares}; score {scores}"


def one_tree(library: str, data: forest.Data) -> Any:
    return import_module(f"{forest.HOMES[library]}.tree").DecisionTreeClassifier(random_state=0).fit(*data)


def large(n_rows: int, n_columns: int, classes: bool = True) -> forest.Data:
    """Continuous columns in float32, which neither library copies, so that all else that they hold shows."""
    X = np.random.default_rng(0).standard_normal((n_rows, n_columns), np.float32)
    y = X[:, :3].sum(axis=1)
    return X, y > 0 if classes else y


def _peak_mb(fit: Callable[..., Any], library: str, saved: Path) -> float:
    with saved.open("rb") as file:
        data = pickle.load(file)
    fit(library, data)
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def memory() -> Iterator[str]:
    """The peak of a new process that loads the rows and fits."""
    shallow = partial(forest.fit, n_estimators=2, max_depth=3, max_features="sqrt")
    for name, prepare, fit in [
        ("five types", forest.incidents, forest.fit),
        ("max_depth=12", forest.incidents, partial(forest.fit, max_depth=12)),
        ("all types", partial(forest.incidents, n_types=None), forest.fit),
        ("54 dummies", forest.dummies, forest.fit),
        ("regressor", forest.weekly_counts, partial(forest.fit, kind="Regressor")),
        ("100 continuous columns", forest.continuous, forest.fit),
        ("one tree, all types", partial(forest.incidents, n_types=None), one_tree),
        ("500,000 by 100, max_depth=3", lambda _: large(500_000, 100), shallow),
        ("2,000,000 by 5, max_depth=3", lambda _: large(2_000_000, 5), shallow),
        (
            "the same, regressor",
            lambda _: large(2_000_000, 5, classes=False),
            partial(shallow, kind="Regressor"),
        ),
    ]:
        with (
            TemporaryDirectory() as folder,
            multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
        ):
            (saved := Path(folder, "rows")).write_bytes(pickle.dumps(prepare(None), protocol=5))
            ours, theirs = (pool.apply(_peak_mb, (fit, library, saved)) for library in LIBRARIES)
        yield f"{name}: {ours:.0f} MB, scikit-learn {theirs:.0f} MB, {ours / theirs:.2f} times"


def growth() -> Iterator[str]:
    """Processor time for four trees on the five types of all years, and on a random tenth of them."""
    X, y = forest.incidents(None, all_years=True)
    tenth = np.sort(np.random.default_rng(0).choice(len(y), len(y) // 10, replace=False))

    def seconds(library: str, data: forest.Data) -> float:
        start = time.process_time()
        forest.fit(library, data, n_estimators=4, n_jobs=1)
        return time.process_time() - start

    for library in LIBRARIES:
        few, many = (min(seconds(library, data) for _ in range(2)) for data in ((X[tenth], y[tenth]), (X, y)))
        yield f"{library}: {len(tenth):,} rows {few:.2f} s, {len(y):,} rows {many:.2f} s, {many / few:.1f} times"


if __name__ == "__main__":
    for table in (rounding, memory, growth):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(*table(), sep="\n", flush=True)
