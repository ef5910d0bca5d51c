"""What the tie rules do to predictions, beside scikit-learn's: ``python -m benchmarks.ties``."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier as Theirs

from benchmarks.cases.neighbors import REAL, Task
from benchmarks.inputs import chicago, is_synthetic, top_types
from fastcrime.neighbors import KNeighborsClassifier

QUERIES = 20_000
RULES = "shared", "first"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def differences(name: str, task: Task) -> None:
    queries = np.random.default_rng(0).permutation(task.queries)[:QUERIES]
    theirs = Theirs(task.k, metric="manhattan").fit(task.points, task.labels).predict(queries)
    ours = KNeighborsClassifier(task.k, metric="manhattan").fit(task.points, task.labels)
    distances = ours.kneighbors(queries, task.k + 1)[0]
    tied = distances[:, -1] == distances[:, -2]
    differ = np.array([ours.set_params(ties=ties).predict(queries) != theirs for ties in RULES])
    shares = (f"{share:.1%}" for share in (tied.mean(), *differ.mean(axis=1)))
    row(name, *shares, np.count_nonzero(differ.any(axis=0) & ~tied))


def undersampled(years: int) -> None:
    """The five commonest types of the last `years` by hour, weekday and district, cut to one size."""
    rng, table = np.random.default_rng(0), chicago()
    table = table[table["time"].dt.year > table["time"].max().year - years]
    table = table[top_types(table, 6) < 5]
    labels, time = table["type"].astype(str).factorize(sort=True)[0], table["time"].dt
    district = table["district"].cat.codes if is_synthetic() else table["District"]
    X = np.column_stack([time.hour, time.day_of_week, district]).astype(float)
    test, train = np.split(rng.permutation(len(X)), [QUERIES])
    size = np.bincount(labels[train]).min()
    grouped = np.concatenate([train[labels[train] == label][:size] for label in range(5)])
    models = [*(KNeighborsClassifier(40, ties=ties) for ties in RULES), Theirs(40)]
    for order, rows in (("Grouped by type", grouped), ("Shuffled", rng.permutation(grouped))):
        answers = [(labels[test], model.fit(X[rows], labels[rows]).predict(X[test])) for model in models]
        scores = (f"{accuracy_score(*pair):.3f} ({balanced_accuracy_score(*pair):.3f})" for pair in answers)
        row(f"{len(rows):,}", order, *scores)


def main() -> None:
    print("Synthetic data." if is_synthetic() else "Real data.")
    row("Input", "Queries with a tie", *(f"Differ: {ties}" for ties in RULES), "Differ without a tie")
    for name, prepare in REAL.items():
        task = prepare(None)
        differences(name, task)
        if name.endswith("metres"):
            on_place = replace(task, points=task.points[:, :2], queries=task.queries[:, :2])
            differences(name.replace("metres", "place only"), on_place)
    print()
    row("Training rows", "Order", *RULES, "scikit-learn")
    for years in (1, 4):
        undersampled(years)


if __name__ == "__main__":
    main()
