"""Compare models on later periods, then forecast the next one by street segment."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from fastcrime._engine.blas import serial_blas
from fastcrime.errors import InputError, Note, require
from fastcrime.io import Weather
from fastcrime.io.arguments import DateLike, models_named
from fastcrime.io.context.credit import credit_notes
from fastcrime.io.context.street_graph import StreetGraph
from fastcrime.metrics import Difference
from fastcrime.progress import stage
from fastcrime.report.streets import BASELINE, CALIBRATED, RAW
from fastcrime.selection import Data
from fastcrime.streets import models as tabular
from fastcrime.streets.calibration import SplineCalibration
from fastcrime.streets.inputs import Inputs
from fastcrime.streets.literal import BASELINES, refit_baseline
from fastcrime.streets.models import FitOptions, Fitted
from fastcrime.streets.networks import NETWORKS, fit_network
from fastcrime.streets.result import Evaluation, StreetForecast
from fastcrime.streets.scores import (
    BinaryScores,
    Certainty,
    best_threshold,
    f1_score,
    hit_rates,
    pseudo_values,
    reliability,
)
from fastcrime.streets.snapshots import Unit, take_snapshots
from fastcrime.streets.split import split_periods

MODELS: dict[str, Callable[[Inputs, FitOptions], Fitted]] = {
    "boosted": tabular.boosted,
    "logistic": tabular.logistic,
    "forest": tabular.forest,
    "svm": tabular.svm,
    **{name: partial(fit_network, name) for name in NETWORKS},
    BASELINE: tabular.past_share,
}
LITERAL_MODELS = MODELS | {name: partial(refit_baseline, name) for name in BASELINES}
DEFAULT_MODELS = ("boosted", "logistic", "forest", "svm")
_MOST_SCORED = 40_000_000  # Segments times held-out periods: a year of days in Chicago is 31 million.


@serial_blas()
def forecast_streets(
    incidents: Data,
    graph: StreetGraph,
    *,
    types: str | Iterable[str] | None = None,
    period: Unit = "month",
    within_m: float = 50.0,
    test_from: DateLike | None = None,
    models: str | Iterable[str] = DEFAULT_MODELS,
    static: bool = False,
    literal: bool = False,
    places: pd.DataFrame | None = None,
    values: pd.DataFrame | None = None,
    weather: Weather | pd.DataFrame | None = None,
    window: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> StreetForecast:
    """Give each street segment its probability of an incident in the next period.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Of every type, since it takes them all to tell a missing day from a quiet one.
    graph : StreetGraph
    types : str or iterable of str, optional
        Forecast only these.
    period : {"day", "week", "month", "year"}
    within_m : float
        An incident farther than this from every street is left out.
    test_from : date or str, optional
        By default the test is the last 28 days, 13 weeks, 5 months or year.
    models : str or list of str
        Of "boosted", "logistic", "forest", "svm", "dysat", "evolvegcn" and "past-share", or "all". The
        first gives the forecast. The past share is always scored.
    static : bool
        Leave past incidents out of the inputs, as the study does.
    literal : bool
        Follow the study in the models too. It implies `static`. "logistic", "forest" and "svm" are then
        scikit-learn's defaults, refitted on the two periods before each forecast, and the networks train longer.
    places, values : pandas.DataFrame, optional
        A row for each segment: the results of `count_places` and of `area_values`.
    weather : Weather or pandas.DataFrame, optional
        From `read_weather`, or any numbers indexed by date.
    window : int, optional
        The snapshots that a network sees: by default 2 for DySAT and 5 for EvolveGCN.
    epochs : int, optional
        The most that a network trains for: by default 100, or 1,000 with `literal`.
    seed : int
    device : str
        Where PyTorch trains the networks.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.streets import street_graph, synthetic_streets
    >>> city = synthetic_city(5000)
    >>> graph = street_graph(synthetic_streets(city, block_m=600))
    >>> result = forecast_streets(city, graph, within_m=300, models="boosted")
    >>> str(result.period), list(result.scores.index)
    ('2024-01', ['boosted', 'past-share'])
    >>> bool(result.segments()["probability"].between(0, 1).all())
    True
    """
    names = choose_models(models, device)
    for parameter, value in (("window", window), ("epochs", epochs)):
        if value is not None and value < 1:
            raise InputError(f"`{parameter}` must be at least 1, not {value}.")
    with stage("Placing incidents on streets"):
        snapshots = take_snapshots(incidents, graph, types=types, period=period, within_m=within_m)
        split = split_periods(snapshots, test_from)
        if (held_out := len(split.validation) + len(split.test)) * len(graph) > _MOST_SCORED:
            raise InputError(
                f"{len(graph):,} segments in {held_out:,} held-out periods pass the limit of {_MOST_SCORED:,} "
                "predictions. Give a later `test_from`, a longer `period` or a `boundary`.",
                "over_limit",
            )
        daily = weather.days if isinstance(weather, Weather) else weather
        inputs = Inputs(
            snapshots, split, places=places, values=values, weather=daily, history=not (static or literal)
        )
    fitters = LITERAL_MODELS if literal else MODELS
    evaluations, notes = {}, _on_inputs(inputs, places, weather)
    if literal and BASELINES.keys() & names:
        text = (
            "As in the study, logistic regression, the forest and the SVM are refitted for each forecast, "
            "on the two periods before it."
        )
        notes.append(Note(text, "literal", "literal"))
    for name in names:
        with stage(f"Fitting {name}"):
            fitted = fitters[name](inputs, FitOptions(seed, device, epochs, window, literal))
            evaluations[name] = _evaluate(fitted, inputs)
        notes += fitted.notes
    gains = {
        name: Difference.of(each.pseudo_values - evaluations[BASELINE].pseudo_values)
        for name, each in evaluations.items()
        if name != BASELINE
    }
    return StreetForecast(snapshots.selection, inputs, evaluations, gains, tuple(notes))


def choose_models(models: str | Iterable[str], device: str = "cpu") -> list[str]:
    """The models that these names or comma-separated lists ask for, once it is sure that they can run."""
    asked = models_named(models, [*MODELS, "evolvegcn-h", "all"])
    names = [name for each in asked for name in (MODELS if each == "all" else [each.removesuffix("-h")])]
    if set(names) & set(NETWORKS):
        require("torch_geometric", extra="neural")
        from fastcrime.neural.training import usable_device

        usable_device(device)
    return list(dict.fromkeys([*names, BASELINE]))


def _on_inputs(
    inputs: Inputs, places: pd.DataFrame | None, weather: Weather | pd.DataFrame | None
) -> list[Note]:
    notes = [weather.note] if isinstance(weather, Weather) else []
    if inputs.idle:
        text = f"These inputs have no effect, as they never vary in training: {'; '.join(inputs.idle)}."
        notes.append(Note(text, "constant_input"))
    if chosen := inputs.snapshots.selection.types:
        notes.append(Note(f"Only these types are counted: {', '.join(map(str, chosen))}.", "other_type"))
    if places is not None and (radius_m := places.attrs.get("radius_m")):
        text = f"Places are counted within {radius_m:g} m of a segment."
        notes.append(Note(text, "places_counted", "places"))
    return [*notes, *credit_notes(inputs.snapshots.graph.credit, places)]


def _evaluate(fitted: Fitted, inputs: Inputs) -> Evaluation:
    snapshots, split = inputs.snapshots, inputs.split
    labels, n = snapshots.labels(inputs.ahead[:-1]), len(split.validation)
    probabilities = SplineCalibration.fit(fitted.scores[:n], labels[:n])(fitted.scores[:-1])
    threshold, tested = best_threshold(labels[:n], probabilities[:n]), probabilities[n:]
    offences = snapshots.counts[split.test.start :].astype(np.int32).toarray()
    raw = fitted.scores[n:-1]
    certainty = {} if fitted.margins else {RAW: Certainty.of(labels[n:], expit(raw))}
    return Evaluation(
        threshold=threshold,
        validation=BinaryScores.of(labels[:n], probabilities[:n], threshold),
        test=BinaryScores.of(labels[n:], tested, threshold),
        untuned_f1=f1_score(labels[n:], raw > 0),
        certainty=certainty | {CALIBRATED: Certainty.of(labels[n:], tested)},
        pseudo_values=pseudo_values(labels[n:], tested),
        hit_rates=hit_rates(offences, tested, snapshots.graph.length_m),
        reliability=reliability(labels[n:], tested),
        tested=tested.astype(np.float32),
        probability=SplineCalibration.fit(fitted.scores[:-1], labels)(fitted.scores[-1]),
        curves=fitted.curves,
        best_epoch=fitted.best_epoch,
    )
