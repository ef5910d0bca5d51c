"""Phrases that stand in for an address, such as "UNKNOWN", and the points that are made up for them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime.errors import Note
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.io.recognise.columns import listed, patterns
from fastcrime.io.recognise.coordinates import Coordinates, point_name
from fastcrime.io.values import dictionary_coded, distinct, is_text, looked_up

_ONE_SPOT_DEGREES = 2e-4  # About 20 m: Vancouver's point for "unknown" has moved by 9 m over the years.


@dataclass(frozen=True)
class Addresses:
    """A `column` of addresses in which such phrases are blank, and the `rows` that had each."""

    column: pa.ChunkedArray
    rows: dict[str, np.ndarray]

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Addresses":
        if not is_text(column):
            return cls(column, {})
        coded = pa.chunked_array([dictionary_coded(column)])
        words, codes = distinct(coded)
        if not (phrases := _among(words, "unknown", "unnamed")).any():
            return cls(coded, {})
        blank = looked_up(np.append(phrases, False), codes)
        rows = np.flatnonzero(blank)
        by_code = pd.Series(rows).groupby(codes[rows]).indices
        by_phrase = {words[code].as_py(): rows[at] for code, at in by_code.items()}
        indices = pa.array(codes.clip(0), mask=blank | (codes < 0))
        return cls(pa.chunked_array([pa.DictionaryArray.from_arrays(indices, words)]), by_phrase)

    def without_made_up_points(self, places: Coordinates) -> Coordinates:
        """Set aside the one spot on which a geocoder has put most of the rows whose address is unknown."""
        unknown = _among(pa.array(list(self.rows), pa.string()), "unknown")
        for rows in compress(self.rows.values(), unknown):
            rows = rows[~np.isnan(places.longitude[rows])]
            if len(rows) < LEAST_EVENTS:
                continue
            points = np.column_stack([places.longitude[rows], places.latitude[rows]])
            middle = np.median(points, axis=0)
            piled = rows[np.abs(points - middle).max(axis=1) < _ONE_SPOT_DEGREES]
            if len(piled) >= LEAST_EVENTS and 2 * len(piled) > len(rows):
                places.longitude[piled] = places.latitude[piled] = np.nan
                found = Counter({point_name(complex(*middle)): len(piled)})
                places = replace(places, placeholders=places.placeholders + found)
        return places


def address_notes(columns: Iterable[Addresses]) -> list[Note]:
    """A note on the phrases in all these columns, if there are any."""
    found = sum(
        (Counter({text: len(rows) for text, rows in c.rows.items()}) for c in columns), Counter[str]()
    )
    commonest = listed(text for text, _ in found.most_common(3))
    text = f"{found.total():,} row(s) have no address, only a phrase such as {commonest}."
    return [Note(text, "no_address")] if found else []


def _among(words: pa.Array, *kinds: str) -> np.ndarray:
    """Which words are phrases of these kinds in names.toml."""
    rules = patterns("address")
    phrases = "|".join(phrase for kind in kinds for phrase in rules[kind])
    pattern = f"^{rules['before']}({phrases}){rules['after']}$"
    return pc.match_substring_regex(words, pattern, ignore_case=True).to_numpy(zero_copy_only=False)
