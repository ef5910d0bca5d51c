"""OpenStreetMap extracts, as osmium takes them."""

import html
import re
from types import ModuleType
from typing import Any

from fastcrime.io.files.error_replies import refuse_error_reply
from fastcrime.io.files.sources import File, cut_short


def open_extract(osmium: ModuleType, file: File) -> Any:
    """The buffer of a .pbf or XML file, unless it is an error or a query that Overpass did not finish."""
    refuse_error_reply(file.name, file.head())
    data = file.read()
    if remark := re.search(rb"<remark>([^<]*)</remark>\s*</osm>\s*$", data[-4096:]):
        said = html.unescape(remark[1].decode(errors="replace")).strip()
        cut_short(file.name, f"Overpass stopped with {said!r}", None)
    return osmium.io.FileBuffer(data, "pbf" if file.suffix == ".pbf" else "osm")
