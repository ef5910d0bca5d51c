"""A pytest plugin for running scikit-learn's own tests under the patch: which must fail, and why."""

import pytest
import sklearn.neighbors

REASONS = {
    "test_k_and_radius_neighbors_duplicates": "Among tied rows we take the lowest; it expects the second.",
    "test_hdbscan_sparse": "We number clusters by their first row; sparse input gets scikit-learn's numbers.",
    "test_labelling_distinct": "It reads scikit-learn's private linkage tree.",
    "test_hdbscan_default_copy_warning": "We never change the input, so the default of `copy` needs no warning.",
}
if sklearn.__version__.startswith("1.6."):
    REASONS["test_predict_joint_proba[42-MultinomialNB]"] = (
        "It allows no absolute error near 0; ours is 2e-14."
    )


def pytest_collection_modifyitems(items):
    assert sklearn.neighbors.KNeighborsClassifier.__module__.startswith("fastcrime."), "The patch is off."
    for item in items:
        if reason := REASONS.get(item.originalname, REASONS.get(item.name)):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
