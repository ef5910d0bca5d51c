"""One hidden layer that corrects the pool's scores.

It finds the smooth interactions (this hour, on this kind of street, in such a neighbourhood) in a tenth of
the time that trees need, and errs elsewhere than they do. It is too small to be worth PyTorch.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from fastcrime._engine.blas import serial_blas
from fastcrime.classify.archive import LARGEST_WEIGHT, Fields
from fastcrime.classify.trees import TrainingSet

Floats = NDArray[np.float32]

_UNITS, _EPOCHS, _BATCH, _RATE = 64, 6, 512, 4e-3  # Chosen with the settings in boosted.py.
_SHRINKAGE = 0.8  # Later incidents differ a little from those learned from, and the trees take up the rest.


@dataclass(frozen=True)
class HiddenLayer:
    """Gives ``max(rows @ hidden + bias, 0) @ output``."""

    hidden: Floats
    bias: Floats
    output: Floats

    @classmethod
    @serial_blas()  # It may run in another process.
    def fit(cls, data: TrainingSet, weight_decay: float, seed: int) -> "HiddenLayer":
        """Minimise the log loss of the `data`'s scores plus the output, by AdamW with a rate that falls to 0.

        The output starts at 0, so a small file, which gives few steps, leaves the scores nearly as they are.
        """
        random, (n_rows, n_inputs) = np.random.default_rng(seed), data.rows.shape
        centre = (data.rows.sum(axis=0, dtype=np.float64) / max(n_rows, 1)).astype(np.float32)
        network = cls(
            (random.standard_normal((n_inputs, _UNITS)) / n_inputs**0.5).astype(np.float32),
            np.zeros(_UNITS, np.float32),
            np.zeros((_UNITS, data.scores.shape[1]), np.float32),
        )
        layers = network.hidden, network.bias, network.output
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
        order = np.concatenate([random.permutation(n_rows) for _ in range(_EPOCHS)])
        steps = len(order) // _BATCH
        for step, batch in enumerate(order[: steps * _BATCH].reshape(steps, _BATCH), 1):
            inputs = data.rows.take(batch, axis=0)
            inputs -= centre
            gradients = network._gradients(inputs, data, batch)
            for layer, gradient, (mean, square) in zip(layers, gradients, moments, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient + 1e-16 - square)
                direction = mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step))
                layer -= _RATE * (1 - step / steps) * (direction + weight_decay * layer)
        return cls(network.hidden, network.bias - centre @ network.hidden, _SHRINKAGE * network.output)

    def scores(self, rows: Floats) -> Floats:
        return np.maximum(rows @ self.hidden + self.bias, 0) @ self.output

    def loss(self, data: TrainingSet) -> float:
        logs = log_softmax(data.scores + self.scores(data.rows), axis=1)
        return float(-logs[np.arange(len(logs)), data.label] @ data.weight)

    @classmethod
    def restore(cls, fields: Fields, n_inputs: int, n_classes: int) -> "HiddenLayer":
        limits = -LARGEST_WEIGHT, LARGEST_WEIGHT
        bias = fields.array("bias", np.float32, (None,), *limits)
        if len(bias) > 16 * _UNITS:
            raise ValueError("its network is too wide")
        hidden = fields.array("hidden", np.float32, (n_inputs, len(bias)), *limits)
        return cls(hidden, bias, fields.array("output", np.float32, (len(bias), n_classes), *limits))

    def _gradients(self, inputs: Floats, data: TrainingSet, batch: NDArray[np.intp]) -> tuple[Floats, ...]:
        active = np.maximum(inputs @ self.hidden + self.bias, 0)
        error = softmax(data.scores[batch] + active @ self.output, axis=1)
        error[np.arange(len(batch)), data.label[batch]] -= 1
        error = (error * data.weight[batch, np.newaxis] / len(batch)).astype(np.float32)
        inner = (error @ self.output.T) * (active > 0)
        return inputs.T @ inner, inner.sum(axis=0), active.T @ error
