"""A fitted crime-type model, and its file."""

import os
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray

from fastcrime import __version__
from fastcrime._engine.blas import serial_blas
from fastcrime.classify.archive import read_archive, write_archive
from fastcrime.classify.calibration import PowerCalibration
from fastcrime.classify.catalogue import LEARNERS
from fastcrime.classify.context import RAIN, catalogue_state, restore_catalogue, with_context
from fastcrime.classify.encoding import ADDED, Encoding
from fastcrime.classify.labels import MOST_TYPES, OTHER
from fastcrime.classify.learner import Learner
from fastcrime.errors import InputError, Note
from fastcrime.io.context.weather import Weather
from fastcrime.progress import track
from fastcrime.selection import Data, incidents_of

SENSITIVE = Note(
    "This model holds single incidents that it learned from: their coordinates or address, and perhaps their "
    "day and type. Share it only as you would share those records.",
    "holds_incidents",
)

_ROWS_AT_ONCE = 300_000  # Bounds memory.


@dataclass(frozen=True, eq=False, repr=False)
class TypeModel:
    """A calibrated model of the type of a crime, as `classify` fits it and `load_model` reads it.

    Attributes
    ----------
    name : str
        The kind of model, as in `classify`'s `models`.
    classes : tuple of str
        The commonest types, then "other".
    prior : ndarray
        Their shares of the offences learned from.
    first_day, last_day : date
        The period learned from. An end that is the day of under five events is moved out to the end of its week.
    places : pandas.DataFrame or None
        The catalogue that gives each row its type of place.
    keep_incidents : bool
        Whether `classify` was told that the model's file may hold incidents.

    Examples
    --------
    >>> from fastcrime.classify import classify
    >>> from fastcrime.datasets import synthetic_city
    >>> model = classify(synthetic_city(2000), top=2, models=["bayes"]).model
    >>> model.predict(synthetic_city(3, seed=1)).columns.tolist()
    ['predicted', 'p_theft', 'p_assault', 'p_other']
    """

    name: str
    classes: tuple[str, ...]
    prior: NDArray[np.float64]
    first_day: date
    last_day: date
    encoding: Encoding
    learner: Learner
    calibration: PowerCalibration
    places: pd.DataFrame | None = None
    keep_incidents: bool = False

    def __repr__(self) -> str:
        return f"<TypeModel: {self.name}, {len(self.classes)} classes, {self.first_day} to {self.last_day}>"

    @property
    def holds_incidents(self) -> bool:
        """Whether the model has anything of single incidents, as `knn` and every model of format version 1 do."""
        return self.learner.holds_incidents or self.encoding.version == 1

    @property
    def may_be_saved(self) -> bool:
        """Whether `save` writes it without being given `keep_incidents`."""
        return self.keep_incidents or not self.holds_incidents

    @property
    def notice(self) -> Note | None:
        """What anyone who shares the model should know of what it reveals."""
        return SENSITIVE if self.holds_incidents else None

    def predict(self, incidents: Data, *, weather: Weather | None = None) -> pd.DataFrame:
        """Give each row its `predicted` class and a column ``p_<class>`` for each class, under its own index."""
        incidents = incidents_of(incidents)
        return self.tabulate(self.predict_proba(incidents, weather=weather)).set_axis(incidents.table.index)

    def tabulate(self, probabilities: NDArray[np.float64]) -> pd.DataFrame:
        """Turn what `predict_proba` gave into what `predict` gives."""
        table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in self.classes])
        table.insert(0, "predicted", pd.Categorical.from_codes(probabilities.argmax(axis=1), self.classes))
        return table

    def predict_proba(self, incidents: Data, *, weather: Weather | None = None) -> NDArray[np.float64]:
        """Give the probabilities, of shape (rows, classes). What a row lacks, or is new, is passed over."""
        return self.predict_encoded(self.encode(incidents, weather))

    def encode(self, incidents: Data, weather: Weather | None = None) -> pd.DataFrame:
        """Give the rows as the model sees them."""
        weather = weather if ADDED + RAIN in self.encoding.levels else None
        incidents = incidents_of(incidents).renumbered()
        return self.encoding.transform(with_context(incidents, self.places, weather)[0])

    def predict_encoded(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        """As `predict_proba`, for what `encode` gave."""
        starts = track(range(0, len(frame), _ROWS_AT_ONCE), "Predicting")
        parts = Parallel()(
            delayed(_predict)(self.learner, frame.iloc[at : at + _ROWS_AT_ONCE]) for at in starts
        )
        return self.calibration.apply(np.vstack([np.empty((0, len(self.classes))), *parts]), self.prior)

    def save(self, path: str | os.PathLike[str], *, keep_incidents: bool = False) -> None:
        """Write the model as a zip of JSON and plain arrays, which every later release will read.

        One that `holds_incidents` is refused unless `keep_incidents` is set, here or in `classify`.
        """
        if not (keep_incidents or self.may_be_saved):
            raise InputError(
                f"This {self.name} model holds single incidents, so it is saved only with `keep_incidents=True`. "
                "Any model but knn holds none once `classify` has fitted it again.",
                "holds_incidents",
            )
        content = {
            "saved_by": f"fastcrime {__version__}",
            "holds_incidents": self.holds_incidents,
            "holds_incident_coordinates": self.holds_incidents and self.encoding.plane is not None,
            "notice": self.notice,
            "model": self.name,
            "classes": self.classes,
            "prior": self.prior,
            "first_day": self.first_day.isoformat(),
            "last_day": self.last_day.isoformat(),
            "calibration": asdict(self.calibration),
            "encoding": self.encoding.state(),
            "places": None if self.places is None else catalogue_state(self.places),
            "learner": self.learner.state(),
        }
        write_archive(content, Path(path), self.encoding.version)


@serial_blas()  # It may run in another process.
def _predict(learner: Learner, frame: pd.DataFrame) -> NDArray[np.float64]:
    return learner.predict(frame)


def load_model(path: str | os.PathLike[str]) -> TypeModel:
    """Read a model that `fastcrime classify` or `TypeModel.save` wrote. No code in the file is run.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, would unpack to over 2 GiB, or is from a newer release.

    Examples
    --------
    >>> from fastcrime.classify import classify
    >>> from fastcrime.datasets import synthetic_city
    >>> path = getfixture("tmp_path") / "model.fastcrime"
    >>> classify(synthetic_city(2000), top=2, models=["bayes"]).model.save(path)
    >>> load_model(path).classes
    ('theft', 'assault', 'other')
    """
    with read_archive(Path(path)) as fields:
        name, classes = fields.text("model"), tuple(fields.texts("classes", MOST_TYPES + 1))
        if name not in LEARNERS or not LEARNERS[name].savable:
            raise ValueError(f"this release knows no model {name!r}")
        prior = fields.array("prior", np.float64, (len(classes),), 1e-30, 1)
        if len(classes) < 2 or classes[-1] != OTHER or abs(prior.sum() - 1) > 1e-9:
            raise ValueError("its classes are incomplete")
        first_day, last_day = (date.fromisoformat(fields.text(end)) for end in ("first_day", "last_day"))
        stored = fields.part("calibration")
        calibration = PowerCalibration(stored.number("power", 0, 3), stored.number("prior_share", 1e-12, 1))
        encoding = Encoding.restore(fields.part("encoding"), fields.integer("version"))
        learner = LEARNERS[name].restore(fields.part("learner"), encoding, len(classes))
        places = restore_catalogue(fields.part("places")) if fields.has("places") else None
        return TypeModel(name, classes, prior, first_day, last_day, encoding, learner, calibration, places)
