"""How often our tie rule and scikit-learn's give different predictions: ``python -m benchmarks.ties``."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier as Theirs

from benchmarks.cases.neighbors import REAL
from benchmarks.inputs import is_synthetic
from fastcrime.neighbors import KNeighborsClassifier

QUERIES = 20_000


def main() -> None:
    print("Synthetic data." if is_synthetic() else "Real data.")
    print(
        "| Input | Queries with a tie at the k-th distance | Predictions that differ | Of those, without a tie |"
    )
    for name, prepare in REAL.items():
        task = prepare(None)
        queries = np.random.default_rng(0).permutation(task.queries)[:QUERIES]
        ours, theirs = (
            model(task.k, metric="manhattan").fit(task.points, task.labels)
            for model in (KNeighborsClassifier, Theirs)
        )
        distances = ours.kneighbors(queries, task.k + 1)[0]
        tied, differ = distances[:, -1] == distances[:, -2], ours.predict(queries) != theirs.predict(queries)
        print(f"| {name} | {tied.mean():.1%} | {differ.mean():.1%} | {np.count_nonzero(differ & ~tied)} |")


if __name__ == "__main__":
    main()
