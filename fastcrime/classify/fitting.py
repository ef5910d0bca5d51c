"""The three fits of `classify`.

The earliest rows fit the models for the choice of settings, calibration and the best model, all made on the
validation rows. All training rows then fit them for the test, which decides nothing. Last, every row fits
the model that is kept.
"""

from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Indices
from fastcrime._engine.threads import side_by_side
from fastcrime.classify import scores as measures
from fastcrime.classify.boosted import Boosted
from fastcrime.classify.calibration import PowerCalibration, log_loss
from fastcrime.classify.catalogue import LEARNERS
from fastcrime.classify.encoding import Encoding, Examples
from fastcrime.classify.importance import importance
from fastcrime.classify.inputs import InputColumns
from fastcrime.classify.labels import Classes
from fastcrime.classify.learner import Settings
from fastcrime.classify.model import TypeModel
from fastcrime.classify.result import Choice
from fastcrime.classify.split import RowSplit, evenly_spaced
from fastcrime.errors import InputError
from fastcrime.io import Incidents
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.progress import stage, track

_VALIDATION_ROWS = 60_000  # A convention that bounds the time.


@dataclass(frozen=True)
class Fitter:
    """Fits the models. Each fit learns its categories and hotspots from its own rows alone."""

    incidents: Incidents
    split: RowSplit
    inputs: InputColumns
    classes: Classes
    seed: int

    def run(self, names: list[str], keep_incidents: bool) -> dict[str, Any]:
        """Tune, test and refit, and give the fields of `Classification` that come of that."""
        (past, validation), (encoding, training) = side_by_side(
            self._tuning_rows, lambda: self._learn(self.split.training)
        )
        test = cache(lambda: self._examples(encoding, self.split.test))
        everything = cache(lambda: self._learn(self.split.usable))
        choices: dict[str, Choice] = {}
        tested: dict[str, tuple[TypeModel, NDArray[np.float64]]] = {}

        def fit_and_predict(name: str) -> None:
            model = self._fit(name, choices[name], encoding, training)
            tested[name] = model, model.predict_encoded(test().frame)

        def the_others() -> None:
            for name in track([name for name in names if name != "boosted"], "Testing"):
                choices[name] = _choice(*LEARNERS[name].tune(past, validation, self.seed), past, validation)
                fit_and_predict(name)
            test(), everything()

        # Boosted's network trains on one core, so other work runs beside each of its three fits.
        if "boosted" in names:
            with stage("Choosing the settings"):
                found = Boosted.tune(past, validation, self.seed, meanwhile=the_others)
            choices["boosted"] = _choice(*found, past, validation)
        else:
            the_others()
        ranked = sorted(names, key=lambda name: choices[name].log_loss)
        best, kept = ranked[0], _to_keep(ranked, keep_incidents)

        def score() -> dict[str, Any]:
            if "boosted" in names:
                fit_and_predict("boosted")
            return self._scores({name: tested[name][1] for name in names}, tested[best][0], test())

        with stage("Testing, and refitting on everything"):
            scores, model = side_by_side(
                score,
                lambda: kept and self._refit(kept, choices[kept], *everything()),
                n_jobs=None if kept == "boosted" else 1,
            )
        return scores | {"choices": {name: choices[name] for name in names}, "best": best, "model": model}

    def _tuning_rows(self) -> tuple[Examples, Examples]:
        encoding, past = self._learn(self.split.tuning)
        if past.label.min() == past.label.max():
            raise InputError(
                "The earliest training rows, which the settings are tuned on, are all of one type. Give files "
                "that hold the same types throughout, or start later with `since`.",
                "one_type",
            )
        rows = self.split.validation
        return past, self._examples(encoding, rows[evenly_spaced(len(rows), _VALIDATION_ROWS)])

    def _scores(
        self, predicted: dict[str, NDArray[np.float64]], model: TypeModel, test: Examples
    ) -> dict[str, Any]:
        """Score every model's predictions, and those of the best `model` in detail."""
        split, best = self.split, model.name
        truth = measures.Truth.of(split.selection.incidents, split.test, test.label)
        index = pd.Index(self.classes.names, name="class")
        scores, without_other = side_by_side(
            lambda: measures.compare(predicted, model.prior, truth),
            lambda: measures.compare_without_other(predicted, model.prior, truth),
        )
        return {
            "scores": scores,
            "scores_without_other": without_other,
            "probabilities": pd.DataFrame(predicted[best], split.selection.index[split.test], index),
            "confusion": pd.DataFrame(measures.confusion(predicted[best], truth), index, index),
            "by_class": measures.by_class(predicted[best], truth).set_index(index),
            "reliability": measures.reliability(predicted[best], truth),
            "importance": importance(model, test, truth),
            "interval_units": truth.units,
        }

    def _refit(self, name: str, choice: Choice, encoding: Encoding, examples: Examples) -> TypeModel:
        """Fit a model to keep, which lists only the values that it uses."""
        model = self._fit(name, choice, encoding, examples)
        return replace(model, encoding=encoding.cut_to(model.learner.codes_used(encoding.sizes)))

    def _fit(self, name: str, choice: Choice, encoding: Encoding, examples: Examples) -> TypeModel:
        learner = LEARNERS[name].fit(examples, choice.settings, self.seed)
        first, last = _period(examples)
        return TypeModel(
            name, self.classes.names, examples.prior, first, last, encoding, learner, choice.calibration
        )

    def _learn(self, rows: Indices) -> tuple[Encoding, Examples]:
        """The encoding that these rows give, and the rows in it."""
        events = rows[self.split.selection.events.is_event[rows]]
        encoding = Encoding.fit(self.incidents.subset(events), self.inputs)
        return encoding, self._examples(encoding, rows).without_rare_codes()

    def _examples(self, encoding: Encoding, rows: Indices) -> Examples:
        part, is_event = self.incidents.subset(rows), self.split.selection.events.is_event[rows]
        kinds, n_classes = self.classes.kinds(part.table["type"]), len(self.classes.names)
        return Examples(encoding.transform(part), kinds, part.weights, is_event, n_classes, encoding.sizes)


def _choice(
    settings: Settings, probabilities: NDArray[np.float64], past: Examples, validation: Examples
) -> Choice:
    """Calibrate a tuned model's probabilities for the validation rows, and score them."""
    calibration = PowerCalibration.fit(probabilities, past.prior, validation)
    return Choice(settings, calibration, log_loss(calibration.apply(probabilities, past.prior), validation))


def _to_keep(ranked: list[str], keep_incidents: bool) -> str | None:
    """The best model that may be saved. Failing that, one that can at least predict in this process."""
    savable = [name for name in ranked if LEARNERS[name].savable]
    allowed = [name for name in savable if keep_incidents or not LEARNERS[name].holds_incidents]
    return next(iter(allowed or savable), None)


def _period(examples: Examples) -> tuple[date, date]:
    """The first and the last day or, for one with under five events, that end of its week."""
    days, events = examples.frame["time"].iloc[[0, -1]], examples.frame["time"][examples.is_event]
    weeks = days.iloc[0].to_period("W").start_time, days.iloc[1].to_period("W").end_time
    first, last = (
        day if (events == day).sum() >= LEAST_EVENTS else end for day, end in zip(days, weeks, strict=True)
    )
    return first.date(), last.date()
