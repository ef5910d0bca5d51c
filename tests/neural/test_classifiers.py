import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from fastcrime.errors import InputError
from fastcrime.features import CategoryCodes
from fastcrime.features.coding import ContrastCoding
from fastcrime.neural import MLP, EntityEmbedding, Weights, search_settings

torch = pytest.importorskip("torch")

QUICK = {"hidden": (32,), "dropout": 0.1, "learning_rate": 0.02, "batch_size": 64, "max_epochs": 12}
CODES = np.random.default_rng(0).integers(6, size=(600, 2))
# No sum of an effect of each column gives this.
PARITY = np.array(["theft", "arson"])[CODES.sum(axis=1) % 2]


@pytest.mark.parametrize(
    ("coding", "network"), [(ContrastCoding(sparse_output=True), MLP), (CategoryCodes(), EntityEmbedding)]
)
def test_a_pipeline_learns_an_interaction(coding, network):
    table = pd.DataFrame(CODES, columns=["beat", "hour"])
    model = make_pipeline(coding, network(**QUICK)).fit(table[:500], PARITY[:500])
    assert pickle.loads(pickle.dumps(model)).score(table[500:], PARITY[500:]) == 1
    assert model.predict_proba(pd.DataFrame({"beat": ["new"], "hour": [None]})).sum() == pytest.approx(1)


@pytest.mark.parametrize("network", [MLP, EntityEmbedding])
def test_stopping_keeps_the_best_epoch_and_numpy_agrees_with_torch(network):
    y = np.random.default_rng(1).integers(3, size=600)
    X_val = np.vstack([CODES[40:], [[-1, 99]]])
    model = network(**QUICK | {"max_epochs": 99, "patience": 2}).fit(
        CODES[:40], y[:40], X_val=X_val, y_val=y[39:]
    )
    losses = model.history_["validation_loss"]
    assert model.best_epoch_ + 2 <= len(losses) < 99
    assert -np.log(model.predict_proba(X_val)[np.arange(561), y[39:]]).mean() == pytest.approx(
        losses.min(), rel=1e-4
    )


def test_a_network_that_has_not_begun_to_learn_is_not_stopped():
    assert len(MLP(max_epochs=6, patience=1, learning_rate=1e-12).fit(CODES, PARITY).history_) == 6


def test_the_seed_decides_and_global_state_is_untouched():
    before = torch.random.get_rng_state()
    one, again, other = (
        EntityEmbedding(**QUICK | {"max_epochs": 2}, random_state=seed)
        .fit(CODES, PARITY)
        .predict_proba(CODES)
        for seed in (0, 0, 1)
    )
    assert one.tolist() == again.tolist() != other.tolist()
    assert torch.equal(before, torch.random.get_rng_state())


def test_rows_count_by_their_weights():
    model = MLP(**QUICK | {"max_epochs": 60}, validation_fraction=0).fit(
        [[0], [0]], ["a", "b"], sample_weight=[1, 9]
    )
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(0.9, abs=0.05)


def test_weights_predict_without_torch():
    code = (
        "import sys, numpy as np; from fastcrime.neural import Weights;"
        "print(Weights((np.eye(2),), (np.zeros(2),)).probabilities(np.ones((1, 2))), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[[0.5 0.5]] False"
    with pytest.raises(ValueError, match="do not fit"):
        Weights((np.eye(2), np.eye(3)), (np.zeros(2), np.zeros(3)))


@pytest.mark.parametrize(
    ("network", "X", "message"),
    [
        (MLP(device="abacus"), CODES, "device 'abacus' cannot be used"),
        (MLP(dropout=1), CODES, "`dropout` must be"),
        (MLP([0]), CODES, "`hidden` takes whole numbers"),
        (EntityEmbedding(), CODES + 0.5, "whole codes"),
    ],
)
def test_mistakes_are_named(network, X, message):
    with pytest.raises(InputError, match=message):
        network.fit(X, PARITY)


def test_the_search_is_seeded_and_improves_on_poor_settings():
    pytest.importorskip("optuna")
    poor, y = MLP([4], learning_rate=1e-9, max_epochs=3), CODES[:, 0] > 2
    one, again = (search_settings(poor, CODES - 2.5, y, CODES - 2.5, y, trials=3) for _ in range(2))
    pd.testing.assert_frame_equal(one.trials, again.trials)
    assert one.trials.loc[1, "learning_rate"] == 1e-9 != one.best["learning_rate"]
    assert one.best["hidden"] == one.trials.loc[one.trials["loss"].idxmin(), "hidden"]
