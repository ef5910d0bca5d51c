"""The drop-ins, a row each. The patch, `to_sklearn`, CI and the tables in the docs all follow these rows.

Rows hold names only, so that reading them imports neither scikit-learn nor a drop-in.
"""

from importlib import import_module
from typing import Any, NamedTuple


class Difference(NamedTuple):
    """One of the namesake's own tests that must fail under the patch."""

    test: str
    reason: str
    release: str = ""  # Such as "1.6", if it fails on that release of scikit-learn alone.


class Row(NamedTuple):
    """The class or function `name` of our module `home`, which stands in for that of the public `module`."""

    name: str
    module: str
    home: str
    page: str  # The page of the docs that says how the two differ.
    tests: tuple[str, ...]  # The modules that hold the namesake's own tests.
    differences: tuple[Difference, ...] = ()
    also_in: tuple[str, ...] = ()  # Other public modules that hold the namesake.

    def ours(self) -> Any:
        """Import the drop-in."""
        return getattr(import_module(self.home), self.name)

    def theirs(self) -> Any:
        """Import the namesake, whether the patch is on or off."""
        return vars(import_module(self.module))[self.name]


_NEAR_ZERO = "It allows no absolute error in log probabilities near 0, where the two differ by up to 2e-14"

DROP_INS = [
    Row(
        "KNeighborsClassifier",
        "sklearn.neighbors",
        "fastcrime.neighbors",
        "neighbors.md",
        ("sklearn.neighbors.tests.test_neighbors", "sklearn.neighbors.tests.test_neighbors_pipeline"),
    ),
    Row(
        "KNeighborsRegressor",
        "sklearn.neighbors",
        "fastcrime.neighbors",
        "neighbors.md",
        ("sklearn.neighbors.tests.test_neighbors", "sklearn.neighbors.tests.test_neighbors_pipeline"),
    ),
    Row(
        "NearestNeighbors",
        "sklearn.neighbors",
        "fastcrime.neighbors",
        "neighbors.md",
        ("sklearn.neighbors.tests.test_neighbors", "sklearn.neighbors.tests.test_graph"),
        (
            Difference(
                "test_k_and_radius_neighbors_duplicates", "It expects a particular one of several tied rows"
            ),
        ),
    ),
    Row(
        "BallTree",
        "sklearn.neighbors",
        "fastcrime.neighbors",
        "trees.md",
        ("sklearn.neighbors.tests.test_neighbors",),
    ),
    Row(
        "KDTree",
        "sklearn.neighbors",
        "fastcrime.neighbors",
        "trees.md",
        ("sklearn.neighbors.tests.test_neighbors",),
    ),
    Row(
        "CategoricalNB",
        "sklearn.naive_bayes",
        "fastcrime.naive_bayes",
        "naive-bayes.md",
        ("sklearn.tests.test_naive_bayes",),
    ),
    Row(
        "MultinomialNB",
        "sklearn.naive_bayes",
        "fastcrime.naive_bayes",
        "naive-bayes.md",
        ("sklearn.tests.test_naive_bayes",),
        (Difference("test_predict_joint_proba[42-MultinomialNB]", _NEAR_ZERO, release="1.6"),),
    ),
    Row(
        "DBSCAN", "sklearn.cluster", "fastcrime.cluster", "dbscan.md", ("sklearn.cluster.tests.test_dbscan",)
    ),
    Row(
        "dbscan", "sklearn.cluster", "fastcrime.cluster", "dbscan.md", ("sklearn.cluster.tests.test_dbscan",)
    ),
    Row(
        "HDBSCAN",
        "sklearn.cluster",
        "fastcrime.cluster",
        "clustering.md",
        ("sklearn.cluster.tests.test_hdbscan",),
        (
            Difference(
                "test_hdbscan_sparse",
                "It expects the same cluster numbers for dense and sparse input; the clusters themselves are equal",
            ),
            Difference("test_labelling_distinct", "It reads scikit-learn's private linkage tree"),
            Difference(
                "test_hdbscan_default_copy_warning",
                "fastcrime never changes its input, so it does not warn about `copy`",
            ),
        ),
    ),
    Row(
        "RandomForestClassifier",
        "sklearn.ensemble",
        "fastcrime.ensemble",
        "forest.md",
        ("sklearn.ensemble.tests.test_forest",),
    ),
    Row(
        "RandomForestRegressor",
        "sklearn.ensemble",
        "fastcrime.ensemble",
        "forest.md",
        ("sklearn.ensemble.tests.test_forest",),
    ),
    Row(
        "DecisionTreeClassifier",
        "sklearn.tree",
        "fastcrime.tree",
        "forest.md",
        ("sklearn.tree.tests.test_tree",),
    ),
    Row(
        "DecisionTreeRegressor",
        "sklearn.tree",
        "fastcrime.tree",
        "forest.md",
        ("sklearn.tree.tests.test_tree",),
    ),
    Row(
        "HDBSCAN",
        "hdbscan",
        "fastcrime.cluster.hdbscan_package",
        "clustering.md#the-hdbscan-package",
        ("hdbscan.tests.test_hdbscan", "hdbscan.tests.test_flat"),
        tuple(
            Difference(test, "It expects the package's own cluster numbers, and its choice among equal edges")
            for test in ("test_flat_base_default", "test_flat_base_epsilon", "test_switch_to_leaf")
        ),
    ),
    Row(
        "KernelDensity",
        "sklearn.neighbors",
        "fastcrime.neighbors",
        "kernel-density.md",
        ("sklearn.neighbors.tests.test_kde",),
    ),
    Row(
        "BernoulliNB",
        "sklearn.naive_bayes",
        "fastcrime.naive_bayes",
        "naive-bayes.md",
        ("sklearn.tests.test_naive_bayes",),
        (Difference("test_predict_joint_proba[42-BernoulliNB]", _NEAR_ZERO, release="1.6"),),
    ),
    *(
        Row(
            name,
            "sklearn.metrics",
            "fastcrime.metrics",
            "clustering.md#silhouettes",
            ("sklearn.metrics.cluster.tests.test_unsupervised", "sklearn.metrics.cluster.tests.test_common"),
            also_in=("sklearn.metrics.cluster",),
        )
        for name in ("silhouette_score", "silhouette_samples")
    ),
]
