"""The credit that OpenStreetMap's licence asks of whatever is made from its data."""

from collections.abc import Iterable

import pandas as pd

from fastcrime.errors import Note
from fastcrime.io.recognise.columns import matching

OPENSTREETMAP = "\N{COPYRIGHT SIGN} OpenStreetMap contributors, ODbL, openstreetmap.org/copyright"


def has_osm_columns(names: Iterable[object]) -> bool:
    """Whether a table has the columns that GDAL, OSMnx, QuickOSM or Geofabrik give OpenStreetMap's objects."""
    return bool(matching(map(str, names), "osm(way)?id|osmtype|othertags"))


def credit_notes(*sources: str | pd.DataFrame | None) -> list[Note]:
    """A note for each distinct credit. A frame carries its own in ``attrs["credit"]``."""
    credits = (s.attrs.get("credit") if isinstance(s, pd.DataFrame) else s for s in sources)
    return [Note(f"Map data {credit}", "credit") for credit in dict.fromkeys(credits) if credit]
