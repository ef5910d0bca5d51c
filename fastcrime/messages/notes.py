"""Sentences for the user that code can tell apart without reading them.

A note or an error names a parameter as Python spells it, in backticks: `since`, `allow_cut=True`,
`columns={'time': NAME}`. The command line shows each as its flag.
"""

import re
from collections.abc import Iterable
from typing import Self

PARAMETER = re.compile(r"`(X|[a-z_]+)(?:=([^`]+))?`")


class Note(str):
    """A sentence on what was assumed or set aside, or on what could mislead.

    Attributes
    ----------
    code : str
        What kind of note it is, such as "cut_short". Test this, since the wording may change.
    parameter : str or None
        The argument that it concerns. By default, the first that the sentence names.

    Examples
    --------
    >>> note = Note("The files overlap. `merge_overlaps=True` counts a row once.", "overlap")
    >>> note.code, note.parameter
    ('overlap', 'merge_overlaps')
    """

    code: str
    parameter: str | None

    def __new__(cls, text: str, code: str, parameter: str | None = None) -> Self:
        note = super().__new__(cls, text)
        note.code, note.parameter = code, parameter or first_parameter(text)
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, str | None]]:
        return type(self), (str(self), self.code, self.parameter)


def first_parameter(text: str) -> str | None:
    return found[1] if (found := PARAMETER.search(text)) else None


def has_code(notes: Iterable[str], code: str) -> bool:
    return any(isinstance(note, Note) and note.code == code for note in notes)
