"""The library's notes and errors as the command line shows them, with flags in place of parameters."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from fastcrime.errors import InputError
from fastcrime.messages.notes import PARAMETER

# Any other parameter is its own flag, less a unit: `cell_m` is --cell, and `test_from` is --test-from.
_FLAGS = {
    "address": "--scheduler",
    "folder": "--out",
    "types": "--type",
    "columns": "--column",
    "categories": "--category",
    "min_cluster_size": "--min-size",
    "day_first=False": "--month-first",
    "utc=False": "--local-time",
    "classes=None": "--classes all",
    "rows=None": "--all-rows",
}


def with_flags(text: str, flags: Collection[str]) -> str:
    """Spell each parameter that `text` names as one of the command's `flags`, if it has such a flag.

    Examples
    --------
    >>> with_flags("Use `cell_m=250`, `allow_cut=True` or `columns={'time': NAME}`.", ["--cell", "--column"])
    'Use --cell 250, `allow_cut=True` or --column time=NAME.'
    """

    def spelled(mention: re.Match[str]) -> str:
        name, value = mention.groups()
        whole = _FLAGS.get(f"{name}={value}")
        flag = whole or _FLAGS.get(name, "--" + name.removesuffix("_m").replace("_", "-"))
        if flag.split()[0] not in flags:
            return mention[0]
        if whole or value in (None, "True"):
            return flag
        if value.startswith("{"):
            pairs = re.findall(r"""['"](\w+)['"]: ('[^']*'|"[^"]*"|[^,}]+)""", value)
            return " ".join(f"{flag} {key}={'' if item == 'None' else item}" for key, item in pairs)
        return f"{flag} {value}"

    return PARAMETER.sub(spelled, text)


@contextmanager
def parameters_named(**names: str) -> Iterator[None]:
    """Rename parameters in the errors of a call whose arguments come from options of other names."""
    try:
        yield
    except InputError as error:
        text = PARAMETER.sub(lambda it: it[0].replace(it[1], names.get(it[1], it[1]), 1), str(error))
        raise InputError(text, error.code, names.get(error.parameter or "", error.parameter)) from error
