"""The UK study: nearest neighbours in place and time, and Naive Bayes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.pipeline import make_pipeline

from fastcrime._engine.arrays import Floats, Indices
from fastcrime.classify import scores as measures
from fastcrime.classify.labels import MOST_TYPES, Classes
from fastcrime.classify.learner import with_prior_vote
from fastcrime.classify.split import split_by_time
from fastcrime.errors import InputError, Note
from fastcrime.features import Calendar, CategoryCodes, SpaceTime
from fastcrime.features.degrees import DegreesAndDays
from fastcrime.io.arguments import DateLike
from fastcrime.io.disclosure import nameable
from fastcrime.naive_bayes import CategoricalNB
from fastcrime.neighbors import KNeighborsClassifier
from fastcrime.progress import track
from fastcrime.report.study_uk import BAYES, FIRST_TIED, LITERAL, METRES
from fastcrime.selection import Data, Selection
from fastcrime.studies import sampling
from fastcrime.studies.result import StudyResult

ROWS = 100_000  # A convention, as are the candidates and limits below.

_KS, _METRES_PER_DAY, _ALPHAS = (1, 5, 15, 50, 150, 500), (0.0, 0.1, 1.0, 10.0, 100.0), (0.01, 0.1, 1.0)
_VALIDATION_ROWS, _BANDS, _TOP_PLACES = 20_000, 50, 12


@dataclass(frozen=True, eq=False, repr=False)
class UKStudy(StudyResult):
    """What `uk_study` found. Scores are from the test rows, which are later than all the others.

    Attributes
    ----------
    scores : pandas.DataFrame
        For the baseline and each model, as `fastcrime.classify.Classification.scores`.
    settings : dict
        What the validation rows chose for each model.
    tuning : pandas.DataFrame
        The validation accuracy and log loss of each setting tried.
    probabilities, confusion, by_class : pandas.DataFrame
        Of the nearest neighbours in metres. The first is under the index of the incidents' table.
    types, months, locations : pandas.Series
        Offences after cleaning: by type, by month (NaN for a missing month), and at the commonest addresses
        with five events or more.
    periods : pandas.DataFrame
    removed : int
        The rows left out as inconsistent; the `notes` say why.
    interval_units : str
    notes : tuple of Note
    """

    command = "study uk"

    selection: Selection
    scores: pd.DataFrame
    settings: dict[str, dict[str, float]]
    tuning: pd.DataFrame
    probabilities: pd.DataFrame
    confusion: pd.DataFrame
    by_class: pd.DataFrame
    types: pd.Series
    months: pd.Series
    locations: pd.Series
    periods: pd.DataFrame
    removed: int
    interval_units: str
    notes: tuple[Note, ...]


def uk_study(
    incidents: Data,
    *,
    top: int = MOST_TYPES,
    test_from: DateLike | None = None,
    rows: int | None = ROWS,
    seed: int = 0,
) -> UKStudy:
    """Predict the type by nearest neighbours, in metres and in the study's own distance, and by Naive Bayes.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
    top : int
        How many of the commonest types to tell apart. The rest form the class "other".
    test_from : date or str, optional
        The first day of the test. By default the latest fifth of the rows is held out.
    rows : int or None
        The most test offences to score. Every training row is used.
    seed : int

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> accuracy = uk_study(synthetic_city(3000)).scores["accuracy"]
    >>> bool(accuracy["kNN, metres"] > accuracy["kNN, literal Manhattan"])
    True
    """
    selection, incidents = sampling.selected(incidents, "UK", rows, place=True)
    split = split_by_time(selection, test_from, seed=seed)
    if not split.located:
        raise InputError("The UK study needs coordinates, and most training rows have none.", "no_place")
    training = sampling.offences(incidents, split.training, None, seed)
    test = sampling.offences(incidents, split.test, rows, seed)
    past = training[np.isin(training, split.tuning)]
    validation = sampling.offences(incidents, split.validation, _VALIDATION_ROWS, seed)

    types, weights = incidents.table["type"], incidents.weights
    classes = Classes.commonest(types.iloc[split.training], weights[split.training], top)
    label = classes.labels(types)
    models = _Models(incidents.table, label, len(classes.names))
    tuning = models.tune(past, validation)
    ranked = tuning.sort_values(["accuracy", "log_loss"], ascending=[False, True], kind="stable")
    chosen = ranked.drop_duplicates("model").sort_index().set_index("model")[["k", "metres_per_day", "alpha"]]
    settings = {str(name): row.dropna().to_dict() for name, row in chosen.iterrows()}
    settings = {METRES: settings[METRES], FIRST_TIED: settings[METRES]} | settings
    predicted = {
        name: models.fit(name, training, **settings[name])(test) for name in track(settings, "Testing")
    }

    truth = sampling.truth_of(incidents, test, label)
    best, index = predicted[METRES], pd.Index(classes.names, name="class")
    clean = np.concatenate([split.training, split.test])
    sampled = sampling.sampling_note({"test offences": (len(test), weights[split.test].sum())})
    return UKStudy(
        split.selection,
        measures.compare(predicted, models.prior(training), truth),
        settings,
        tuning,
        pd.DataFrame(best, selection.index[test], index),
        pd.DataFrame(measures.confusion(best, truth), index, index),
        measures.by_class(best, truth).set_index(index),
        *_counts(selection, clean),
        sampling.periods(incidents, {"training": training, "validation": validation, "test": test}),
        len(selection.counted) - len(clean),
        truth.units,
        (*split.notes, *sampled),
    )


@dataclass(frozen=True)
class _Models:
    table: pd.DataFrame
    label: NDArray[np.int32]
    n_classes: int

    def prior(self, rows: Indices) -> Floats:
        counts = np.bincount(self.label[rows], minlength=self.n_classes) + 0.5
        return counts / counts.sum()

    def tune(self, past: Indices, validation: Indices) -> pd.DataFrame:
        spaces: list[tuple[str, dict[str, float]]] = [
            (METRES, {"metres_per_day": m}) for m in _METRES_PER_DAY
        ]
        spaces += [(name, {}) for name in (*LITERAL, BAYES)]
        alphas, ks = [{"alpha": alpha} for alpha in _ALPHAS], [{"k": k} for k in _KS if k <= len(past)]
        tried, label = [], self.label[validation]
        for name, settings in track(spaces, "Choosing the settings"):
            predict = self.fit(name, past, **settings)
            for extra in alphas if name == BAYES else ks:
                found = predict(validation, **extra)
                loss, right = -np.log(found[np.arange(len(label)), label]), found.argmax(axis=1) == label
                tried.append(
                    {"model": name, **settings, **extra, "accuracy": right.mean(), "log_loss": loss.mean()}
                )
        return pd.DataFrame(tried, columns=["model", "k", "metres_per_day", "alpha", "accuracy", "log_loss"])

    def fit(self, name: str, rows: Indices, **settings: float) -> Callable[..., Floats]:
        """Give a function from row numbers to probabilities. It takes another `k` or `alpha` at little cost."""
        prior, known = self.prior(rows), self.table.iloc[rows]
        if name == BAYES:
            attributes = _Attributes(known)
            codes = attributes(known) + 1

            def bayes(asked: Indices, alpha: float = settings.get("alpha", 1)) -> Floats:
                model = CategoricalNB(alpha=alpha, handle_unknown="ignore").fit(codes, self.label[rows])
                shares = model.predict_proba(attributes(self.table.iloc[asked]) + 1)
                return with_prior_vote(shares, model.classes_, prior, len(rows))

            return bayes
        space = DegreesAndDays() if name in LITERAL else SpaceTime(settings["metres_per_day"])
        voters = KNeighborsClassifier(
            metric=LITERAL.get(name, "manhattan"), ties="first" if name == FIRST_TIED else "all"
        )
        pipeline = make_pipeline(space, voters).fit(known, self.label[rows])

        def predict(asked: Indices, k: float = settings.get("k", 1)) -> Floats:
            voters.set_params(n_neighbors=int(k))
            return with_prior_vote(pipeline.predict_proba(self.table.iloc[asked]), voters.classes_, prior, k)

        return predict


class _Attributes:
    """The study's attributes as codes: location name, month, and bands of latitude and of longitude."""

    def __init__(self, known: pd.DataFrame) -> None:
        self.edges = sampling.band_edges(known, _BANDS)
        self.codes = CategoryCodes().fit(self._values(known))

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        # A new value becomes -2: once 1 is added it is still unknown, and a missing one is a level.
        values = self._values(table)
        codes = self.codes.transform(values)
        return codes.mask((codes < 0) & values.notna(), -2)

    def _values(self, table: pd.DataFrame) -> pd.DataFrame:
        bands = sampling.bands(table, self.edges)
        return Calendar(["month"]).transform(table).assign(**bands, **table.filter(["address"]))


def _counts(selection: Selection, rows: Indices) -> tuple[pd.Series, pd.Series, pd.Series]:
    clean, days = selection.incidents.subset(rows), selection.calendar.whole
    addresses = nameable(selection.addresses.iloc[rows], selection.events.is_event[rows])
    table, weights = clean.table.assign(address=addresses.array), pd.Series(clean.weights, name="offences")
    covered = days.to_period("M").unique().rename(None)
    types, locations = (
        weights.groupby(table[name], observed=True).sum().sort_values(ascending=False, kind="stable")
        for name in ("type", "address")
    )
    months = weights.groupby(table["time"].dt.to_period("M")).sum().reindex(covered, fill_value=0)
    return types, months.reindex(pd.period_range(covered.min(), covered.max())), locations.head(_TOP_PLACES)
