"""Which columns a model may see.

A column of unknown meaning may hold the type in other words, the outcome, or the victim's age, and no test
can tell them all from a fair input. So only what is known to describe place or time is an input unless the
user asks, and even that is first tested for giving the type away.
"""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.association import SelectByCramersV, cramers_v_matrix
from fastcrime.classify.labels import Classes
from fastcrime.classify.split import thinned
from fastcrime.errors import InputError
from fastcrime.features.calendar import Calendar
from fastcrime.io import Incidents

RESTATES = "restates the type"
AFTERWARDS = "known only afterwards"
PEOPLE = "describes people"

_MOST_AREAS, _MOST_ADDED = 3, 20
_SCREENED_ROWS, _MAPPED_COLUMNS = 200_000, 20
_RESTATING_SKILL, _LEAST_CLASS_ROWS = 0.9, 10
# A part of the calendar says something about later dates only once it has come round.
_LEAST_DAYS = {"hour": 0, "weekday": 7, "day": 60, "month": 334}
_NOT_COLUMNS = "time", "longitude", "latitude", "type", "count"
_WORDS = {
    AFTERWARDS: r"\b(arrest|outcome|resol|dispos|clear|closed|status|updated|charge|convict|court|solved)",
    PEOPLE: r"\b(vic|vict|victims?|susp|suspects?|offenders?|perp|officers?|age|sex|gender|race|ethnic\w*"
    r"|descent|religion|nationality|domestic)\b",
}


@dataclass(frozen=True)
class Inputs:
    """What a model sees: coordinates, parts of the calendar, and columns of categories by their role."""

    place: bool
    calendar: tuple[str, ...]
    site: tuple[str, ...]
    areas: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(frozen=True)
class Screening:
    """The inputs and the reasons for them.

    Attributes
    ----------
    inputs : Inputs
    verdicts : pandas.DataFrame
        For each `column`: whether it is `used`, the `reason` if not, and its `cramers_v` with the class.
    association : pandas.DataFrame
        Bias-corrected Cramér's V between the class and the columns.
    cautions : tuple of str
        A sentence for each doubtful column that the user asked for.
    """

    inputs: Inputs
    verdicts: pd.DataFrame
    association: pd.DataFrame
    cautions: tuple[str, ...]


def screen(
    training: Incidents, classes: Classes, *, place: bool, use: Iterable[str] = (), ignore: Iterable[str] = ()
) -> Screening:
    """Choose the inputs from the training rows alone. `use` adds columns, and `ignore` removes inputs."""
    table = training.table.iloc[thinned(len(training), _SCREENED_ROWS)]
    label = np.minimum(classes.kinds(table["type"]), len(classes.types))
    calendar = Calendar(_calendar_parts(training)).transform(table)
    columns = table.drop(columns=[name for name in _NOT_COLUMNS if name in table])
    ignore = list(ignore)
    asked = _named(use, list(columns), "--use")
    unwanted = {name for name in calendar if name in map(column_key, ignore)}
    ignored = _named([name for name in ignore if column_key(name) not in unwanted], list(columns), "--ignore")
    ignored += [name for name in columns if column_key(name) in unwanted]
    if len(asked) > _MOST_ADDED:
        raise InputError(f"--use names {len(asked)} columns, and the limit is {_MOST_ADDED}.")

    # Our own "month" and the file's may both be there.
    shown = {part: f"{part} (of the time)" if part in columns else part for part in calendar}
    codes = pd.concat([calendar.rename(columns=shown), columns.apply(lambda c: pd.factorize(c)[0])], axis=1)
    selector = select_by_v(codes.where(codes >= 0), label)
    faults = {
        name: _fault(name, codes[name].to_numpy(), label, name in training.quality.restating_columns)
        for name in columns
    }
    reasons = _reasons(faults, training.quality.area_columns, set(selector.identifier_like_), asked, ignored)
    hidden = training.table["type"].isin(training.quality.hidden_hour_types).any()
    for part, name in shown.items():
        by_type = "hidden for some types" if part == "hour" and hidden else ""
        reasons[name] = "left out by --ignore" if part in unwanted else by_type

    verdicts = pd.DataFrame({"reason": reasons}).loc[codes.columns].rename_axis("column")
    verdicts = verdicts.assign(used=verdicts["reason"] == "", cramers_v=selector.scores_)
    verdicts = verdicts[["used", "reason", "cramers_v"]].sort_values(["used", "cramers_v"], ascending=False)
    used = [name for name in columns if not reasons[name]]
    site = tuple(name for name in used if name in ("premise", "address"))
    areas = tuple(name for name in used if name in training.quality.area_columns and name not in asked)
    parts = tuple(part for part, name in shown.items() if not reasons[name])
    inputs = Inputs(place, parts, site, areas, tuple(name for name in used if name not in site + areas))
    if not (place or parts or used):
        raise InputError(
            "There is nothing to predict the type from: no coordinates, address, premise, area or time of "
            "day. Name a column with --column, or add one with --use."
        )
    mapped = [name for name in verdicts.index if name not in selector.identifier_like_][:_MAPPED_COLUMNS]
    association = cramers_v_matrix(codes[mapped].assign(type=label)[["type", *mapped]], bias_correction=True)
    cautions = tuple(
        f"{name} is an input because of --use, though it {'is ' * (fault == AFTERWARDS)}{fault}."
        + " The scores are flattered by it." * (fault != PEOPLE)
        for name in used
        if (fault := faults[name]) in (RESTATES, AFTERWARDS, PEOPLE)
    )
    return Screening(inputs, verdicts, pd.DataFrame(association), cautions)


def select_by_v(codes: pd.DataFrame, label: NDArray[np.int32]) -> SelectByCramersV:
    """Fit the selector without its warning, as the report names the identifiers."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Not selected")
        return SelectByCramersV().fit(codes.assign(_none=0) if codes.empty else codes, label)


def column_key(name: str) -> str:
    """What two spellings of a column's name share."""
    return re.sub(r"[\W_]+", "", name).casefold()


def _calendar_parts(training: Incidents) -> list[str]:
    given = {"month": ["month"], "day": ["weekday", "day", "month"]}.get(
        training.precision or "", _LEAST_DAYS
    )
    days = (training.table["time"].max() - training.table["time"].min()).days
    return [part for part in given if days >= _LEAST_DAYS[part]]


def _named(names: Iterable[str], columns: list[str], option: str) -> list[str]:
    by_key = {column_key(name): name for name in columns}
    found = []
    for name in names:
        if name not in columns and column_key(name) not in by_key:
            near = [by_key[key] for key in get_close_matches(column_key(name), by_key)] or columns[:12]
            listed = f"Choose from {', '.join(map(repr, near))}." if near else "The file has none to choose."
            raise InputError(f"{option} {name!r} is not a column that can be an input. {listed}")
        found.append(name if name in columns else by_key[column_key(name)])
    return found


def _reasons(
    faults: dict[str, str], areas: Iterable[str], identifiers: set[str], asked: list[str], ignored: list[str]
) -> dict[str, str]:
    """Why each column is no input; empty if it is one."""
    sound_areas = [name for name in areas if faults.get(name) == "" and name not in ignored]
    reasons = {}
    for name, fault in faults.items():
        if name in ignored:
            reasons[name] = "left out by --ignore"
        elif name in asked:
            reasons[name] = ""
        elif fault or name in ("premise", "address", *sound_areas[:_MOST_AREAS]):
            reasons[name] = fault
        elif name in sound_areas:
            reasons[name] = f"{_MOST_AREAS} kinds of area are enough"
        else:
            reasons[name] = "nearly all values differ" if name in identifiers else "not known to be safe"
    return reasons


def _fault(name: str, codes: NDArray[np.intp], label: NDArray[np.int32], known_to_restate: bool) -> str:
    if known_to_restate or max(_skill(codes + 1, label), _skill(codes < 0, label)) > _RESTATING_SKILL:
        return RESTATES
    words = re.sub(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    for fault, pattern in _WORDS.items():
        if re.search(pattern, words):
            return fault
    return "has one value" if codes.min() == codes.max() else ""


def _skill(codes: NDArray[np.integer | np.bool_], label: NDArray[np.int32]) -> float:
    """How well the other rows with a row's value foretell the class that they foretell best, up to 1.

    This is the leave-one-out Brier skill. Unlike Cramér's V it is not raised by rare values, nor lowered
    because a column gives away only one class of several.
    """
    n_classes = label.max() + 1
    cells = codes.astype(np.intp) * n_classes + label
    inside = np.bincount(cells, minlength=(int(codes.max()) + 1) * n_classes).reshape(-1, n_classes)
    rows, totals = inside.sum(axis=1, keepdims=True), inside.sum(axis=0)
    judged = np.minimum(totals, len(label) - totals) >= _LEAST_CLASS_ROWS
    inside, share = inside[:, judged], totals[judged] / len(label)
    others = np.maximum(rows - 1, 1)
    missed = np.where(rows > 1, (rows - inside) / others, 1 - share)
    mistaken = np.where(rows > 1, inside / others, share)
    error = (inside * missed**2 + (rows - inside) * mistaken**2).sum(axis=0)
    return float((1 - error / (len(label) * share * (1 - share))).max(initial=0))
