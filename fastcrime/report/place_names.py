"""How pages and sheets say where a place is, and what happens there.

A place is a row with a `longitude` and `latitude`, and perhaps an `address`, a `main_address` and a `crossing`.
Its address is where its incidents happened if it is the main address, and otherwise only a landmark.
"""

import re
from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.report.print_table import Line

if TYPE_CHECKING:
    from fastcrime.selection import Selection

_SAYS_NEAR = re.compile(r"(on or )?near ", re.IGNORECASE)  # As data.police.uk's addresses start.


def locating(place: pd.Series, *, exact: bool = False) -> list[Line]:
    """Up to two lines that say where a place is: the best it has of an address, a crossing and coordinates.

    With `exact`, the address is never taken for a landmark.
    """
    names = _names(place, exact)
    lines = [*map(Line, names), Line(f"{place['latitude']:.4f}, {place['longitude']:.4f}", "soft")]
    return [Line(lines[0].text, "strong"), *lines[1:2]]


def name_of(place: pd.Series, *, exact: bool = False) -> str:
    """The first of those lines."""
    return locating(place, exact=exact)[0].text


def around(place: pd.Series, *, exact: bool = False) -> str:
    """The same for the middle of a sentence, as in ", around Elm St & 5th Ave,". Empty for a place without a name."""
    return f", {with_preposition('around', names[0])}," if (names := _names(place, exact)) else ""


def with_preposition(word: str, name: str) -> str:
    """A name after this `word`, unless it starts with a preposition of its own.

    Examples
    --------
    >>> with_preposition("at", "Kinnear St"), with_preposition("at", "On or near Elm Road")
    ('at Kinnear St', 'on or near Elm Road')
    """
    return name[0].lower() + name[1:] if _SAYS_NEAR.match(name) else f"{word} {name}"


def _names(place: pd.Series, exact: bool) -> list[str]:
    address, main, crossing = (
        place[name] if pd.notna(place.get(name)) else "" for name in ("address", "main_address", "crossing")
    )
    if exact or address == main:
        return [name for name in (address, crossing) if name]
    landmark = address if not address or _SAYS_NEAR.match(address) else f"Near {address}"
    return [name for name in (crossing, landmark) if name]


def in_prose(name: str) -> str:
    """A type or premise in small letters, but for its abbreviations.

    Examples
    --------
    >>> in_prose("MOTOR VEHICLE THEFT"), in_prose("Theft from ATM")
    ('motor vehicle theft', 'theft from ATM')
    """
    return " ".join(word if word.isupper() and not name.isupper() else word.lower() for word in name.split())


def noun(selection: "Selection", number: int = 2) -> str:
    """What a headline calls so many of the chosen incidents, as in "robbery incidents"."""
    types = [in_prose(str(name)) for name in selection.types]
    kind = f"{' and '.join(types)} " if 0 < len(types) < 3 and sum(map(len, types)) <= 40 else ""
    return f"{kind}incident{'' if number == 1 else 's'}"
