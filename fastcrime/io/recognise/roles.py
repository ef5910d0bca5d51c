"""Which columns hold the type, address, premise and count."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime.errors import InputError
from fastcrime.io.recognise.columns import Columns, matches, patterns, rank
from fastcrime.io.values import name_key, numbers

_WORDY = r"[^\W\d]{2}|^[^\W\d]+$"


def find_roles(columns: Columns) -> dict[str, list[str]]:
    """The columns for each of these roles that the table has."""
    roles = {}
    for role, find in (("count", _counts), ("premise", _premises), ("address", _addresses), ("type", _types)):
        if role in columns.given:
            chosen = columns.given[role]
        else:
            found = find(columns)
            chosen = found[:1]
            columns.note_choice(role, chosen, found[1:])
        if chosen:
            roles[role] = chosen
            columns.taken.update(chosen)
    return roles


def _named(columns: Columns, role: str) -> list[str]:
    ranks = {name: rank(name, patterns(role)["named"]) for name in columns.free() if columns.filled(name)}
    found = [name for name, place in ranks.items() if place is not None]
    return sorted(found, key=lambda name: (columns.filled(name) < 0.2, ranks[name]))


def _counts(columns: Columns) -> list[str]:
    return [
        name for name in _named(columns, "count") if columns.share(name, r"^-?\d[\d.,\s]*(e[-+]\d+)?$") > 0.5
    ]


def _premises(columns: Columns) -> list[str]:
    found = sorted(_named(columns, "premise"), key=lambda name: columns.share(name, _WORDY) < 0.5)
    vague = [name for name in columns.free() if name_key(name) in ("location", "place")]
    return found or [n for n in vague if columns.share(n, f"^({patterns('premise')['words']})") > 0.5]


def _addresses(columns: Columns) -> list[str]:
    worded = [name for name in _named(columns, "address") if columns.share(name, _WORDY) > 0.5]
    return [name for name in worded if columns.share(name, r"^(point\s*\(|\{)") < 0.5]


def _types(columns: Columns) -> list[str]:
    """The best first: a category of offence in words, filled in for nearly all rows."""
    names, scores = patterns("type"), {}
    for name in columns.free():
        if matches(name, names["never"]) or name in columns.restating or not columns.filled(name):
            continue
        named, vague = rank(name, names["named"]), rank(name, names["vague"])
        names_offences = columns.share(name, names["words"]) >= 0.2
        words = columns.sample(name).to_pylist()
        free_text = len(words) > 50 and len(set(words)) > 0.9 * len(words)
        place: tuple[int, float]
        if named is not None:
            place = (0, named)
        elif names_offences and matches(name, names["grouped"]) and not free_text:
            place = (0, 1.5)
        elif vague is not None and not free_text:
            place = (1 if names_offences else 3, vague)
        elif names_offences and not free_text and np.mean([len(word) for word in words]) < 60:
            place = (2, len(set(words)))
        else:
            continue
        broad = columns.share(name, names["broad"]) > 0.8
        scores[name] = (_is_code(columns, name), columns.filled(name) < 0.6, broad, place)
    # Beside a column that names offences, one that names none in its rows says something else of them.
    plain = any(columns.share(n, names["words"]) >= 0.2 and not any(scores[n][:3]) for n in scores)
    silent = [
        n for n in scores if plain and len(columns.sample(n)) >= 5 and not columns.share(n, names["words"])
    ]
    found = sorted(scores, key=lambda name: (*scores[name][:3], name in silent, scores[name][3]))
    if found and _is_code(columns, found[0]):
        found = list(dict.fromkeys([*_spelled_out(columns, found[0]), *found]))
    columns.restating += [name for name in found[1:] if name in scores and scores[name][-1][0] < 3]
    return found


def _is_code(columns: Columns, name: str) -> bool:
    names = patterns("type")
    short = columns.share(name, names["code"]) > 0.8 and columns.share(name, names["words"]) < 0.2
    # A word in Chinese or Japanese is as short as a code.
    return (short and columns.share(name, r"^[ -~]+$") > 0.8) or columns.share(name, _WORDY) < 0.5


def _spelled_out(columns: Columns, code: str) -> list[str]:
    """The column that has one phrase for each code, whatever its name and language."""
    for name in columns.free():
        if columns.filled(name) >= 0.6 and not _is_code(columns, name):
            pairs = pd.DataFrame(
                dict(enumerate(column.to_pylist() for column in columns.rows([code, name])))
            ).dropna()
            kinds = len(pairs.drop_duplicates())
            # Columns of unique values would all agree.
            if 1 < kinds <= len(pairs) / 2 and pairs.nunique().min() >= 0.9 * kinds:
                return [name]
    return []


def restating_columns(columns: Columns) -> list[str]:
    """The columns without a role that give the type again, as a code or in other words."""
    names = patterns("type")
    return [
        name
        for name in columns.free()
        if name in columns.restating
        or (matches(name, [names["related"], *names["named"]]) and not matches(name, names["never"]))
    ]


def joined(table: pa.Table, names: list[str]) -> pa.ChunkedArray:
    """One column, or the words of several with spaces between."""
    if len(names) == 1:
        return table[names[0]]
    parts = [table[name].cast(pa.string()).fill_null("") for name in names]
    text = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, " "))
    return pc.if_else(pc.equal(text, ""), None, text)


def read_counts(columns: Columns, name: str, source: str) -> np.ndarray:
    """The number of offences in each row; a blank stands for one, and -1 cancels another."""
    column = columns.table[name]
    counts, blank = numbers(column, mark="thousands"), column.is_null().to_numpy()
    wrong = np.flatnonzero(~blank & ~((counts >= -1) & (counts < 1e9) & (counts == np.floor(counts))))
    if len(wrong):
        raise InputError(
            f"{source}: {name!r} is taken for a count of offences, but has the value "
            f"{column[wrong[0]].as_py()!r}. Mend it, or pass `columns={{'count': None}}` to count each row once.",
            "malformed",
        )
    counts = np.where(blank, 1, counts).astype(np.int64)
    if np.any(counts != 1) and counts.min() >= 0:
        columns.note(f"By {name!r}, {len(counts):,} rows stand for {counts.sum():,} offences.", "counts")
    if blank.any():
        columns.note(
            f"{blank.sum():,} row(s) with a blank {name!r} count as one offence each.", "blank_count"
        )
    return counts
