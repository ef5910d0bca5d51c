"""Which rows a model learns from, which choose its settings, and which test it."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import InputError
from fastcrime.io import Incidents

Indices = NDArray[np.intp]

HELD_OUT = 0.2
LEAST_TRAINING_ROWS, LEAST_TEST_ROWS = 40, 10
_LEAST_TUNING_ROWS = 10
_LONG_GAP = np.timedelta64(45, "D")


@dataclass(frozen=True)
class Split:
    """Row numbers in time order. No day, and no incident, lies on both sides of a boundary.

    Attributes
    ----------
    usable : ndarray
        What the final model is fitted on.
    training, test : ndarray
        The earlier and the later rows.
    tuning, validation : ndarray
        The earlier and the later rows of `training`.
    located : bool
        Whether coordinates are an input. If so, every row has them.
    notes : tuple of str
        Sentences on the rows left out.
    """

    usable: Indices
    training: Indices
    test: Indices
    tuning: Indices
    validation: Indices
    located: bool
    notes: tuple[str, ...]


def split_by_time(incidents: Incidents, test_from: date | str | None = None, *, seed: int = 0) -> Split:
    """Hold out the incidents from `test_from` on, by default the latest fifth."""
    incidents.require("Classifying", time="month", type=True)
    days = incidents.table["time"].to_numpy().astype("M8[D]")
    rows, notes = _labelled(incidents, days)
    start = _boundary(days[rows]) if test_from is None else _day(test_from)
    if start is None:
        unit = "month" if incidents.precision == "month" else "day"
        raise InputError(
            f"Too little history: the incidents with a type are all from one {unit}, and a model must be "
            f"tested on later incidents than it learned from. Give files for at least two {unit}s."
        )
    # Police withhold the place of some types. A model given such rows would read the type off the gap.
    earlier = incidents.located[rows[days[rows] < start]]
    located = bool(2 * earlier.sum() >= len(earlier) > 0)
    if located:
        notes += _unlocated(incidents, rows)
        rows = rows[incidents.located[rows]]
    elif earlier.any():
        notes.append(
            f"Coordinates are no input, as only {earlier.mean():.0%} of the training rows have them."
        )

    incident = _incident_numbers(incidents)
    training, test = _parted(rows, days[rows] >= start, incident)
    if len(training) < LEAST_TRAINING_ROWS or len(test) < LEAST_TEST_ROWS:
        raise InputError(
            f"Too little history: there are {len(training):,} usable rows before {start} to learn from and "
            f"{len(test):,} from then on to test on; at least {LEAST_TRAINING_ROWS} and {LEAST_TEST_ROWS} "
            f"are needed. The rows run from {days[rows[0]]} to {days[rows[-1]]}. "
            + " ".join([*notes, "Give more data, or another --test-from."])
        )
    middle = _boundary(days[training])
    tuning, validation = _parted(training, days[training] >= (start if middle is None else middle), incident)
    if min(len(tuning), len(validation)) < _LEAST_TUNING_ROWS:
        drawn = np.random.default_rng(seed).permutation(len(training)) < HELD_OUT * len(training)
        tuning, validation = training[~drawn], training[drawn]
        notes.append(
            "The training rows cannot be divided by time, so a random fifth of them chose the settings. "
            "The test rows are still later."
        )
    return Split(rows, training, test, tuning, validation, located, tuple(notes))


def thinned(n_rows: int, most: int) -> Indices:
    """The numbers of at most `most` of `n_rows` rows, evenly spread."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).round().astype(np.intp)


def _labelled(incidents: Incidents, days: NDArray[np.datetime64]) -> tuple[Indices, list[str]]:
    kept, notes = np.ones(len(incidents), dtype=bool), []
    faults = {
        "without a type": incidents.table["type"].isna().to_numpy(),
        "without a date": ~incidents.dated,
        "with a count of 0": incidents.weights <= 0,
        # One mistyped year would otherwise count as the most recent history there is.
        "dated long after all the rest": days > _end(days, np.datetime64(incidents.last_day, "D")),
    }
    for fault, rows in faults.items():
        if left_out := (kept & rows).sum():
            notes.append(f"Rows left out {fault}: {left_out:,}.")
        kept &= ~rows
    if not kept.any():
        raise InputError(" ".join(["No row has both a type and a date.", *notes]))
    rows = np.flatnonzero(kept)
    return rows[np.argsort(days[rows], kind="stable")], notes


def _end(days: NDArray[np.datetime64], covered: np.datetime64) -> np.datetime64:
    """The last day that follows on from those `covered` without a long gap."""
    tail = np.unique(np.append(days[days > covered], covered))
    return tail[np.append(np.diff(tail) > _LONG_GAP, True).argmax()]


def _unlocated(incidents: Incidents, rows: Indices) -> list[str]:
    lacking = pd.Series(~incidents.located[rows])
    if not lacking.any():
        return []
    notes = [f"Rows left out without coordinates: {lacking.sum():,}."]
    by_type = lacking.groupby(incidents.table["type"].array[rows], observed=True).agg(["mean", "sum"])
    withheld = by_type[(by_type["mean"] > 0.9) & (by_type["sum"] >= 20)]
    if len(withheld):
        names = ", ".join(map(str, withheld.index[:5]))
        notes.append(f"The place is withheld for nearly all of {names}, so no model can predict those.")
    return notes


def _day(test_from: date | str) -> np.datetime64:
    try:
        return np.datetime64(test_from).astype("M8[D]")
    except ValueError:
        raise InputError(f"test_from must be a date such as 2024-03-25, not {test_from!r}.") from None


def _boundary(days: NDArray[np.datetime64]) -> np.datetime64 | None:
    """The day, among these sorted ones, from which on about a fifth of them lie."""
    firsts = np.flatnonzero(days[1:] != days[:-1]) + 1
    return days[firsts[np.abs(firsts - (1 - HELD_OUT) * len(days)).argmin()]] if len(firsts) else None


def _incident_numbers(incidents: Incidents) -> Indices | None:
    column = incidents.quality.incident_column
    return pd.factorize(incidents.table[column])[0] if column in incidents.table else None


def _parted(rows: Indices, late: NDArray[np.bool_], incident: Indices | None) -> tuple[Indices, Indices]:
    """Part the rows. An incident that began on the early side is no test, so its late rows go."""
    earlier, later = rows[~late], rows[late]
    if incident is not None:
        later = later[(incident[later] < 0) | ~np.isin(incident[later], incident[earlier])]
    return earlier, later
