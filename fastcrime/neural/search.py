"""A search over a network's settings, by Optuna."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone

from fastcrime.errors import InputError, require
from fastcrime.neural.classifiers import FeedForward
from fastcrime.progress import track

# Conventional settings that learn within a few epochs. They are tried second, so that a short search has them.
_FAST_SETTINGS = {"learning_rate": 2e-3, "depth": 2, "width": 128, "batch_size": 512, "dropout": 0.2}
_SETTINGS = "hidden", "learning_rate", "batch_size", "dropout"


@dataclass(frozen=True, eq=False)
class Search:
    """The `best` settings, for ``set_params``, and the `trials` with their epochs and validation loss."""

    best: dict[str, Any]
    trials: pd.DataFrame


def search_settings(
    network: FeedForward, X: Any, y: Any, X_val: Any, y_val: Any, *, trials: int = 20, seed: int = 0
) -> Search:
    """Find the learning rate, depth, width, batch size and dropout with the least validation loss.

    Parameters
    ----------
    network : MLP or EntityEmbedding
        It is not changed. Its own settings are the first trial, and its `max_epochs` limits every trial.
    X, y, X_val, y_val : array-like
        The rows to train on, and those to compare on. Neither may hold test rows.
    trials : int
    seed : int

    Examples
    --------
    >>> from fastcrime.neural import MLP
    >>> X, y = [[0], [1]] * 20, ["theft", "arson"] * 20
    >>> sorted(search_settings(MLP(max_epochs=2), X, y, X, y, trials=3).best)
    ['batch_size', 'dropout', 'hidden', 'learning_rate']
    """
    if trials < 1:
        raise InputError(f"`trials` must be at least 1, not {trials!r}.")
    optuna = require("optuna", extra="neural")

    def tried(settings: dict[str, Any]) -> dict[str, Any]:
        fitted = clone(network).set_params(**settings).fit(X, y, X_val=X_val, y_val=y_val)
        return settings | {"epochs": fitted.best_epoch_, "loss": fitted.history_["validation_loss"].min()}

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=3, seed=seed))
        study.enqueue_trial(_FAST_SETTINGS)
        found = [tried({name: getattr(network, name) for name in _SETTINGS})]
        for _ in track(range(trials - 1), "Searching the settings"):
            trial = study.ask()
            found.append(tried(_suggested(trial)))
            study.tell(trial, found[-1]["loss"])
    finally:
        optuna.logging.set_verbosity(verbosity)
    best = min(found, key=lambda trial: trial["loss"])
    table = pd.DataFrame(found, pd.RangeIndex(1, trials + 1, name="trial"))
    return Search({name: best[name] for name in _SETTINGS}, table)


def _suggested(trial: Any) -> dict[str, Any]:
    return {
        "hidden": (trial.suggest_categorical("width", [64, 128, 256]),) * trial.suggest_int("depth", 1, 4),
        "learning_rate": trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True),
        "batch_size": trial.suggest_categorical("batch_size", [256, 512, 1024]),
        "dropout": round(trial.suggest_float("dropout", 0, 0.6, step=0.1), 1),
    }
