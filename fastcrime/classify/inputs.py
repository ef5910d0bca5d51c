"""Which columns a model may see.

A column of unknown meaning may hold the type in other words, the outcome, or the victim's age, and no test
can tell them all from a fair input. So only what is known to describe place or time is an input unless the
user asks, and even that is first tested for leaking the type.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.association import SelectByCramersV, cramers_v_matrix
from fastcrime.classify.labels import Classes
from fastcrime.classify.split import evenly_spaced
from fastcrime.errors import IdentifierWarning, InputError, Note
from fastcrime.features.calendar import PARTS, Calendar
from fastcrime.io import Incidents
from fastcrime.io.incidents import MARKS
from fastcrime.io.recognise.subjects import AFTERWARDS, PEOPLE, subjects_of
from fastcrime.io.values import name_key

RESTATES = "restates the type"
CALENDAR_PARTS = {None: (), "month": ("month",), "day": ("weekday", "day", "month"), "minute": tuple(PARTS)}

_MOST_AREAS, _MOST_ADDED, _SCREENED_ROWS, _MAPPED_COLUMNS = 3, 20, 200_000, 20  # Conventions that bound time.
_RESTATING_SKILL, _LEAST_CLASS_ROWS = 0.9, 10  # Conventions. Copying the class gives a skill of 1.
# A part of the calendar says something about later dates only once it has come round.
_LEAST_DAYS = {"hour": 0, "weekday": 7, "day": 60, "month": 334}
_NOT_COLUMNS = "time", "longitude", "latitude", "type", "count", "time_end", "reported", *MARKS
_SITE = "premise", "address"
_CAUTIONS = {
    RESTATES: ("restates_type", "restates the type, which flatters the scores"),
    AFTERWARDS: ("known_afterwards", "is known only afterwards, which flatters the scores"),
    PEOPLE: ("describes_people", "describes people, not places"),
}


@dataclass(frozen=True)
class InputColumns:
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
    inputs : InputColumns
    verdicts : pandas.DataFrame
        For each `column`: whether it is `used`, the `reason` if not, and its `cramers_v` with the class.
    association : pandas.DataFrame
        Bias-corrected Cramér's V between the class and the columns.
    cautions : tuple of Note
        A sentence for each doubtful column that the user asked for.
    """

    inputs: InputColumns
    verdicts: pd.DataFrame
    association: pd.DataFrame
    cautions: tuple[Note, ...]


def screen(
    training: Incidents, classes: Classes, *, place: bool, use: Iterable[str] = (), ignore: Iterable[str] = ()
) -> Screening:
    """Choose the inputs from the training rows alone. `use` adds columns, and `ignore` removes inputs."""
    table = training.table.iloc[evenly_spaced(len(training), _SCREENED_ROWS)]
    label = classes.labels(table["type"])
    columns = [name for name in table if name not in _NOT_COLUMNS]
    # The file may have a column "month" of its own.
    parts = {f"{part} (of the time)" if part in columns else part: part for part in _calendar_parts(training)}
    calendar = Calendar(list(parts.values())).transform(table).set_axis(list(parts), axis=1)
    codes = calendar.assign(**{name: pd.factorize(table[name])[0] for name in columns})
    asked = _named(use, columns, "use")
    if len(asked) > _MOST_ADDED:
        raise InputError(f"`use` names {len(asked)} columns, and the limit is {_MOST_ADDED}.", "over_limit")
    ignored = _named(ignore, [*columns, *parts, *PARTS], "ignore")
    ignored += [name for name, part in parts.items() if part in map(name_key, ignored)]

    quality = training.quality
    faults = {
        name: _fault(name, codes[name].to_numpy(), label, name in quality.restating_columns)
        for name in columns
    }
    hidden = training.table["type"].isin(quality.hidden_hour_types).any()
    faults |= {
        name: "hidden for some types" if hidden and part == "hour" else "" for name, part in parts.items()
    }
    strengths, identifiers = strengths_of(codes, label)
    reasons = _reasons(faults, [*parts, *_SITE], quality.area_columns, identifiers, asked, ignored)
    used = [name for name in codes if not reasons[name]]
    if not (place or used):
        raise InputError(
            "There is nothing to predict the type from: no coordinates, address, premise, area or time of "
            "day. Name a column with `columns`, or add one with `use`.",
            "missing_column",
        )
    inputs = InputColumns(
        place=place,
        calendar=tuple(parts[name] for name in used if name in parts),
        site=tuple(name for name in used if name in _SITE),
        areas=tuple(name for name in used if name in quality.area_columns),
        added=tuple(name for name in used if name not in (*parts, *_SITE, *quality.area_columns)),
    )
    rows = [(name, name in used, reasons[name], strengths[name]) for name in codes]
    verdicts = pd.DataFrame(rows, columns=["column", "used", "reason", "cramers_v"]).set_index("column")
    verdicts = verdicts.sort_values(["used", "cramers_v"], ascending=False)
    varied = [name for name in verdicts.dropna().index if name not in identifiers][:_MAPPED_COLUMNS]
    association = cramers_v_matrix(codes.assign(type=label)[["type", *varied]], bias_correction=True)
    cautions = tuple(
        Note(f"{name} {words}. It is an input only because of `use`.", code, "use")
        for name in used
        for fault, (code, words) in _CAUTIONS.items()
        if faults[name] == fault
    )
    return Screening(inputs, verdicts, pd.DataFrame(association), cautions)


def strengths_of(codes: pd.DataFrame, label: NDArray[np.int32]) -> tuple[pd.Series, list[str]]:
    """Each column's Cramér's V with the class, and the columns in which nearly all values differ."""
    if codes.empty:
        return pd.Series(dtype=float), []
    with warnings.catch_warnings(action="ignore", category=IdentifierWarning):  # The report names them.
        selector: Any = SelectByCramersV().fit(codes.where(codes >= 0), label)
    return pd.Series(selector.scores_, codes.columns), list(selector.identifier_like_)


def _calendar_parts(training: Incidents) -> list[str]:
    days = (training.table["time"].max() - training.table["time"].min()).days
    return [part for part in CALENDAR_PARTS[training.precision] if days >= _LEAST_DAYS[part]]


def _named(names: Iterable[str], columns: list[str], parameter: str) -> list[str]:
    by_key = {name_key(name): name for name in reversed(columns)}
    found = []
    for name in names:
        if name not in columns and name_key(name) not in by_key:
            near = [by_key[key] for key in get_close_matches(name_key(name), by_key)] or columns[:12]
            listed = f"Choose from {', '.join(map(repr, near))}." if near else "The file has none to choose."
            raise InputError(
                f"`{parameter}` names {name!r}, which is not a column that can be an input. {listed}",
                "unknown_column",
            )
        found.append(name if name in columns else by_key[name_key(name)])
    return found


def _reasons(
    faults: dict[str, str],
    safe: list[str],
    areas: Iterable[str],
    identifiers: list[str],
    asked: list[str],
    ignored: list[str],
) -> dict[str, str]:
    """Why each column is no input; empty if it is one."""
    sound_areas = [name for name in areas if faults.get(name) == "" and name not in ignored]
    reasons = {}
    for name, fault in faults.items():
        if name in ignored:
            reasons[name] = "left out by `ignore`"
        elif name in asked:
            reasons[name] = ""
        elif fault or name in (*safe, *sound_areas[:_MOST_AREAS]):
            reasons[name] = fault
        elif name in sound_areas:
            reasons[name] = f"{_MOST_AREAS} kinds of area are enough"
        else:
            reasons[name] = "nearly all values differ" if name in identifiers else "not known to be safe"
    return reasons


def _fault(name: str, codes: NDArray[np.intp], label: NDArray[np.int32], known_to_restate: bool) -> str:
    if known_to_restate or max(_skill(codes + 1, label), _skill(codes < 0, label)) > _RESTATING_SKILL:
        return RESTATES
    if subjects := subjects_of(name):
        return subjects[0]
    return "has one value" if codes.min() == codes.max() else ""


def _skill(codes: NDArray[np.integer | np.bool_], label: NDArray[np.int32]) -> float:
    """How well the other rows with a row's value predict the class that they predict best, up to 1.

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
