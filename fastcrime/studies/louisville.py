"""The Louisville study: categorical features, two linear models and two neural networks."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import roc_curve
from sklearn.multiclass import OneVsRestClassifier

from fastcrime._engine.arrays import Floats
from fastcrime.classify import scores as measures
from fastcrime.classify.classical import logistic_regression
from fastcrime.classify.scores import Truth
from fastcrime.errors import InputError, Note, require
from fastcrime.features import CategoryCodes
from fastcrime.features.coding import SCHEMES, ContrastCoding
from fastcrime.features.place_type import WITHIN_M, PlaceType
from fastcrime.features.rules import Rules, read_rules
from fastcrime.features.sampling import balanced_rows, with_shares
from fastcrime.io.arguments import DateLike
from fastcrime.io.context.credit import credit_notes
from fastcrime.io.context.weather import Weather
from fastcrime.naive_bayes import MultinomialNB
from fastcrime.neural import MLP, EntityEmbedding, search_settings
from fastcrime.progress import stage, track
from fastcrime.report.study_louisville import (
    BALANCED,
    BAYES,
    DERIVED,
    EMBEDDING,
    LOGISTIC,
    NATURAL,
    NO_DROPOUT,
    PERCEPTRON,
    SELECTED,
    TRAINING,
    VALIDATION,
)
from fastcrime.selection import Data, Selection
from fastcrime.studies import sampling
from fastcrime.studies.louisville_inputs import BalancedSamples, FeatureSets
from fastcrime.studies.result import StudyResult

ROWS, TRIALS = 150_000, 6  # Conventions that bound the time.

# A convention: by default a network may see about this many rows, within these limits on its epochs.
_ROWS_SEEN, _EPOCHS = 1_500_000, (12, 100)
_ROC_POINTS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False, repr=False)
class LouisvilleStudy(StudyResult):
    """What `louisville_study` found. The test rows are later than all the others.

    Attributes
    ----------
    scores : pandas.DataFrame
        By `test` (natural or balanced), `features` and `model`, as `fastcrime.classify.Classification.scores`.
        For the natural test, probabilities are weighted by the training period's shares of the types;
        `accuracy_unweighted` is without that.
    features : dict of str to list of str
        The columns of each set of features.
    main : str
        The fullest set without leakage. Everything below is of this set.
    best : str
        The model with the least validation loss.
    leads : pandas.DataFrame
        The embedding network's gain over each other model, by `test`, `model` and `measure`, with 95% intervals.
    codings : pandas.DataFrame
        The MLP's scores on the balanced test with each coding.
    dropout : pandas.DataFrame
        The same by its rate of dropout: its own (the study's, if the search chose none), and 0.
    by_class, confusion, roc : pandas.DataFrame
        On the balanced test: the first for each model, the others for the best.
    probabilities : pandas.DataFrame
        The best model's for the natural test, under the index of the incidents' table.
    curves, search : pandas.DataFrame
        Each network's loss and accuracy by epoch, the MLP's without dropout too, and the settings tried.
    association, derived_association : pandas.DataFrame
        Cramér's V on the training part: of the type and the inputs, and of the type and the derived features.
    columns : pandas.DataFrame
        Why each of the file's columns was offered or not.
    classes, periods : pandas.DataFrame
    interval_units : str
    cautions, notes : tuple of Note
    """

    command = "study louisville"

    selection: Selection
    scores: pd.DataFrame
    features: dict[str, list[str]]
    main: str
    best: str
    leads: pd.DataFrame
    codings: pd.DataFrame
    dropout: pd.DataFrame
    by_class: pd.DataFrame
    confusion: pd.DataFrame
    roc: pd.DataFrame
    probabilities: pd.DataFrame
    curves: pd.DataFrame
    search: pd.DataFrame
    association: pd.DataFrame
    derived_association: pd.DataFrame
    columns: pd.DataFrame
    classes: pd.DataFrame
    periods: pd.DataFrame
    interval_units: str
    cautions: tuple[Note, ...]
    notes: tuple[Note, ...]
    on_example_rules: bool = False

    def _warnings(self) -> tuple[Note, ...]:
        return self.cautions


def louisville_study(
    incidents: Data,
    *,
    weather: Weather | None = None,
    places: pd.DataFrame | None = None,
    within_m: float = WITHIN_M,
    rules: Rules | None = None,
    top: int = 5,
    test_from: DateLike | None = None,
    use: Iterable[str] = (),
    ignore: Iterable[str] = (),
    rows: int | None = ROWS,
    epochs: int | None = None,
    trials: int = TRIALS,
    device: str = "cpu",
    seed: int = 0,
) -> LouisvilleStudy:
    """Compare four models of the commonest types, with and without the features made from the type itself.

    It needs the ``neural`` extra.

    `test_from`, `use` and `ignore` are as for `fastcrime.classify.classify`.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
    weather, places : optional
        From `read_weather` and `read_places`. Rain and place type are then offered to the selection.
    within_m : float
        As for `fastcrime.features.PlaceType`.
    rules : Rules, optional
        Groups of types and derived features. By default the example rules.
    top : int
        How many of the commonest types, after regrouping, to keep.
    rows : int or None
        The most balanced training offences. Every other part has at most half as many.
    epochs : int, optional
        The most epochs of a network. By default from 12 for many rows to the study's 100 for few.
    trials : int
        The settings to try for each network. With 0, the study's own are taken.
    device : str
    seed : int

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> louisville_study(synthetic_city(1000), epochs=1, trials=0).features["selected"][:2]
    ['premise', 'hour']
    """
    selection, incidents = sampling.selected(incidents, "Louisville", rows, place=False)
    check_networks(device, trials)
    on_example_rules = rules is None
    rules = rules or read_rules(sampling.example_rules("louisville"))
    with stage("Making the features"):
        parts = BalancedSamples.draw(selection, rules, top, test_from, rows, seed)
        linker = None if places is None else PlaceType(places, within_m)
        features = FeatureSets.make(parts, rules, weather, linker, use, ignore)
    main = DERIVED if DERIVED in features.sets else SELECTED
    epochs = int(np.clip(_ROWS_SEEN // len(parts.rows[TRAINING]), *_EPOCHS)) if epochs is None else epochs
    patience = max(3, epochs // 10)
    training = {"max_epochs": epochs, "patience": patience, "device": device, "random_state": seed}
    fitter = _Fitter(parts, features, training)
    models, search = fitter.models(main, trials, seed)
    pairs = track(list(product(features.sets, models)), "Fitting")
    fits = {(name, model): fitter.fit(models[model], name) for name, model in pairs}
    coded, dropped = (
        fitter.codings(fits[main, PERCEPTRON], main),
        fitter.dropouts(fits[main, PERCEPTRON], main),
    )

    truth = {
        test: sampling.truth_of(incidents, parts.rows[test], parts.label) for test in (NATURAL, BALANCED)
    }
    ours = {model: fits[main, model] for model in models}
    best, index = min(ours, key=lambda model: ours[model].loss), pd.Index(parts.classes.types, name="class")
    balanced = ours[best].predicted[BALANCED]
    networks = {PERCEPTRON: ours[PERCEPTRON], NO_DROPOUT: dropped["0"], EMBEDDING: ours[EMBEDDING]}
    by_class = {
        m: measures.by_class(fit.predicted[BALANCED], truth[BALANCED]).set_index(index)
        for m, fit in ours.items()
    }
    return LouisvilleStudy(
        selection=parts.selection,
        on_example_rules=on_example_rules,
        scores=_scores(fits, truth, parts.shares),
        features=features.sets,
        main=main,
        best=best,
        leads=_leads(ours, truth),
        codings=_variants(coded, truth[BALANCED]).rename_axis("coding"),
        dropout=_variants(dropped, truth[BALANCED]).rename_axis("dropout"),
        by_class=pd.concat(by_class, names=["model"]),
        confusion=pd.DataFrame(measures.confusion(balanced, truth[BALANCED]), index, index),
        roc=_roc(balanced, truth[BALANCED], index),
        probabilities=pd.DataFrame(
            ours[best].predicted[NATURAL], selection.index[parts.rows[NATURAL]], index
        ),
        curves=pd.concat({m: fit.estimator.history_ for m, fit in networks.items()}, names=["model"]),
        search=search,
        association=features.association.rename_axis("column"),
        derived_association=features.derived_association.rename_axis("column"),
        columns=features.screening.verdicts[["used", "reason"]],
        classes=sampling.members(incidents, parts.incidents, parts.earliest, list(index)),
        periods=sampling.periods(incidents, parts.rows),
        interval_units=truth[NATURAL].units,
        cautions=features.screening.cautions,
        notes=(*parts.notes, *features.notes, *credit_notes(places)),
    )


def check_networks(device: str, trials: int) -> None:
    """Fail before any long work if the networks cannot be trained."""
    require("torch", extra="neural")
    from fastcrime.neural.training import usable_device

    usable_device(device)
    if trials < 0:
        raise InputError(f"`trials` must be 0 or more, not {trials}.")
    if trials:
        require("optuna", extra="neural")


@dataclass(frozen=True)
class _Fit:
    """A fitted model, its validation loss, and its probabilities for each test."""

    estimator: Any
    loss: float
    predicted: dict[str, Floats]
    unweighted: Floats


@dataclass(frozen=True)
class _Fitter:
    """Fits any model on the same rows. Levels are learned from the training part."""

    parts: BalancedSamples
    features: FeatureSets
    training: dict[str, Any]

    def models(self, features: str, trials: int, seed: int) -> tuple[dict[str, Any], pd.DataFrame]:
        """The four models, with the networks' settings searched on a quarter of the rows and half the epochs."""
        networks = {PERCEPTRON: MLP(**self.training), EMBEDDING: EntityEmbedding(**self.training)}
        searches = {}
        for name, network in networks.items() if trials else ():
            coded, sample = self._coded(network, features, SCHEMES[0]), []
            for part in (TRAINING, VALIDATION):
                label = self.parts.label[self.parts.rows[part]]
                rows = balanced_rows(label, most=max(len(label) // 4, 5000), random_state=seed)
                sample += [coded(part)[rows], label[rows]]
            brief = clone(network).set_params(max_epochs=(network.max_epochs + 1) // 2)
            search = search_settings(brief, *sample, trials=trials, seed=seed)
            network.set_params(**search.best)
            searches[name] = search.trials
        linear = {BAYES: MultinomialNB(), LOGISTIC: OneVsRestClassifier(logistic_regression())}
        return linear | networks, pd.concat(searches, names=["model"]) if searches else pd.DataFrame()

    def fit(self, model: Any, features: str, scheme: str = SCHEMES[0]) -> _Fit:
        coded = self._coded(model, features, scheme)
        y, y_val = (self.parts.label[self.parts.rows[part]] for part in (TRAINING, VALIDATION))
        X_val = coded(VALIDATION)
        stopping = {"X_val": X_val, "y_val": y_val} if isinstance(model, MLP | EntityEmbedding) else {}
        fitted = clone(model).fit(coded(TRAINING), y, **stopping)
        validation, natural, balanced = (
            fitted.predict_proba(X).astype(np.float64).clip(1e-15)
            for X in (X_val, coded(NATURAL), coded(BALANCED))
        )
        loss = -np.log(validation[np.arange(len(y_val)), y_val]).mean()
        predicted = {NATURAL: with_shares(natural, self.parts.shares), BALANCED: balanced}
        return _Fit(fitted, loss, predicted, natural)

    def codings(self, one_hot: _Fit, features: str) -> dict[str, _Fit]:
        """The same MLP with each coding."""
        others = {name: self.fit(one_hot.estimator, features, name) for name in track(SCHEMES[1:], "Codings")}
        return {SCHEMES[0]: one_hot} | others

    def dropouts(self, usual: _Fit, features: str) -> dict[str, _Fit]:
        """The same MLP with dropout and without. The second runs every epoch, so that overfitting shows."""
        network = usual.estimator
        with stage("With and without dropout"):
            if not network.dropout:
                usual = self.fit(clone(network).set_params(dropout=MLP().dropout), features)
            without = self.fit(clone(network).set_params(dropout=0.0, patience=network.max_epochs), features)
        return {f"{usual.estimator.dropout:g}": usual, "0": without}

    def _coded(self, model: Any, features: str, scheme: str) -> Any:
        """A function from the name of a part to its rows as this model takes them."""
        frames = {part: frame[self.features.sets[features]] for part, frame in self.features.frames.items()}
        if isinstance(model, EntityEmbedding):
            codes = CategoryCodes().fit(frames[TRAINING])
            most = ContrastCoding().max_levels
            return lambda part: codes.transform(frames[part]).where(lambda c: c < most, -1).to_numpy()
        coding = ContrastCoding(scheme, sparse_output=scheme != "backward-difference").fit(frames[TRAINING])
        return lambda part: coding.transform(frames[part])


def _scores(fits: dict[tuple[str, str], _Fit], truth: dict[str, Truth], shares: Floats) -> pd.DataFrame:
    tables = {}
    for test, prior in ((NATURAL, shares), (BALANCED, np.full(len(shares), 1 / len(shares)))):
        for features in dict.fromkeys(features for features, _ in fits):
            models = {model: fit for (name, model), fit in fits.items() if name == features}
            predicted = {model: fit.predicted[test] for model, fit in models.items()}
            table = measures.compare(predicted, prior, truth[test])
            if test == NATURAL:
                right = {model: truth[test].right(fit.unweighted).mean() for model, fit in models.items()}
                table["accuracy_unweighted"] = pd.Series(right)
            tables[test, features] = table
    return pd.concat(tables, names=["test", "features"])


def _variants(fits: dict[str, _Fit], truth: Truth) -> pd.DataFrame:
    """Scores on the balanced test, without the baseline's row."""
    predicted = {name: fit.predicted[BALANCED] for name, fit in fits.items()}
    n_classes = next(iter(predicted.values())).shape[1]
    scores = measures.compare(predicted, np.full(n_classes, 1 / n_classes), truth)
    return scores.loc[list(fits), ["accuracy", "macro_f1", "log_loss", "auc"]]


def _leads(fits: dict[str, _Fit], truth: dict[str, Truth]) -> pd.DataFrame:
    leads: dict[tuple[str, str, str], tuple[float, float, float]] = {}
    for test, known in truth.items():
        found = {model: fit.predicted[test] for model, fit in fits.items()}
        scores = {m: {"accuracy": known.right(p), "log_loss": -known.log_loss(p)} for m, p in found.items()}
        ours = scores.pop(EMBEDDING)
        leads |= {
            (test, m, k): known.interval(ours[k] - theirs[k]) for m, theirs in scores.items() for k in ours
        }
    index = pd.MultiIndex.from_tuples(leads, names=["test", "model", "measure"])
    return pd.DataFrame(leads.values(), index, ["gain", "low", "high"])


def _roc(probabilities: Floats, truth: Truth, names: pd.Index) -> pd.DataFrame:
    """Each class's true positive rate at even steps of the false positive rate."""
    curves = {
        name: np.interp(_ROC_POINTS, *roc_curve(rows, probabilities[:, number])[:2])
        for number, name in enumerate(names)
        if (rows := truth.label == number).any() and not rows.all()
    }
    return pd.DataFrame(curves, pd.Index(_ROC_POINTS, name="false_positive_rate"))
