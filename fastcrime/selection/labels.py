"""What to call a place: its commonest values, its address, its beat and the nearest crossing."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from fastcrime._engine.arrays import Indices, Mask
from fastcrime.errors import InputError
from fastcrime.io.context.areas import AreaSource
from fastcrime.io.context.street_graph import StreetGraph, extent
from fastcrime.io.context.street_names import short_street
from fastcrime.io.context.streets import StreetLines, read_streets
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.io.recognise.columns import matches
from fastcrime.io.values import TEXT
from fastcrime.selection.areas import Areas, areas_of
from fastcrime.selection.rows import Selection

_BEAT_COLUMNS = (
    ".*beat.*",
    "(police|patrol)?(psa|post|sector|precinct)(name|id|no|number)?",
)  # In order of preference.
_CROSSING_M = 250.0  # A convention: a crossing farther from a place does not help to find it.


def commonest(
    table: pd.DataFrame, column: str, group: Indices, *, least: int = 1, distinctive: bool = False
) -> pd.Series:
    """The commonest value of a categorical `column` in each group that has one; ties go to the first.

    With `distinctive`, a value counts for less the more of its rows lie in other groups. One with under
    `least` rows in the group is not named.
    """
    if column not in table:
        return pd.Series(dtype=TEXT)
    return leading(table[column].array, group, least=least, distinctive=distinctive)["name"].rename(None)


def leading(
    values: pd.Categorical, group: Indices, *, least: int = 1, distinctive: bool = False, most: int = 1
) -> pd.DataFrame:
    """As `commonest`, for up to `most` values a group: the `name` of each and its `rows`, indexed by group."""
    codes, levels = values.codes, values.categories
    pairs, rows = np.unique((group.astype(np.int64) * len(levels) + codes)[codes >= 0], return_counts=True)
    groups, codes = np.divmod(pairs, max(len(levels), 1))
    order = np.lexsort([-(rows**2 / np.bincount(codes, rows)[codes] if distinctive else rows), groups])
    order = order[rows[order] >= least]
    order = order[np.arange(len(order)) - groups[order].searchsorted(groups[order]) < most]
    return pd.DataFrame({"name": levels[codes[order]].astype(TEXT), "rows": rows[order]}, groups[order])


def addresses_in(selection: Selection, place: Indices, among: Mask) -> pd.DataFrame:
    """The `name` of each place's main address, if it has five events `among` these rows there, and their `rows`.

    `place` has a number for each row of the selection, or -1.
    """
    rows = np.flatnonzero(among & selection.events.is_event & (place >= 0))
    rows = rows[~pd.Index(selection.event[rows]).duplicated()]  # One incident may be of several types.
    return leading(selection.addresses.array[rows], place[rows], least=LEAST_EVENTS, distinctive=True)


def beats_of(selection: Selection, area: str | None, areas: "AreaSource | None") -> Areas | None:
    """As `areas_of`, but by default the areas that one patrol covers, if the source has a column of them."""
    if area is None and areas is None:
        table = selection.incidents.table
        columns = [name for name in selection.incidents.quality.area_columns if name in table]
        named = (name for pattern in _BEAT_COLUMNS for name in columns if matches(name, pattern))
        area = next((name for name in named if table[name].notna().mean() > 0.5), None)
    return areas_of(selection, area, areas)


def beats_at(beats: Areas, place: Indices, centres: pd.DataFrame) -> pd.Series:
    """The beat of each place: the polygon around its centre, or else the beat that most of its rows name.

    `centres` has `longitude` and `latitude`, and is indexed by the numbers in `place`.
    """
    inside = place >= 0
    named = leading(beats.of_rows[inside], place[inside])["name"].reindex(centres.index)
    if beats.layer is None:
        return named
    return pd.Series(beats.at(centres["longitude"], centres["latitude"]), centres.index, TEXT).fillna(named)


def streets_around(selection: Selection, streets: Any) -> StreetLines | None:
    """Read any `streets`, as `read_streets` does, and refuse those of another city."""
    if streets is None:
        return None
    if isinstance(streets, StreetGraph):
        lines, levels = streets.projection.geometry_to_degrees(streets.lines), np.zeros(len(streets), np.intp)
        streets = StreetLines(lines, streets.names, levels, None, streets.notes, streets.credit)
    elif not isinstance(streets, StreetLines):
        streets = read_streets(streets)
    usable = selection.require_places("A map with `streets`").usable
    longitude, latitude = (selection.incidents.table[axis][usable] for axis in ("longitude", "latitude"))
    city = shapely.box(longitude.min(), latitude.min(), longitude.max(), latitude.max()).buffer(0.02)
    if usable.any() and not shapely.intersects(city, shapely.box(*shapely.total_bounds(streets.lines))):
        raise InputError(
            f"No incident lies near the `streets`. They span {extent(streets.lines)}; the incidents lie around "
            f"latitude {latitude.median():.1f}, longitude {longitude.median():.1f}.",
            "no_rows",
        )
    return streets


def crossings_near(streets: StreetLines, centres: pd.DataFrame) -> pd.Series:
    """The nearest crossing of two named streets to each `longitude` and `latitude`, as in "Elm St & 5th Ave"."""
    named = streets.names != ""
    lines, names, levels = streets.lines[named], streets.names[named], streets.levels[named]
    tree, found = shapely.STRtree(lines), {}
    for number, longitude, latitude in centres[["longitude", "latitude"]].itertuples():
        centre, reach = np.array([longitude, latitude]), _CROSSING_M / 111_200  # In degrees of latitude.
        stretch = np.array([np.cos(np.radians(latitude)), 1])
        box = (*centre - reach / stretch, *centre + reach / stretch)
        near = np.sort(tree.query(shapely.box(*box)))
        pieces, short = shapely.clip_by_rect(lines[near], *box), np.array([*map(short_street, names[near])])
        one, other = shapely.STRtree(pieces).query(pieces, predicate="intersects")
        # East and West Main Street are one street, and a bridge is no crossing.
        stems = pd.Series(short, dtype=TEXT).str.replace(r"^[NSEW] ", "", regex=True).to_numpy()
        meet = (stems[one] < stems[other]) & (levels[near][one] == levels[near][other])
        one, other = one[meet], other[meet]
        points, pair = shapely.get_coordinates(
            shapely.intersection(pieces[one], pieces[other]), return_index=True
        )
        if len(points):
            best = pair[np.hypot(*((points - centre) * stretch).T).argmin()]
            found[number] = f"{short[one[best]]} & {short[other[best]]}"
    return pd.Series(found, centres.index, TEXT)
