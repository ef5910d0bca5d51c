"""Files that are one page of a longer reply. Only the whole source shows whether the other pages are there."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastcrime.errors import InputError, Note

USUAL_PAGE_ROWS = 1_000  # Socrata's default $limit, and the default of many ArcGIS servers.
# Where a reply gives the number of all its records, and how to ask for the others.
_TOTALS = {
    "total": "raise limit, or step through offset",  # CKAN
    "total_count": "use the export link, or step through offset",  # Opendatasoft
    "nhits": "use the export link, or step through start",
    "numberMatched": "step through startIndex, or follow the link named next",  # WFS, OGC API Features
    "totalFeatures": "step through startIndex",
    "@odata.count": "follow @odata.nextLink",
}
_MORE = {
    "exceededTransferLimit": "step through resultOffset",  # ArcGIS
    "@odata.nextLink": "follow @odata.nextLink",
    "next": "follow the link named next",
}
_IN_A_LAYER = re.compile(rb'"(exceededTransferLimit|numberMatched|totalFeatures)"\s*:\s*(true|\d{1,15})')
_EDGE_BYTES = 2**16  # A layer's own members stand before or after its features.


@dataclass(frozen=True)
class Paging:
    """What a file of `rows` records says of the whole reply: its `total`, or that there is `more`."""

    rows: int
    total: int | None = None
    more: bool = False
    remedy: str = ""


def paging_of(members: Mapping[str, Any], rows: int) -> Paging:
    """From the members of a JSON reply that stand beside its records."""
    total = next((key for key in _TOTALS if type(members.get(key)) is int), None)
    if total and members.get("total_was_estimated"):
        return Paging(rows, None, rows == members.get("limit"), _TOTALS[total])
    if total:
        return Paging(rows, members[total], remedy=_TOTALS[total])
    more = next((key for key in _MORE if members.get(key)), None)
    return Paging(rows, None, True, _MORE[more]) if more else Paging(rows)


def paging_of_layer(data: bytes, rows: int) -> Paging:
    """From GeoJSON or Esri JSON, which GDAL parses without these members."""
    found = _IN_A_LAYER.findall(data[:_EDGE_BYTES] + data[-_EDGE_BYTES:])
    return paging_of({key.decode(): value == b"true" or int(value) for key, value in found}, rows)


def check_pages(pages: Sequence[tuple[str, Paging]], allow_cut: bool | None) -> Note | None:
    """Refuse, or note, named files of like columns that stop before their reply's end.

    `allow_cut` is None where the user has no such choice.
    """
    rows = sum(paging.rows for _, paging in pages)
    name, last = max(pages, key=lambda page: (page[1].total or 0, page[1].more))
    # A reply's last page is no longer than the others, and does not say that there is more.
    ended = any(not paging.more and paging.rows <= last.rows for _, paging in pages)
    if rows < (last.total or 0) or (last.more and not ended):
        size = f"{rows:,} of its {last.total:,} records" if last.total else f"only its first {rows:,} records"
        fault = f"{name} is one page of a longer reply, and the source holds {size}."
        if allow_cut:
            return Note(f"{fault} The rest is missing.", "cut_short")
        anyway = "" if allow_cut is None else " `allow_cut=True` reads it as it is."
        raise InputError(
            f"{fault} Use the portal's download of the whole table; or {last.remedy}, and give all the pages "
            f"together.{anyway}",
            "cut_short",
        )
    if last.total is None and all(paging.rows == USUAL_PAGE_ROWS for _, paging in pages):
        return Note(
            f"{name} has exactly {USUAL_PAGE_ROWS:,} rows, so it may be one page of a longer reply, and any count "
            "too low. If it came from a portal's API, use its export link, or add $limit=50000 for Socrata.",
            "maybe_one_page",
        )
    return None
