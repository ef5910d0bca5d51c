"""What a file's own columns describe: areas, people, or what is known only afterwards."""

import re
from numbers import Real

from fastcrime.io import Incidents

AFTERWARDS, PEOPLE = "known only afterwards", "describes people"
_WORDS = {
    AFTERWARDS: r"\b(arrest|outcome|resol|dispos|clear|closed|status|updated|charge|convict|court|solved)",
    PEOPLE: r"\b(vic|vict|victims?|susp|suspects?|offenders?|perp|officers?|age|sex|gender|race|ethnic\w*"
    r"|descent|religion|nationality|domestic)\b",
}
_MOST_AREAS = 100  # for a list that is still readable; a convention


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
    """The area column that best suits a short list: districts if there are few enough, else the coarsest."""
    table = incidents.table
    levels = {name: table[name].nunique() for name in incidents.quality.area_columns if name in table}
    return min(
        (name for name in levels if levels[name] > 1),
        key=lambda name: (levels[name] > _MOST_AREAS, "district" not in name.lower(), levels[name]),
        default=None,
    )


def area_name(column: str, area: object) -> str:
    """An area's name, which for a bare number includes its kind, as in "Ward 7"."""
    return f"{column} {area:.0f}" if isinstance(area, Real) else str(area)
