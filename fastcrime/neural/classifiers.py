"""The multilayer perceptron and the entity-embedding network, as scikit-learn classifiers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcrime.errors import InputError, require
from fastcrime.neural.weights import Weights

MAX_LEVELS, MAX_WIDTH = 1_000_000, 50  # Of an embedding's table; conventions.


@dataclass(eq=False, repr=False)
class FeedForward(ClassifierMixin, BaseEstimator):
    """What the two networks share. They differ in what they take, and in their first layer."""

    hidden: Sequence[int] = (256, 128, 128, 128)
    _: KW_ONLY
    dropout: float = 0.6
    learning_rate: float = 1e-4
    batch_size: int = 256
    max_epochs: int = 100
    patience: int = 5
    validation_fraction: float = 0.1
    device: str = "cpu"
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Train. Give later rows as `X_val` and `y_val` to stop early on them, not on a random part of `X`."""
        require("torch", extra="neural")
        from fastcrime.neural.training import Rows, train

        self._check_settings()
        if y is None:
            raise InputError("A network requires y to be passed, but the target y is None.", parameter="y")
        X, y = self._inputs(X, reset=True), column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, label = np.unique(y, return_inverse=True)
        weight = _weights(sample_weight, len(y))
        check_consistent_length(X, y, weight)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        tables = self._tables(X)
        inputs = sum(width for _, width in tables) or X.shape[1]
        start = Weights.initial([inputs, *self.hidden, len(self.classes_)], tables, rng)

        rows, validation = Rows(X, label, weight), None
        if X_val is not None:
            X_val, y_val = self._inputs(X_val, reset=False), column_or_1d(y_val)
            check_consistent_length(X_val, y_val)
            if not (seen := np.isin(y_val, self.classes_)).any():
                raise InputError("`y_val` holds none of the classes of y.")
            if tables:
                X_val = np.where(X_val < np.array(tables)[:, 0], X_val, -1)
            validation = Rows(
                X_val[seen], self.classes_.searchsorted(y_val[seen]), _weights(None, seen.sum())
            )
        elif held_out := int(self.validation_fraction * np.count_nonzero(weight)):
            parts = np.split(rng.permutation(np.flatnonzero(weight)), [held_out])
            validation, rows = (Rows(X[part], label[part], weight[part]) for part in parts)

        self.weights_, self.best_epoch_, self.history_ = train(start, rows, validation, self, rng)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give each row a probability for each of `classes_`."""
        check_is_fitted(self)
        return self.weights_.probabilities(self._inputs(X, reset=False))

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row its likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _inputs(self, X: Any, *, reset: bool) -> Any:
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float32)

    def _tables(self, X: Any) -> list[tuple[int, int]]:
        return []

    def _check_settings(self) -> None:
        counts = {name: [getattr(self, name)] for name in ("batch_size", "max_epochs", "patience")}
        for name, values in (counts | {"hidden": list(self.hidden)}).items():
            if not all(isinstance(value, Integral) and int(value) >= 1 for value in values):
                raise InputError(f"`{name}` takes whole numbers of at least 1, not {getattr(self, name)!r}.")
        for name in ("dropout", "validation_fraction"):
            if not 0 <= getattr(self, name) < 1:
                raise InputError(f"`{name}` must be at least 0 and below 1, not {getattr(self, name)!r}.")
        if not 0 < self.learning_rate < np.inf:
            raise InputError(f"`learning_rate` must be a positive number, not {self.learning_rate!r}.")


class MLP(FeedForward):
    """A multilayer perceptron over numbers, dense or sparse. The defaults are the Louisville study's.

    Parameters
    ----------
    hidden : sequence of int
        The units of each layer. They have ReLU and He initialisation.
    dropout : float
        The share of each layer's units that a training step leaves out.
    learning_rate : float
        Adam's.
    batch_size, max_epochs : int
    patience : int
        Stop after so many epochs without a lower validation loss, and keep the best epoch's weights.
        Epochs in which the training loss is no better than that of guessing by the classes' shares do not count.
    validation_fraction : float
        The share of the rows to stop on, unless `fit` is given `X_val`. With 0, every epoch is run.
    device : str
        Where PyTorch trains, such as "cuda". Prediction is by NumPy.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray
    weights_ : Weights
    best_epoch_ : int
    history_ : pandas.DataFrame
        Loss and accuracy by epoch, on the training rows (with dropout) and on the validation rows.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 20, ["same", "other", "other", "same"] * 20
    >>> MLP([16], dropout=0, learning_rate=0.05, max_epochs=40).fit(X, y).predict([[1, 0], [1, 1]]).tolist()
    ['other', 'same']
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@dataclass(eq=False, repr=False)
class EntityEmbedding(FeedForward):
    """A network that learns a vector for each value of each column of codes, as `CategoryCodes` gives them.

    A column's vectors are half as wide as its one-hot code, and at most 50. The code -1, or one above
    those seen in `fit`, gives zeros. The parameters and attributes are those of `MLP`.

    Examples
    --------
    >>> X, y = [[0], [1], [2]] * 20, ["theft", "arson", "theft"] * 20
    >>> network = EntityEmbedding([16], dropout=0, learning_rate=0.05, max_epochs=20).fit(X, y)
    >>> network.predict([[1], [2]]).tolist(), network.weights_.embeddings[0].shape
    (['arson', 'theft'], (3, 2))
    """

    hidden: Sequence[int] = (256, 256, 128)

    def _inputs(self, X: Any, *, reset: bool) -> NDArray[np.int64]:
        X = validate_data(self, X, reset=reset)
        if X.min() < -1 or X.max() >= MAX_LEVELS or (X.dtype.kind == "f" and (X % 1).any()):
            raise InputError(
                f"`X` must hold whole codes from -1 to below {MAX_LEVELS:,}. Put CategoryCodes before the network."
            )
        return X.astype(np.int64)

    def _tables(self, X: Any) -> list[tuple[int, int]]:
        return [
            (levels, min((levels + 1) // 2, MAX_WIDTH)) for levels in (X.max(axis=0) + 1).clip(1).tolist()
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


def _weights(sample_weight: Any, n_rows: int) -> NDArray[np.float32]:
    weight = np.ones(n_rows) if sample_weight is None else column_or_1d(sample_weight, dtype=np.float64)
    if not (np.isfinite(weight).all() and weight.min() >= 0 and weight.any()):
        raise InputError("`sample_weight` must be finite, not negative, and not all zero.")
    return (weight / weight.mean()).astype(np.float32)
