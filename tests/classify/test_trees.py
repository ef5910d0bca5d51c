import lightgbm
import numpy as np
import pytest

from fastcrime.classify.trees import TrainingSet, Trees


@pytest.mark.parametrize(("depth", "least_rows"), [(1, 5), (5, 5), (5, 10_000)])
def test_plain_arrays_predict_as_lightgbm_does(depth, least_rows):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3001, 6)).round(1).astype(np.float32)
    label = (rows[:, 0] > 0).astype(int) + (rows[:, 1] * rows[:, 2] > 0.2)
    settings = {"objective": "multiclass", "num_class": 3, "max_depth": depth, "min_data_in_leaf": least_rows}
    booster = lightgbm.train(settings | {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(rows, label), 5)
    scores = np.zeros((len(rows), 3))
    Trees.from_booster(booster, depth).add_to(scores, rows)
    np.testing.assert_allclose(scores, booster.predict(rows, raw_score=True), atol=1e-12)


def test_too_few_columns_never_reach_the_kernel():
    trees = Trees(np.array([[4]], np.int32), np.zeros((1, 1)), np.zeros((1, 2)))
    with pytest.raises(ValueError, match="cannot score"):
        trees.add_to(np.zeros((2, 3)), np.zeros((2, 4), np.float32))


@pytest.mark.parametrize("learnable", [True, False])
def test_trees_are_kept_only_if_they_help_on_validation(learnable):
    rng = np.random.default_rng(0)

    def drawn(n):
        rows = rng.normal(size=(n, 1)).astype(np.float32)
        label = ((rows[:, 0] if learnable else rng.normal(size=n)) > 0).astype(np.intp)
        return TrainingSet(np.pad(rows, ((0, 0), (2, 0))), label, np.ones(n), 2)

    assert bool(len(Trees.grow(drawn(2000), drawn(20_000), rounds=3, seed=0).leaves)) == learnable
