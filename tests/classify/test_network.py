import numpy as np
import pytest
from scipy.sparse import csr_array

from fastcrime.classify.network import HiddenLayer, Inputs


def drawn(n):
    """Two numbers and a code from 0 to 2, of which 0 is unknown; also as one dense array."""
    rng = np.random.default_rng(0)
    numbers, code = rng.normal(3, size=(n, 2)).astype(np.float32), rng.integers(0, 3, n)
    indicators = csr_array(((code > 0).astype(np.float32), code, np.arange(n + 1)), (n, 3))
    return Inputs(np.pad(numbers, ((0, 0), (0, 1)), constant_values=9), 2, indicators), np.hstack(
        [numbers, indicators.toarray()]
    )


def test_batches_multiply_as_the_dense_rows_do():
    inputs, dense = drawn(40)
    rng = np.random.default_rng(1)
    weights, errors = rng.normal(size=(5, 4)).astype(np.float32), rng.normal(size=(8, 4))
    assert inputs.mean() == pytest.approx(dense.mean(axis=0), abs=1e-5)
    for rows, batch, transposed in inputs.batches(rng.permutation(40).reshape(5, 8)):
        np.testing.assert_allclose(batch.times(weights), dense[rows] @ weights, atol=1e-5)
        np.testing.assert_allclose(transposed @ errors, dense[rows, 2:].T @ errors, atol=1e-5)


def test_it_learns_how_a_number_and_a_code_interact():
    inputs, dense = drawn(20_000)
    label = ((dense[:, 0] > 3) ^ (dense[:, 3] > 0)).astype(np.intp)
    scores, weight = np.zeros((len(label), 2), np.float32), np.ones(len(label), np.float32)
    network = HiddenLayer.fit(inputs, scores, label, weight, seed=0)
    assert (network.scores(inputs).argmax(axis=1) == label).mean() > 0.95
