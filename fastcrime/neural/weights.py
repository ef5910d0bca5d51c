"""A feed-forward network as plain arrays, so that a fitted one is saved and applied without PyTorch."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

Array = NDArray[np.float32]

_ROWS_AT_ONCE = 8192  # A convention, to bound memory.


@dataclass(frozen=True, eq=False)
class Weights:
    """Optional embeddings, then layers with ReLU between them. Shapes that do not fit raise ValueError.

    Attributes
    ----------
    matrices, biases : tuple of ndarray
        For each layer, of shape (inputs, outputs) and (outputs,).
    embeddings : tuple of ndarray
        For each column of codes, of shape (levels, width). Empty if the network takes numbers.

    Examples
    --------
    >>> weights = Weights((np.array([[0.0, np.log(3)]]),), (np.zeros(2),))
    >>> weights.probabilities(np.array([[1.0]])).round(2).tolist()
    [[0.25, 0.75]]
    """

    matrices: tuple[Array, ...]
    biases: tuple[Array, ...]
    embeddings: tuple[Array, ...] = ()

    def __post_init__(self) -> None:
        if not self.matrices:
            raise ValueError("the network has no layer")
        width = sum(table.shape[1] for table in self.embeddings) or len(self.matrices[0])
        for matrix, bias in zip(self.matrices, self.biases, strict=True):
            if matrix.shape != (width, len(bias)):
                raise ValueError("the layers of the network do not fit each other")
            width = len(bias)

    @classmethod
    def initial(cls, sizes: list[int], tables: list[tuple[int, int]], rng: np.random.Generator) -> "Weights":
        """He initialisation for layers of these `sizes`, the input first, and small random embeddings."""
        shapes = list(pairwise(sizes))
        return cls(
            tuple(rng.normal(0, np.sqrt(2 / shape[0]), shape).astype(np.float32) for shape in shapes),
            tuple(np.zeros(size, np.float32) for size in sizes[1:]),
            tuple(rng.uniform(-0.05, 0.05, shape).astype(np.float32) for shape in tables),
        )

    def probabilities(self, X: Any) -> NDArray[np.float64]:
        """Apply the network to numbers, dense or sparse, or to codes. An unknown code adds nothing."""
        starts = range(0, X.shape[0], _ROWS_AT_ONCE)
        parts = [self._logits(X[start : start + _ROWS_AT_ONCE]) for start in starts]
        return softmax(np.vstack([np.empty((0, len(self.biases[-1]))), *parts]), axis=1)

    def _logits(self, X: Any) -> NDArray[np.float64]:
        if self.embeddings:
            X = np.hstack(
                [
                    table.take(codes, axis=0, mode="clip") * ((codes >= 0) & (codes < len(table)))[:, None]
                    for table, codes in zip(self.embeddings, X.T, strict=True)
                ]
            )
        # In single precision a row's result would depend on which rows it came with.
        X = X.astype(np.float64)
        for matrix, bias in zip(self.matrices[:-1], self.biases, strict=False):
            X = X @ matrix
            X += bias
            np.maximum(X, 0, out=X)
        return X @ self.matrices[-1] + self.biases[-1]
