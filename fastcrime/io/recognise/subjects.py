"""What a file's own columns describe: areas, people, or what is known only afterwards."""

import re

import numpy as np
import pandas as pd

from fastcrime.io.incidents import Incidents
from fastcrime.io.recognise.columns import matches, patterns
from fastcrime.io.values import evenly

AFTERWARDS, PEOPLE = "known only afterwards", "describes people"
_WORDS = {
    AFTERWARDS: r"\b(arrest|outcome|resol|dispos|clear|closed|status|updated|charge|convict|court|solved)",
    PEOPLE: r"\b(vic|vict|victims?|susp|suspects?|offenders?|perp|officers?|age|sex|gender|race|ethnic\w*"
    r"|descent|religion|nationality|domestic)\b",
}
_MOST_AREAS = 100  # for a list that is still readable; a convention
_JUDGED_ROWS = 5_000  # A share found in so many rows has a standard error under 1%.
_ROWS_AN_AREA = 5  # Fewer show nothing of its extent; a convention.


def subjects_of(name: str) -> list[str]:
    """Which of `AFTERWARDS` and `PEOPLE` a column's name speaks of.

    Examples
    --------
    >>> subjects_of("VictAge"), subjects_of("Garage")
    (['describes people'], [])
    """
    words = re.sub(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return [subject for subject, pattern in _WORDS.items() if re.search(pattern, words)]


def district_column(incidents: Incidents) -> str | None:
    """The area column that best suits a short list: police districts if there are few enough, else the coarsest.

    A column that is mostly blank comes last, and before it one whose values are not one place each.
    """
    table, names = incidents.table, patterns("other")
    levels = {name: table[name].nunique() for name in incidents.quality.area_columns if name in table}
    found = [name for name in levels if levels[name] > 1]
    if len(found) < 2:
        return next(iter(found), None)
    rows = table.iloc[evenly(len(table), _JUDGED_ROWS)]
    filled = rows[found].notna().mean()
    scattered = _scattered(rows, found)
    return min(
        found,
        key=lambda name: (
            filled[name] < filled.max() / 2,
            name in scattered,
            levels[name] > _MOST_AREAS,
            not matches(name, names["district"]),
            levels[name],
            pd.api.types.is_numeric_dtype(table[name]),
        ),
    )


def _scattered(rows: pd.DataFrame, names: list[str]) -> set[str]:
    """The columns whose values recur all over the map, as beats do that are numbered afresh in each district."""
    names = [name for name in names if rows[name].count() >= _ROWS_AN_AREA * rows[name].nunique() > 0]
    points = rows.filter(["longitude", "latitude"]).dropna().rank()  # Ranks, for the sake of stray points.
    if len(points) > len(rows) / 2 and points.var().sum() > 0:
        # Halving a square explains 3/8 of the variance of its points; a convention asks for half of that.
        means = {name: points.groupby(rows[name], observed=True).transform("mean") for name in names}
        return {name for name in names if means[name].var().sum() < 3 / 16 * points.var().sum()}
    lesser = patterns("other")["within_district"]

    def standing(name: str) -> tuple[bool, bool, int]:
        return not matches(name, lesser), rows[name].astype(str).str.len().mean() > 3, rows[name].nunique()

    return {a for a in names for b in names if standing(a) < standing(b) and _crossed(rows[a], rows[b])}


def _crossed(one: pd.Series, other: pd.Series) -> bool:
    """Whether either column says next to nothing of the other, which two divisions of one map always do."""
    counts = pd.crosstab(one.to_numpy(), other.to_numpy()).to_numpy()
    if min(counts.shape) < 2:
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    excess = np.sum((counts - expected) ** 2 / expected) - np.prod(np.subtract(counts.shape, 1))
    return bool(excess / counts.sum() / (min(counts.shape) - 1) < 0.4**2)  # Cramér's V; a convention


def names_areas(column: str) -> bool:
    """Whether a column is called like one of areas. Any other may hold what a report must not name."""
    return matches(str(column), patterns("other")["area"])


def area_label(value: object) -> str:
    """A value as the name of an area, in which 7.0 is 7."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return f"{value:.0f}" if whole else " ".join(str(value).split())


def area_kind(column: str) -> str:
    """What to call the areas of a column.

    Examples
    --------
    >>> [area_kind(name) for name in ("DISTRICT_ID", "Community Area", "PSA", "name")]
    ['District', 'Community Area', 'PSA', 'Area']
    """
    kind = (
        re.sub(r"(?i)[ _](id|no|number|name|code)$", "", column).replace("_", " ")
        if names_areas(column)
        else "area"
    )
    return kind.capitalize() if kind.islower() or (kind.isupper() and len(kind) > 3) else kind


def area_name(column: str, area: object) -> str:
    """An area's name for a sentence. A bare number or code gets its kind, as in "Ward 7"."""
    label = area_label(area)
    return label if sum(map(str.isalpha, label)) > 2 else f"{area_kind(column)} {label}"
