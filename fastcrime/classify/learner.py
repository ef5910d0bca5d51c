"""What every kind of model does."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcrime.classify.archive import Fields
from fastcrime.classify.encoding import Encoding, Examples

Settings = Mapping[str, Any]


class Learner(Protocol):
    """A fitted model of encoded incidents. It pickles, and its rows' predictions do not affect each other."""

    savable: ClassVar[bool]
    holds_incidents: ClassVar[bool]

    def codes_used(self, sizes: dict[str, int]) -> dict[str, int]:
        """Of the encoding's `sizes`, the columns that it reads, and how many codes of each."""

    @classmethod
    def tune(cls, past: Examples, validation: Examples, seed: int) -> tuple[Settings, NDArray[np.float64]]:
        """Choose settings by fitting on `past`, and give their probabilities for `validation`."""

    @classmethod
    def fit(cls, examples: Examples, settings: Settings, seed: int) -> Self: ...

    def predict(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        """Give each row a probability for each class, whatever is unknown about it."""

    def state(self) -> dict[str, Any]:
        """JSON values and arrays from which `restore` makes an equal model."""

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding, n_classes: int) -> Self:
        """Rebuild a model, or raise ValueError. What it returns can predict any encoded frame."""


def with_all_classes(probabilities: NDArray[Any], seen: ArrayLike, n_classes: int) -> NDArray[np.float64]:
    """Add columns of 0 for the classes that a model has not `seen`."""
    wide = np.zeros((len(probabilities), n_classes))
    wide[:, np.asarray(seen)] = probabilities
    return wide


def with_prior_vote(shares: NDArray[Any], seen: ArrayLike, prior: NDArray[Any], votes: float) -> NDArray[Any]:
    """Add one more vote, spread by the `prior`, which settles ties and keeps every class possible."""
    return (votes * with_all_classes(shares, seen, len(prior)) + prior) / (votes + 1)
