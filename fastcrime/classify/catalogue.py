"""The kinds of model, by the names that `models` and the model file use."""

from collections.abc import Iterable

from fastcrime.classify import tabular
from fastcrime.classify.bayes import Bayes
from fastcrime.classify.boosted import Boosted
from fastcrime.classify.knn import Neighbours
from fastcrime.classify.learner import Learner
from fastcrime.errors import require
from fastcrime.io.arguments import models_named

LEARNERS: dict[str, type[Learner]] = {
    "boosted": Boosted,
    "knn": Neighbours,
    "bayes": Bayes,
    "logistic": tabular.Logistic,
    "multinomial": tabular.Multinomial,
    "forest": tabular.Forest,
    "svm": tabular.SupportVectors,
    "ensemble": tabular.Ensemble,
    "mlp": tabular.Perceptron,
    "embedding": tabular.Embedding,
}
DEFAULT = "boosted", "knn", "bayes"


def chosen_models(names: Iterable[str] | str) -> list[str]:
    """The models that these names ask for, once it is sure that they can run."""
    chosen = models_named(names, LEARNERS)
    if {"mlp", "embedding"}.intersection(chosen):
        require("torch", extra="neural")
    return chosen
