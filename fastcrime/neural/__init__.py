"""Neural networks. Fitting one needs the ``neural`` extra; importing this, or predicting, does not."""

from fastcrime.neural.classifiers import MLP, EntityEmbedding
from fastcrime.neural.search import Search, search_settings
from fastcrime.neural.weights import Weights

__all__ = ["MLP", "EntityEmbedding", "Search", "Weights", "search_settings"]
