"""Which rows a model learns from, which choose its settings, and which test it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Indices
from fastcrime.errors import InputError, Note
from fastcrime.io import Incidents
from fastcrime.io.arguments import DateLike, days_named
from fastcrime.messages.wording import listed
from fastcrime.selection import Selection

HELD_OUT, LEAST_TRAINING_ROWS, LEAST_TEST_ROWS, _LEAST_TUNING_ROWS = 0.2, 40, 10, 10  # Conventions.


@dataclass(frozen=True)
class RowSplit:
    """Row numbers in time order. No day, and no incident, lies on both sides of a boundary.

    Attributes
    ----------
    selection : Selection
    usable : ndarray
        What the final model is fitted on.
    training, test : ndarray
        The earlier and the later rows.
    tuning, validation : ndarray
        The earlier and the later rows of `training`.
    located : bool
        Whether coordinates are an input. If so, every row has them.
    notes : tuple of Note
        Sentences on the rows left out.
    """

    selection: Selection
    usable: Indices
    training: Indices
    test: Indices
    tuning: Indices
    validation: Indices
    located: bool
    notes: tuple[Note, ...]


def split_by_time(selection: Selection, test_from: DateLike | None = None, *, seed: int = 0) -> RowSplit:
    """Hold out the rows from `test_from` on, by default the latest fifth."""
    incidents, selection = selection.incidents, selection.needing("count", "type", "day")
    incidents.require("Classifying", time="month", type=True)
    if not selection.used.any():
        raise InputError(" ".join(["No row has both a type and a date.", *selection.notes]), "no_rows")
    days, rows = incidents.table["time"].to_numpy().astype("M8[D]"), np.flatnonzero(selection.used)
    rows = rows[np.argsort(days[rows], kind="stable")]
    start = (
        _boundary(days[rows]) if test_from is None else np.datetime64(days_named(test_from, "test_from")[0])
    )
    if start is None:
        unit = "month" if incidents.precision == "month" else "day"
        raise InputError(
            f"Too little history: the incidents with a type are all from one {unit}, and a model must be "
            f"tested on later incidents than it learned from. Give files for at least two {unit}s.",
            "too_little_history",
        )
    # Police withhold the place of some types. A model given such rows would read the type off the gap.
    placed = selection.having("place")
    earlier = placed[rows[days[rows] < start]]
    notes: list[Note] = []
    if located := bool(2 * earlier.sum() >= len(earlier) > 0):
        notes += _withheld(selection)
        rows, selection = rows[placed[rows]], selection.needing("count", "type", "day", "place")
    elif earlier.any():
        text = f"Coordinates are no input, as only {earlier.mean():.0%} of the training rows have them."
        notes.append(Note(text, "no_place"))
    notes[:0] = selection.notes

    incident = selection.event
    training, test = _parted(rows, days[rows] >= start, incident)
    if len(training) < LEAST_TRAINING_ROWS or len(test) < LEAST_TEST_ROWS:
        raise InputError(
            f"Too little history: there are {len(training):,} usable rows before {start} to learn from and "
            f"{len(test):,} from then on to test on; at least {LEAST_TRAINING_ROWS} and {LEAST_TEST_ROWS} "
            f"are needed. The rows run from {days[rows[0]]} to {days[rows[-1]]}. "
            + " ".join([*selection.warnings, *notes, "Give more data, or another `test_from`."]),
            "too_little_history",
            "test_from",
        )
    middle = _boundary(days[training])
    tuning, validation = _parted(training, days[training] >= (start if middle is None else middle), incident)
    if min(len(tuning), len(validation)) < _LEAST_TUNING_ROWS:
        drawn = np.random.default_rng(seed).permutation(len(training)) < HELD_OUT * len(training)
        tuning, validation = training[~drawn], training[drawn]
        text = "The training rows cannot be divided by time, so a random fifth of them chose the settings."
        notes.append(Note(f"{text} The test rows are still later.", "random_validation"))
    return RowSplit(selection, rows, training, test, tuning, validation, located, tuple(notes))


def periods_of(incidents: Incidents, **parts: Indices) -> pd.DataFrame:
    """The first and last day of each part, its rows and its offences."""
    time, weights = incidents.table["time"].array, incidents.weights
    found = [(time[r].min().date(), time[r].max().date(), len(r), weights[r].sum()) for r in parts.values()]
    return pd.DataFrame(found, pd.Index(parts, name="part"), ["first_day", "last_day", "rows", "offences"])


def evenly_spaced(n_rows: int, most: int) -> Indices:
    """The numbers of at most `most` of `n_rows` rows, evenly spread."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).round().astype(np.intp)


def _withheld(selection: Selection) -> list[Note]:
    names = listed([*map(str, selection.unplaced_types(selection.used).index)])
    text = f"The place is withheld for most rows of {names}. No model learns from those rows, or is tested on them."
    return [Note(text, "hidden_place")] if names else []


def _boundary(days: NDArray[np.datetime64]) -> np.datetime64 | None:
    """The day, among these sorted ones, from which on about a fifth of them lie."""
    firsts = np.flatnonzero(days[1:] != days[:-1]) + 1
    return days[firsts[np.abs(firsts - (1 - HELD_OUT) * len(days)).argmin()]] if len(firsts) else None


def _parted(rows: Indices, late: NDArray[np.bool_], incident: Indices) -> tuple[Indices, Indices]:
    """Part the rows. An incident that began on the early side is no test, so its late rows go."""
    earlier, later = rows[~late], rows[late]
    return earlier, later[~np.isin(incident[later], incident[earlier], kind="table")]
