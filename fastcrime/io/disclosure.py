"""What a file that is passed on may say of a place: the rules that every job shares."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from fastcrime.io.values import TEXT

LEAST_EVENTS = 5  # A convention of statistical disclosure control: no smaller group is named or stored.
GRID_M = 100.0  # A convention: about a city block.

# Saved models look addresses up in the form that these patterns give, so they are part of the file's format.
_UNIT_WORD = (
    "apartment|apto|flat|unit|suite|ste|room|rm|bldg|building|floor|flr|fl|lot|spc|space|trlr|trailer"
)
_LABEL = r"(?:[a-z]{0,3}-?\d[\w/-]*|[a-z]\b(?:-\w+)?)"
_SHORT_KIND = "st|ave?|rd|dr|blvd|ln|ct|pl|way|cir|ter|pkwy"
_KIND = f"{_SHORT_KIND}|street|avenue|road|drive|boulevard|lane|court|place"
_HOUSE, _DIRECTION = r"^\d\S* (?:.* )?\S\S+", r"\.?(?: [nsew]| [ns][ew])?"
_UNITS = (  # What a group matches stays.
    # "Apt 4B", "#12" and "2nd floor", but not "Parking Lot 5" or "Highway #7".
    r"(\bparking lot\b|^(?:hwy|highway) *#\d+)|[ ,-]*\(?(?:\b\d+(?:st|nd|rd|th) (?:floor|flr|fl)\b"
    rf"|(?:#|\bapt\b)[ .:#]*(?:no\.? *)?\w[\w/-]*|\b(?:apt|{_UNIT_WORD})(?:[ .:#]+(?:no\.? *)?{_LABEL}|\d[\w/-]*))\)?",
    # "12 Main Street 4B" and "12 Main Street, 4", but not "12 Main Street N".
    rf"({_HOUSE} (?:{_KIND}){_DIRECTION})(?:[ ,-]+(?:[a-z]-?\d{{1,4}}|\d{{1,4}}-?[a-z]|[a-df-mo-rt-vx-z])"
    r"|, *\d{1,3})(,.*)?$",
    # "12 Main St 4", as dispatch systems write it, but not "12 County Rd 4" or "12 Farm Road 4".
    rf"^(.*\b(?:county|state) rd \d+)$|({_HOUSE} (?:{_SHORT_KIND}){_DIRECTION})[ -]+\d{{1,4}}(,.*)?$",
    # "3/12 High St", but not "1/2 Main St".
    r"^(1/2 )|^[a-z]?\d+[a-z]? ?/ ?(\d+[a-z]? )",
)
_KEPT = r"\1", r"\1\2", r"\1\2\3", r"\1\2"


def without_units(addresses: pd.Series) -> pd.Series:
    """The addresses without flat or unit numbers, as categories, so that the flats of a house count as one.

    Examples
    --------
    >>> without_units(pd.Series(["12 Main St Apt 4B", "Flat 3, 12 Main St", "12 Main St #7", None])).tolist()
    ['12 Main St', '12 Main St', '12 Main St', nan]
    """
    values = addresses.astype("category").cat
    given = pa.array(values.categories.astype(TEXT).to_numpy(object), pa.string())
    given = pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(given)), " ")
    suspects = pc.match_substring_regex(given, "|".join(_UNITS), ignore_case=True)  # Quicker than replacing.
    texts = given.filter(suspects)
    for pattern, kept in zip(_UNITS, _KEPT, strict=True):
        texts = pc.replace_substring_regex(texts, f"(?i){pattern}", kept)
    texts = pc.replace_with_mask(given, suspects, pc.utf8_trim(texts, " ,-"))
    house, houses = pd.factorize(texts.to_pandas().replace("", None), sort=True)
    codes = np.append(house, -1).astype(values.codes.dtype)[values.codes]
    return pd.Series(pd.Categorical.from_codes(codes, houses), addresses.index)


def snapped(metres: ArrayLike, grid_m: float = GRID_M) -> NDArray[np.float64]:
    """Move each coordinate to the middle of its square of the grid."""
    return (np.floor(np.asarray(metres, np.float64) / grid_m) + 0.5) * grid_m


def roughly(coordinate: float) -> str:
    """A coordinate that may be one incident's, for a note: to a tenth, and to at most three digits.

    Examples
    --------
    >>> [roughly(value) for value in (41.88231, -0.01274, -122.4194, 1176543.0)]
    ['41.9', '0', '-122', '1180000']
    """
    return f"{float(f'{round(coordinate, 1):.3g}') + 0:.10g}"


def nameable(values: pd.Series, is_event: NDArray[np.bool_]) -> pd.Series:
    """The values as categories, with those missing that under five of the rows marked `is_event` have.

    Examples
    --------
    >>> nameable(pd.Series([*"aaaaabbbbb"]), np.arange(10) < 9).cat.categories.tolist()
    ['a']
    """
    values = values.astype("category")
    codes, levels = values.cat.codes.to_numpy().astype(np.intp), values.cat.categories
    events = np.bincount(codes + 1, is_event, len(levels) + 1)[1:]
    return values.cat.set_categories(levels[events >= LEAST_EVENTS])
