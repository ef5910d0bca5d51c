"""One hidden layer that corrects the pool's scores.

It finds the smooth interactions (this hour, on this kind of street, in such a neighbourhood) in a tenth of
the time that trees need, and errs elsewhere than they do. It is too small to be worth PyTorch.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastcrime.classify.archive import LARGEST_WEIGHT, Fields

Floats = NDArray[np.float32]
Labels = NDArray[np.intp]

# Chosen with the settings in boosted.py.
_UNITS, _EPOCHS, _BATCH, _RATE, _WEIGHT_DECAY, _INITIAL_SCALE = 64, 6, 1024, 8e-3, 0.2, 0.3
_RECENT_LAST = 0.5  # Each epoch is shuffled, with this bias towards seeing the latest rows last.


@dataclass(frozen=True)
class Inputs:
    """The first `n_numbers` columns of `rows`, then `indicators`, which stores equally many entries for each row.

    Half of a city's inputs are indicators, and adding the few that are set costs little beside a product.
    """

    rows: Floats
    n_numbers: int
    indicators: csr_array

    @property
    def numbers(self) -> Floats:
        return self.rows[:, : self.n_numbers]

    def times(self, weights: Floats) -> Floats:
        product = self.numbers @ weights[: self.n_numbers]
        product += self.indicators @ weights[self.n_numbers :]
        return product

    def mean(self) -> Floats:
        sums = self.numbers.sum(axis=0, dtype=np.float64), self.indicators.sum(axis=0)
        return (np.concatenate(sums) / max(len(self.rows), 1)).astype(np.float32)

    def batches(self, rows: NDArray[np.intp]) -> Iterator[tuple[NDArray[np.intp], "Inputs", Any]]:
        """Yield each line of `rows`, its inputs, and their indicators transposed. All share one buffer."""
        if not len(rows):
            return
        batch = Inputs(self.rows[rows[0]], self.n_numbers, self.indicators[rows[0]])
        transposed = batch.indicators.T  # A view. Making a sparse array takes longer than multiplying by it.
        pairs = list(zip(self._by_row(), batch._by_row(), strict=True))
        for line in rows:
            for whole, part in pairs:
                whole.take(line, axis=0, out=part, mode="clip")  # The default mode would copy twice.
            yield line, batch, transposed

    def _by_row(self) -> tuple[NDArray[Any], ...]:
        shape = len(self.rows), self.indicators.indptr[1]
        return self.rows, self.indicators.data.reshape(shape), self.indicators.indices.reshape(shape)


@dataclass(frozen=True)
class HiddenLayer:
    """Gives ``max(inputs @ hidden + bias, 0) @ output``."""

    hidden: Floats
    bias: Floats
    output: Floats

    @classmethod
    def fit(cls, inputs: Inputs, scores: Floats, label: Labels, weight: Floats, seed: int) -> "HiddenLayer":
        """Minimise the log loss of the `scores` plus the output, by AdamW with a rate that falls to 0.

        The output starts at 0, so a small file, which gives few steps, leaves the scores nearly as they are.
        It learns as if the inputs were centred, by moving the bias and the gradient instead.
        """
        random, centre = np.random.default_rng(seed), inputs.mean()
        # A row for each input, one for the bias, and one for each class: AdamW then works on one array.
        layers, gradient, mean, square = np.zeros((4, len(centre) + 1 + scores.shape[1], _UNITS), np.float32)
        hidden, bias, output = layers[: len(centre)], layers[len(centre)], layers[len(centre) + 1 :]
        hidden[:] = _INITIAL_SCALE * random.standard_normal(hidden.shape) / len(centre) ** 0.5
        order = (
            (random.random((_EPOCHS, len(label))) + np.linspace(0, _RECENT_LAST, len(label)))
            .argsort()
            .ravel()
        )
        steps, in_batch = len(order) // _BATCH, np.arange(_BATCH)
        batches = inputs.batches(order[: steps * _BATCH].reshape(steps, _BATCH))
        for step, (rows, batch, indicators) in enumerate(batches, 1):
            active = batch.times(hidden)
            active += bias - centre @ hidden
            active *= (firing := (active > 0).astype(np.float32))
            error = (active @ output.T + scores.take(rows, axis=0)).T.copy()  # By class and row.
            error = np.exp(error - error.max(axis=0))
            error /= error.sum(axis=0)
            error[label[rows], in_batch] -= 1
            error *= weight[rows] / _BATCH
            inner = error.T @ output
            inner *= firing
            total = np.ones(_BATCH, np.float32) @ inner
            np.concatenate(
                [batch.numbers.T @ inner, indicators @ inner, [total], error @ active], out=gradient
            )
            gradient[: len(centre)] -= centre[:, np.newaxis] * total
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient + 1e-16 - square)
            rate = _RATE * (1 - step / steps)
            layers *= 1 - rate * _WEIGHT_DECAY
            layers -= rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step) * mean / np.sqrt(square)
        return cls(hidden.copy(), bias - centre @ hidden, np.ascontiguousarray(output.T))

    def scores(self, inputs: Inputs) -> Floats:
        return np.maximum(inputs.times(self.hidden) + self.bias, 0) @ self.output

    @classmethod
    def restore(cls, fields: Fields, n_inputs: int, n_classes: int) -> "HiddenLayer":
        limits = -LARGEST_WEIGHT, LARGEST_WEIGHT
        bias = fields.array("bias", np.float32, (None,), *limits)
        if len(bias) > 16 * _UNITS:
            raise ValueError("its network is too wide")
        hidden = fields.array("hidden", np.float32, (n_inputs, len(bias)), *limits)
        return cls(hidden, bias, fields.array("output", np.float32, (len(bias), n_classes), *limits))
