"""The base of the transformers that learn nothing."""

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags


class Stateless(TransformerMixin, BaseEstimator):
    """A transformer whose parameters say everything, so that it works with or without `fit`."""

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Do nothing."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
