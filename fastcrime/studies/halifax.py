"""The Halifax study: do the type of place and the distance to a hotspot help four classical models?"""

from dataclasses import asdict, dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from fastcrime._engine.arrays import Floats, Indices
from fastcrime._engine.blas import serial_blas
from fastcrime._engine.threads import thread_count
from fastcrime.classify import classical
from fastcrime.classify import scores as measures
from fastcrime.classify.inputs import CALENDAR_PARTS
from fastcrime.classify.learner import with_all_classes
from fastcrime.classify.scores import Truth
from fastcrime.classify.split import split_by_time
from fastcrime.errors import InputError, Note
from fastcrime.features import Calendar, HotspotDistance
from fastcrime.features.coding import ContrastCoding
from fastcrime.features.place_type import WITHIN_M, PlaceType
from fastcrime.features.random_points import RandomPointDistance
from fastcrime.features.rules import Rules, read_rules
from fastcrime.geo import Projection
from fastcrime.io import Incidents
from fastcrime.io.arguments import DateLike
from fastcrime.io.context.credit import credit_notes
from fastcrime.io.disclosure import LEAST_EVENTS, snapped
from fastcrime.io.recognise.columns import listed
from fastcrime.neighbors import nearest_centroid
from fastcrime.progress import stage, track
from fastcrime.report.score_tables import BASELINE
from fastcrime.report.study_halifax import (
    ALL_LABELS,
    BASE,
    BOTH,
    CONTROL,
    CONTROL_BY_LABEL,
    ENSEMBLE,
    HOTSPOT,
    HOTSPOT_BY_LABEL,
    MODELS,
    PLACE,
)
from fastcrime.selection import Data, Selection
from fastcrime.stats.paired import paired_test
from fastcrime.studies import sampling
from fastcrime.studies.result import StudyResult

FOLDS, ROWS = 10, 30_000  # The study's folds, and a convention that bounds the time.

_CONTROLS = {HOTSPOT: CONTROL, HOTSPOT_BY_LABEL: CONTROL_BY_LABEL}
_BLOCKS = {BASE: [], PLACE: [PLACE], HOTSPOT: [HOTSPOT], BOTH: [PLACE, HOTSPOT]}
_BLOCKS |= {name: [name] for name in (CONTROL, HOTSPOT_BY_LABEL, CONTROL_BY_LABEL)}
_CYCLES = {"hour": 24, "weekday": 7, "month": 12}
_PLACE_TYPES, _LEAST_LABEL_ROWS = 20, 10  # Conventions.


@dataclass(frozen=True, eq=False, repr=False)
class HalifaxStudy(StudyResult):
    """What `halifax_study` found. The folds are random, as the study prescribes; `later` is not.

    Attributes
    ----------
    folds : pandas.DataFrame
        Accuracy and AUC (the mean of each label's against the rest) by `inputs`, `model` and `fold`.
    scores : pandas.DataFrame
        Their means by `inputs` and `model`. The baseline names the commonest label.
    tests : pandas.DataFrame
        A `PairedTest` for each `inputs`, what they are compared `against`, `model` and `measure`.
    by_label : pandas.DataFrame
        Each label against the rest, by `inputs` and `model`.
    later : pandas.DataFrame or None
        As `scores`, for models that learned from earlier incidents than they were tested on.
    labels : pandas.DataFrame
        Each label's offences, and the file's types in it.
    hotspots : pandas.DataFrame
        The `label`, `longitude` and `latitude` of the centroids in the first fold, on a grid of 100 m. Those
        of the study's single distance have the label "all labels". One that under five events are nearest to
        is left out.
    place_matches : pandas.Series or None
        The shares of the offences matched by address, by distance, and not at all.
    rows : int
        The offences in the folds.
    notes : tuple of Note
    """

    command = "study halifax"

    selection: Selection
    folds: pd.DataFrame
    scores: pd.DataFrame
    tests: pd.DataFrame
    by_label: pd.DataFrame
    later: pd.DataFrame | None
    labels: pd.DataFrame
    hotspots: pd.DataFrame
    place_matches: pd.Series | None
    rows: int
    notes: tuple[Note, ...]
    on_example_rules: bool = False


def halifax_study(
    incidents: Data,
    *,
    places: pd.DataFrame | None = None,
    within_m: float = WITHIN_M,
    rules: Rules | None = None,
    folds: int = FOLDS,
    test_from: DateLike | None = None,
    rows: int | None = ROWS,
    seed: int = 0,
) -> HalifaxStudy:
    """Cross-validate four models with and without place type and hotspot distance, and with a control.

    The study's feature is one distance, to the nearest hotspot of all incidents. A distance for each label's own
    hotspots is tried beside it.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
    places : pandas.DataFrame, optional
        From `fastcrime.io.read_places`. Without it, place type is not tried.
    within_m : float
        As for `fastcrime.features.PlaceType`.
    rules : Rules, optional
        Their groups are the labels. By default the study's four.
    folds : int
    test_from : date or str, optional
        The first day of the check on later incidents. By default the latest fifth of the rows.
    rows : int or None
        The most offences to use.
    seed : int

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> halifax_study(synthetic_city(150), folds=2).scores.index.unique("inputs").tolist()[:4]
    ['baseline', 'base', '+ hotspot distance', '+ random points']
    """
    selection, incidents = sampling.selected(incidents, "Halifax", rows, place=True)
    if folds < 2:
        raise InputError(f"`folds` must be at least 2, not {folds!r}.")
    selection, grouped, names, notes = _labelled(selection, rules)
    usable = np.flatnonzero(selection.used)
    label = pd.Index(names).get_indexer(grouped.table["type"]).astype(np.int32)
    table, matches = grouped.table[["time", "longitude", "latitude"]], None
    sample = sampling.offences(incidents, usable, rows, seed)
    notes += sampling.sampling_note({"offences": (len(sample), incidents.weights[usable].sum())})
    if places is None:
        notes.append(
            Note("Place type was not tried: it needs a catalogue, given with `places`.", "not_tried")
        )
    else:
        with stage("Linking places"):
            links = (linker := PlaceType(places, within_m)).link(incidents.table)
        table, matches = table.assign(place_type=links["place_type"]), links["matched_by"].iloc[usable]
        notes += [linker.describe(links.iloc[usable]), *credit_notes(places)]

    fold = _folds(selection.event, sample, label, folds, seed)
    parts = [(sample[fold != number], sample[fold == number]) for number in range(folds)]
    try:
        parts.append(_by_time(selection, label, test_from, rows, seed))
    except InputError as error:
        if test_from is not None:
            raise
        notes.append(Note(f"There is no check on later incidents. {error}", error.code, error.parameter))

    runner = _FoldRunner(table, label, names, _calendar_parts(incidents, usable), seed)
    # The folds already fill the cores.
    with serial_blas():
        results = Parallel(thread_count(None), prefer="threads", return_as="generator")(
            delayed(runner.run)(*part) for part in parts
        )
        scored = [found for _, found in zip(track(parts, "Cross-validating"), results, strict=True)]
    by_fold = pd.concat(scored[:folds], keys=range(1, folds + 1), names=["fold"])
    overall = _overall(by_fold, ["inputs", "model", "fold"])
    return HalifaxStudy(
        selection,
        overall,
        overall.groupby(["inputs", "model"], sort=False).mean(),
        _tests(overall),
        by_fold.groupby(["inputs", "model", "label"], sort=False)[["label_accuracy", "auc"]].mean(),
        _overall(scored[folds], ["inputs", "model"]) if len(scored) > folds else None,
        sampling.members(incidents, grouped, usable, names),
        runner.hotspots(parts[0][0], selection.events.is_event),
        None if matches is None else matches.value_counts(normalize=True, sort=False),
        len(sample),
        tuple(notes),
        rules is None,
    )


def _labelled(
    selection: Selection, rules: Rules | None
) -> tuple[Selection, Incidents, list[str], list[Note]]:
    """The rows that can be used, the regrouped incidents, the labels (commonest first), and notes."""
    incidents, selection = selection.incidents, selection.needing("count", "type", "day", "place")
    if not len(complete := np.flatnonzero(selection.used)):
        raise InputError("The Halifax study needs rows with a type, a date and coordinates.", "no_rows")
    chosen = rules or read_rules(sampling.example_rules("halifax"))
    grouped = sampling.regrouped(incidents, chosen)

    def common(source: Incidents) -> list[str]:
        counts = source.table["type"].iloc[complete].value_counts().rename(index=str).sort_index()
        return counts[counts >= _LEAST_LABEL_ROWS].sort_values(ascending=False, kind="stable").index.tolist()

    names = [name for name in common(grouped) if name in chosen.groups]
    notes = list(selection.notes)
    if len(names) < 2 and rules is None:
        grouped, names = incidents, common(incidents)[:4]
        text = "The example groups do not fit these types, so the commonest are the labels. See `rules`."
        notes.append(Note(text, "rules_unused"))
    elif rare := [name for name in chosen.groups if name not in names]:
        text = f"Labels left out for having fewer than {_LEAST_LABEL_ROWS} rows: {listed(rare)}."
        notes.append(Note(text, "rare_types"))
    if len(names) < 2:
        types = incidents.table["type"].iloc[complete].value_counts().loc[lambda n: n > 0].head(8)
        raise InputError(
            f"The Halifax study needs two labels with at least {_LEAST_LABEL_ROWS} located rows each, and "
            f"{'the groups of ' + rules.source + ' give' if rules else 'these files have'} {len(names)}. "
            f"The commonest types: {', '.join(f'{name} ({n:,})' for name, n in types.items())}.",
            "too_few_rows",
        )
    selection = selection.without(other_label=~grouped.table["type"].isin(names).to_numpy())
    others = len(complete) - selection.used.sum()
    notes.append(Note(f"Rows left out of types outside the labels: {others:,}.", "other_label"))
    return selection, grouped, names, notes


def _calendar_parts(incidents: Incidents, rows: Indices) -> list[str]:
    # An hour that the publisher hides for some types would give those types away.
    hidden = incidents.table["type"].iloc[rows].isin(incidents.quality.hidden_hour_types).any()
    given = CALENDAR_PARTS[incidents.precision]
    return [part for part in _CYCLES if part in given and not (hidden and part == "hour")]


def _folds(event: Indices, sample: Indices, label: NDArray[np.int32], folds: int, seed: int) -> Indices:
    """Random folds, stratified by label. The offences of one incident stay together."""
    _, firsts, unit = np.unique(event[sample], return_index=True, return_inverse=True)
    if len(firsts) < folds or np.sort(np.bincount(label[sample[firsts]], minlength=2))[-2] < 2:
        raise InputError(
            f"{folds} folds need more incidents, of two labels. Give more data or `rows`.", "too_few_rows"
        )
    order = np.lexsort((np.random.default_rng(seed).random(len(firsts)), label[sample[firsts]]))
    return (np.argsort(order) % folds)[unit]


def _by_time(
    selection: Selection, label: NDArray[np.int32], test_from: DateLike | None, most: int | None, seed: int
) -> tuple[Indices, Indices]:
    split = split_by_time(selection.without(not_in_folds=~selection.used), test_from)
    training, test = (
        sampling.offences(selection.incidents, part, most, seed) for part in (split.training, split.test)
    )
    if len(np.unique(label[training])) < 2:
        raise InputError("The earlier incidents all have one label. Give another `test_from`.", "one_type")
    return training, test


@dataclass(frozen=True)
class _FoldRunner:
    """One fold. Hotspots, scales and levels are all learned from its training rows."""

    table: pd.DataFrame
    label: NDArray[np.int32]
    names: list[str]
    calendar: list[str]
    seed: int

    def run(self, training: Indices, test: Indices) -> pd.DataFrame:
        n, y, n_labels = len(training), self.label[training], len(self.names)
        blocks = self._blocks(self.table.iloc[np.concatenate([training, test])], y)
        predicted = {(BASELINE, BASELINE): np.tile(np.bincount(y, minlength=n_labels) / n, (len(test), 1))}
        for inputs, added in _BLOCKS.items():
            if all(name in blocks for name in added):
                X = np.hstack([blocks[name] for name in (BASE, *added)])
                for name, (_, model) in zip(
                    MODELS, classical.ensemble(self.seed, n_jobs=1).estimators, strict=False
                ):
                    found = model.fit(X[:n], y).predict_proba(X[n:])
                    predicted[inputs, name] = with_all_classes(found, model.classes_, n_labels)
                predicted[inputs, ENSEMBLE] = np.mean([predicted[inputs, m] for m in MODELS[:-1]], axis=0)
        truth = Truth(self.label[test], np.ones(len(test), np.int64), np.arange(len(test)))
        scored = {key: self._score(found, truth) for key, found in predicted.items()}
        return pd.concat(scored, names=["inputs", "model"])

    def hotspots(self, training: Indices, is_event: NDArray[np.bool_]) -> pd.DataFrame:
        """The hotspots of all labels together, then those of each."""
        together = replace(self, label=np.zeros_like(self.label), names=[ALL_LABELS])
        return pd.concat(
            [each._centroids(training, is_event) for each in (together, self)], ignore_index=True
        )

    def _centroids(self, training: Indices, is_event: NDArray[np.bool_]) -> pd.DataFrame:
        """The centroids that are the nearest for five events of their label, on the grid."""
        fitted = _hotspots(by_label=True).fit(self.table.iloc[training], self.label[training])
        projection, label = Projection(*fitted.centre_.tolist()), fitted.classes_[fitted.centroid_column_]
        events, served = np.unique(training[is_event[training]]), np.zeros(len(label))
        points = projection.to_metres(*self.table[["longitude", "latitude"]].to_numpy()[events].T)
        for one in np.unique(self.label[events]):
            nearest = nearest_centroid(points[self.label[events] == one], fitted.centroids_[label == one])[1]
            served[label == one] = np.bincount(nearest, minlength=(label == one).sum())
        shown = served >= LEAST_EVENTS
        longitude, latitude = projection.to_degrees(snapped(fitted.centroids_[shown]))
        names = np.array(self.names)[label[shown]]
        return pd.DataFrame({"label": names, "longitude": longitude, "latitude": latitude})

    def _blocks(self, table: pd.DataFrame, y: NDArray[np.int32]) -> dict[str, Floats]:
        """Each kind of input, for all rows. The first ``len(y)`` rows are the training rows."""
        known = table.iloc[: len(y)]

        def scaled(values: Floats) -> Floats:
            return StandardScaler().fit(values[: len(y)]).transform(values)

        projection = Projection.around(known["longitude"], known["latitude"])
        place = projection.to_metres(table["longitude"], table["latitude"])
        cycles = [_CYCLES[part] for part in self.calendar]
        angles = Calendar(self.calendar).transform(table).to_numpy() * (2 * np.pi) / cycles
        blocks = {BASE: np.hstack([scaled(place), np.sin(angles), np.cos(angles)])}
        for feature, control in _CONTROLS.items():
            hotspots = _hotspots(by_label=feature == HOTSPOT_BY_LABEL)
            random_points = RandomPointDistance(hotspots, random_state=self.seed)
            for name, distance in ((feature, hotspots), (control, random_points)):
                # The logarithm keeps the few rows far from any hotspot from setting the scale.
                blocks[name] = scaled(np.log(distance.fit(known, y).transform(table) + 50))
        if "place_type" in table:
            coding = ContrastCoding(max_levels=_PLACE_TYPES).fit(known[["place_type"]])
            blocks[PLACE] = coding.transform(table)
        return blocks

    def _score(self, probabilities: Floats, truth: Truth) -> pd.DataFrame:
        shares = measures.confusion(probabilities, truth) / len(truth.label)
        wrong = shares.sum(axis=0) + shares.sum(axis=1) - 2 * np.diag(shares)
        auc = measures.by_class(probabilities, truth)["auc"].to_numpy()
        columns = {"accuracy": np.trace(shares), "label_accuracy": 1 - wrong, "auc": auc}
        return pd.DataFrame(columns, pd.Index(self.names, name="label"))


def _hotspots(*, by_label: bool) -> HotspotDistance:
    return HotspotDistance(per_class=by_label, n_jobs=1)


def _overall(by_label: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return by_label.groupby(keys, sort=False)[["accuracy", "auc"]].mean()


def _tests(folds: pd.DataFrame) -> pd.DataFrame:
    """The base against the baseline, each addition against the base, and the hotspots against their control."""
    tried, by_fold = folds.index.unique("inputs").drop([BASELINE, BASE]), folds.sort_index()
    pairs = [(BASE, BASELINE), *((inputs, BASE) for inputs in tried), *_CONTROLS.items()]
    tests = {}
    for (inputs, against), model, measure in product(pairs, MODELS, folds):
        other = by_fold.loc[(against, BASELINE if against == BASELINE else model), measure]
        test = paired_test(by_fold.loc[(inputs, model), measure] - other, 1 / (len(other) - 1))
        tests[inputs, against, model, measure] = asdict(test)
    names = ["inputs", "against", "model", "measure"]
    return pd.DataFrame.from_dict(tests, orient="index").rename_axis(names)
