"""Manhattan kNN over latitude, longitude and day, and over shapes of input that slow trees down."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from math import log2
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.case import Case, Rival
from benchmarks.inputs import chicago, northern_ireland, top_types
from benchmarks.limits import Limit, limit
from fastcrime._engine.threads import thread_count

OURS, THEIRS = "fastcrime.neighbors", "sklearn.neighbors"
METRES_A_DAY = 10
K = 10


@dataclass(frozen=True)
class Task:
    points: np.ndarray
    queries: np.ndarray
    labels: np.ndarray | None = None
    k: int = K
    calls: int = 1

    def batches(self) -> list[np.ndarray]:
        return np.array_split(self.queries, self.calls)


def incidents(city: Any, metres: bool, ahead: bool, rows: int | None) -> Task:
    table = city(rows)
    columns = ["x", "y", "day"] if metres else ["latitude", "longitude", "day"]
    X = np.ascontiguousarray(table[columns].to_numpy(float) * [1, 1, METRES_A_DAY if metres else 1])
    order = np.argsort(X[:, 2], kind="stable") if ahead else np.random.default_rng(0).permutation(len(X))
    train, test = np.split(order, [len(X) * 4 // 5])
    train, test = np.sort(train), np.sort(test[:20_000] if ahead else test)
    return Task(X[train], X[test], top_types(table)[train])


def generated(shape: str, n_dims: int, n_queries: int, k: int, rows: int | None, calls: int = 1) -> Task:
    rng = np.random.default_rng(0)
    n = rows or 200_000
    points, queries = rng.random((n, n_dims)), rng.random((min(n_queries, n), n_dims))
    if shape == "sorted":
        points, queries = np.sort(points, axis=0), np.sort(queries, axis=0)
    elif shape == "identical":
        points[1:] = 0.5
    return Task(points, queries, None, k, calls)


def tenfold(rows: int | None) -> Task:
    """Chicago's four years, then nine more such spans."""
    task = incidents(chicago, True, False, rows)
    shifts = np.arange(10)[:, None, None] * [0, 0, np.ptp(task.points[:, 2]) + METRES_A_DAY]
    return Task((task.points + shifts).reshape(-1, 3), (task.queries + shifts).reshape(-1, 3))


def predict(library: str, task: Task) -> tuple[np.ndarray, Task]:
    threads = (
        thread_count(None) if len(task.points) > 1000 else None
    )  # Threads only slow the rival's small job.
    model = import_module(library).KNeighborsClassifier(task.k, metric="manhattan", n_jobs=threads)
    return model.fit(task.points, task.labels).predict(task.queries), task


def same_where_no_tie_decides(first: Any, second: Any) -> None:
    from scipy.spatial import cKDTree

    task = first[1]
    disputed = task.queries[first[0] != second[0]]
    distances = cKDTree(task.points, balanced_tree=False).query(disputed, task.k + 1, p=1, workers=-1)[0]
    assert_allclose(distances[:, -1], distances[:, -2], rtol=1e-15)


def kneighbors(task: Task) -> np.ndarray:
    model = import_module(OURS).NearestNeighbors(n_neighbors=task.k, metric="manhattan").fit(task.points)
    return [model.kneighbors(batch)[0] for batch in task.batches()][-1]


def ckdtree(task: Task) -> np.ndarray:
    from scipy.spatial import cKDTree

    tree = cKDTree(task.points, balanced_tree=False, compact_nodes=False)
    workers = thread_count(None) if task.calls == 1 else 1
    return [tree.query(batch, task.k, p=1, workers=workers)[0] for batch in task.batches()][-1]


def napf(task: Task) -> np.ndarray:
    from napf import KDT

    tree = KDT(task.points, metric=1, nthread=thread_count(None))
    threads = thread_count(None) if task.calls == 1 else 1
    return [tree.knn_search(batch, task.k, nthread=threads)[0] for batch in task.batches()][-1]


def same_distances(first: np.ndarray, second: np.ndarray) -> None:
    assert_allclose(first.ravel(), second.ravel(), rtol=1e-15)


def least(answer_bytes: int, task: Task) -> Limit:
    """Reading the input, writing the tree and the answers; one descent a point and a query, and k distances."""
    (n, n_dims), n_queries = task.points.shape, len(task.queries)
    return limit(
        moved_bytes=2 * task.points.nbytes + 8 * n + task.queries.nbytes + answer_bytes * n_queries,
        operations=(n + n_queries) * log2(n) + n_queries * task.k * 3 * n_dims,
    )


def vote_case(name: str, prepare: Any, goal: float, **options: Any) -> Case:
    rivals = (Rival("scikit-learn", partial(predict, THEIRS), goal),)
    return Case(
        f"kNN predict, {name}", prepare, partial(predict, OURS), same_where_no_tie_decides, rivals, **options
    )


def list_case(name: str, prepare: Any, goal: float, **options: Any) -> Case:
    rivals = Rival("cKDTree", ckdtree, goal), Rival("napf", napf, goal)
    return Case(f"kneighbors, {name}", prepare, kneighbors, same_distances, rivals, **options)


REAL = {
    f"{name}, {'metres' if metres else 'raw'}": partial(incidents, city, metres, False)
    for name, city in (("Chicago", chicago), ("Northern Ireland", northern_ireland))
    for metres in (False, True)
}
AHEAD = {
    f"Chicago, {'metres' if metres else 'raw'}, ahead": partial(incidents, chicago, metres, True)
    for metres in (False, True)
}
ONE_AT_A_TIME = "2,000 queries one at a time"
SHAPES = {
    "uniform, k = 1": partial(generated, "uniform", 3, 50_000, 1),
    "uniform, k = 200": partial(generated, "uniform", 3, 10_000, 200),
    "uniform, 2 dimensions": partial(generated, "uniform", 2, 50_000, 10),
    "uniform, 5 dimensions": partial(generated, "uniform", 5, 20_000, 10),
    "uniform, 8 dimensions": partial(generated, "uniform", 8, 3000, 10),
    "sorted points": partial(generated, "sorted", 3, 50_000, 10),
    "200,000 rows at one address": partial(generated, "identical", 3, 300, 10),
    ONE_AT_A_TIME: partial(generated, "uniform", 3, 2000, 10, calls=2000),
}
UNTRACKED: dict[str, Any] = {"tracked_rows": (), "threaded": False}

CASES = [
    *(vote_case(name, prepare, 30, limit=partial(least, 8)) for name, prepare in REAL.items()),
    vote_case("200 rows", REAL["Chicago, metres"], 1, rows=200, tracked_rows=(200,), threaded=False),
    *(list_case(name, prepare, 5, limit=partial(least, 16 * K)) for name, prepare in REAL.items()),
    *(list_case(name, prepare, 3, limit=partial(least, 16 * K)) for name, prepare in AHEAD.items()),
    *(list_case(name, prepare, 1, **UNTRACKED) for name, prepare in SHAPES.items()),
    list_case("one at a time, among 2,000 rows", SHAPES[ONE_AT_A_TIME], 1, rows=2000, **UNTRACKED),
    list_case("ten times Chicago, metres", tenfold, 1, **UNTRACKED),
]
