"""Compare crime-type models on later incidents, and refit the best on everything."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from fastcrime._engine.arrays import Indices
from fastcrime._engine.blas import serial_blas
from fastcrime.classify.catalogue import DEFAULT, LEARNERS, chosen_models
from fastcrime.classify.context import with_context
from fastcrime.classify.fitting import Fitter
from fastcrime.classify.inputs import screen
from fastcrime.classify.labels import MOST_TYPES, Classes
from fastcrime.classify.result import Classification
from fastcrime.classify.split import periods_of, split_by_time
from fastcrime.errors import InputError, Note
from fastcrime.io import Incidents
from fastcrime.io.arguments import DateLike
from fastcrime.io.context.weather import Weather
from fastcrime.messages.wording import listed
from fastcrime.progress import stage
from fastcrime.selection import Data, Filters, select_period


@serial_blas()
def classify(
    incidents: Data,
    *,
    top: int = 5,
    models: Iterable[str] | None = None,
    test_from: DateLike | None = None,
    use: Iterable[str] = (),
    ignore: Iterable[str] = (),
    places: pd.DataFrame | None = None,
    weather: Weather | None = None,
    keep_incidents: bool = False,
    seed: int = 0,
    **filters: Unpack[Filters],
) -> Classification:
    """Compare crime-type models on the latest incidents, and refit the best on all of them.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
    top : int
        How many of the commonest types to tell apart. The rest form the class "other".
    models : iterable of str, optional
        By default "boosted", "knn" (if there are coordinates) and "bayes". Also "logistic",
        "multinomial", "forest", "svm", "ensemble", and with the ``neural`` extra "mlp" and "embedding".
    test_from : date or str, optional
        The first day of the test. By default the latest fifth of the rows is held out.
    use, ignore : iterable of str
        Columns to add to the inputs, and columns or parts of the calendar to leave out.
    places : pandas.DataFrame, optional
        A catalogue from `fastcrime.io.read_places`, which adds the type of place. The model keeps it.
    weather : Weather, optional
        From `fastcrime.io.read_weather`, which adds whether it rained.
    keep_incidents : bool
        Allow "knn" to be saved, whose file holds every incident's coordinates, day and type. No other model
        holds a single incident, with or without this.
    seed : int
    **filters
        As for `fastcrime.select`.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> result = classify(synthetic_city(3000))
    >>> bool(result.scores.loc[result.best, "log_loss_gain_low"] > 0)
    True
    """
    names = chosen_models(DEFAULT if models is None else models)
    split = split_by_time(select_period(incidents, **filters), test_from, seed=seed)
    if "knn" in names and not split.located:
        if models is not None:
            raise InputError(
                "knn needs coordinates, and most rows have none. Choose other `models`.", "no_place"
            )
        names.remove("knn")
    is_event = split.selection.events.is_event
    with stage("Choosing the inputs"):
        incidents, added, on_context = with_context(split.selection.incidents, places, weather)
        training = incidents.subset(split.training)
        classes = Classes.commonest(training.table["type"], training.weights, top, is_event[split.training])
        screening = screen(training, classes, place=split.located, use=[*use, *added], ignore=ignore)
        del training
    unused = screening.verdicts.index[~screening.verdicts["used"]].intersection(incidents.table.columns)
    narrowed = replace(incidents, table=incidents.table.drop(columns=unused))
    found = Fitter(narrowed, split, screening.inputs, classes, seed).run(names, keep_incidents)
    model = (fitted := found.pop("model")) and replace(fitted, places=places, keep_incidents=keep_incidents)
    notes = [*split.notes, *on_context, *_on_other(classes, incidents, split.training)]
    notes += _on_saving(found["best"], model.name if model and model.may_be_saved else None)
    return Classification(
        selection=split.selection,
        model=model,
        periods=periods_of(incidents, training=split.training, validation=split.validation, test=split.test),
        screening=screening,
        notes=tuple(notes),
        **found,
    )


def _on_saving(best: str, saved: str | None) -> list[Note]:
    if best == saved:
        return []
    instead = f"{saved} is saved instead" if saved else "add another to `models` to get a model file"
    if not LEARNERS[best].savable:
        text = f"The best model, {best}, is of a kind that cannot be saved: {instead}."
        return [Note(text, "not_savable", "models")]
    text = (
        f"The best model, {best}, is not saved, as its file would hold every incident's coordinates, day and "
        f"type: {instead}. `keep_incidents=True` saves {best} all the same."
    )
    return [Note(text, "not_saved", "keep_incidents")]


def _on_other(classes: Classes, incidents: Incidents, rows: Indices) -> list[Note]:
    labels = classes.labels(incidents.table["type"].iloc[rows])
    offences = np.bincount(labels, incidents.weights[rows], len(classes.names))
    if not classes.rarer or len(classes.types) == MOST_TYPES or offences[-1] <= offences[:-1].max():
        return []
    text = (
        f"The commonest class is 'other', with {offences[-1] / offences.sum():.0%} of the training offences, so "
        f"many predictions will name no type. A `top` above {len(classes.types)} takes more out of it, starting "
        f"with {listed(classes.rarer[:3])}."
    )
    return [Note(text, "other_is_commonest", "top")]
