"""The kinds of model, by the names that --models and the model file use."""

from collections.abc import Iterable

from fastcrime.classify import tabular
from fastcrime.classify.bayes import Bayes
from fastcrime.classify.boosted import Boosted
from fastcrime.classify.knn import Neighbours
from fastcrime.classify.learner import Learner
from fastcrime.errors import InputError, require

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
    """Check a list of names, in which one item may hold several with commas between them."""
    text = names if isinstance(names, str) else ",".join(names)
    chosen = list(dict.fromkeys(text.replace(",", " ").lower().split()))
    if unknown := [name for name in chosen or [text] if name not in LEARNERS]:
        raise InputError(f"--models has no model {unknown[0]!r}. Choose from {', '.join(LEARNERS)}.")
    if {"mlp", "embedding"}.intersection(chosen):
        require("torch", extra="neural")
    return chosen
