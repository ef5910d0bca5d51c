"""Which class of ours stands in for which of scikit-learn's."""

from dataclasses import dataclass
from types import ModuleType

import sklearn.cluster
import sklearn.naive_bayes
import sklearn.neighbors

from fastcrime import cluster, naive_bayes, neighbors


@dataclass(frozen=True)
class Namesake:
    module: ModuleType
    ours: type
    theirs: type

    @property
    def name(self) -> str:
        return self.ours.__name__


NAMESAKES = tuple(
    Namesake(module, ours, getattr(module, ours.__name__))
    for module, ours in (
        (sklearn.neighbors, neighbors.KNeighborsClassifier),
        (sklearn.neighbors, neighbors.NearestNeighbors),
        (sklearn.naive_bayes, naive_bayes.CategoricalNB),
        (sklearn.naive_bayes, naive_bayes.MultinomialNB),
        (sklearn.cluster, cluster.HDBSCAN),
    )
)
