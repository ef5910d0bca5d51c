"""Which incidents a hotspot report counts, and which it can map."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from fastcrime import geo
from fastcrime.errors import InputError
from fastcrime.io import Incidents, Quality
from fastcrime.mapped import LEAST_INCIDENTS, chosen_types, on_one_point

# A boundary that holds this share of the located rows is taken to hold the unlocated ones too.
WHOLE_AREA_SHARE = 0.9


@dataclass(frozen=True)
class Selection:
    """The incidents of the chosen types.

    Attributes
    ----------
    types : tuple of str
        As the source spells them; empty if none was chosen.
    counted : Incidents
        Those in the study area, with or without a place.
    mapped : Incidents
        Those of them with a place that can be trusted.
    points : ndarray of shape (len(mapped), 2)
        Their places, in metres.
    everywhere : ndarray of shape (n, 2)
        The same for every type.
    projection : fastcrime.geo.Projection
    boundary : shapely geometry or None
        In metres.
    warnings : tuple of str
        What could mislead: likely placeholders, types that are mostly off the map, and faulty files.
    notes : tuple of str
        What else is not on the map.
    """

    types: tuple[str, ...]
    counted: Incidents
    mapped: Incidents
    points: NDArray[np.float64]
    everywhere: NDArray[np.float64]
    projection: geo.Projection
    boundary: Any
    warnings: tuple[str, ...]
    notes: tuple[str, ...]


def select(
    incidents: Incidents, types: str | Iterable[str] | None, boundary: Any, *, keep_placeholders: bool
) -> Selection:
    """Set aside strays, placeholders and what lies outside `boundary`, which is in degrees."""
    incidents.require("Mapping hotspots", place=True)
    table, located = incidents.table, incidents.located
    placed = geo.place(table["longitude"], table["latitude"])
    doubtful = geo.placeholders(placed.points) & placed.usable
    warnings = _name_placeholders(incidents.subset(doubtful), int(located.sum()), keep_placeholders)
    if not warnings and (fault := on_one_point(incidents, located)):
        warnings = [
            f"{fault} As it is, the maps and near repeats mean nothing, but the tables of change hold."
        ]
    usable = placed.usable & (keep_placeholders | ~doubtful)
    counted, projection, points, notes = (
        np.ones(len(table), bool),
        placed.projection,
        placed.points,
        [*placed.notes],
    )
    if boundary is not None:
        trusted = located & (keep_placeholders | ~doubtful)
        counted, usable, notes = _within(incidents, boundary, trusted)
        projection = geo.Projection.around(table["longitude"][usable], table["latitude"][usable])
        points, boundary = (
            projection.to_metres(table["longitude"], table["latitude"]),
            projection.geometry_to_metres(boundary),
        )

    names, chosen = chosen_types(incidents, types)
    on_the_map = chosen & usable & (incidents.weights > 0)
    if on_the_map.sum() < LEAST_INCIDENTS:
        raise InputError(
            f"Mapping hotspots needs at least {LEAST_INCIDENTS} incidents with a usable place, and there are "
            f"{on_the_map.sum():,} of {chosen.sum():,}. Take more types, a longer period or a larger area."
            + "".join(f" {warning}" for warning in warnings)
        )
    in_area = incidents if (chosen & counted).all() else incidents.subset(chosen & counted)
    mapped = incidents.subset(on_the_map)
    if off := len(in_area) - len(mapped):
        notes.append(
            f"Counted in the tables of change, but not on the maps: {off:,} of {len(in_area):,} rows."
        )
    warnings += _name_unmapped_types(in_area, mapped) + _name_faulty_files(incidents.quality)
    return Selection(
        tuple(map(str, names)),
        in_area,
        mapped,
        points.compress(on_the_map, axis=0),
        points.compress(usable, axis=0),
        projection,
        boundary,
        tuple(warnings),
        tuple(notes),
    )


def _within(
    incidents: Incidents, boundary: Any, trusted: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_], list[str]]:
    """Which rows to count, which to map, and what to say of the others."""
    shapely.prepare(boundary)
    inside = trusted & shapely.intersects_xy(
        boundary, incidents.table["longitude"], incidents.table["latitude"]
    )
    if not inside.any():
        west, south, east, north = boundary.bounds
        middle = incidents.table[["latitude", "longitude"]].median()
        raise InputError(
            f"No incident lies within the boundary. It spans latitudes {south:g} to {north:g} and longitudes "
            f"{west:g} to {east:g}; the incidents lie around {middle.iloc[0]:g}, {middle.iloc[1]:g}."
        )
    outside = int((trusted & ~inside).sum())
    notes = [f"Rows outside the boundary, of any type, left out: {outside:,}."] if outside else []
    if inside.sum() >= WHOLE_AREA_SHARE * trusted.sum():
        return inside | ~trusted, inside, notes
    if unplaced := int((~trusted).sum()):
        notes.append(
            f"Rows without a place left out, as the boundary holds only part of the data: {unplaced:,}."
        )
    return inside, inside, notes


def _name_placeholders(doubtful: Incidents, located: int, kept: bool) -> list[str]:
    fate = "It is on the maps as asked." if kept else "It is left off the maps; --keep-placeholders maps it."
    return [
        f"{rows:,} of {located:,} located rows lie on one coordinate (latitude {latitude:g}, longitude "
        f"{longitude:g}): a likely placeholder for an unknown place, not a hotspot. {fate}"
        for (latitude, longitude), rows in doubtful.table[["latitude", "longitude"]].value_counts().items()
    ]


def _name_unmapped_types(counted: Incidents, mapped: Incidents) -> list[str]:
    if "type" not in counted.table:
        return []
    rows, shown = (part.table["type"].value_counts() for part in (counted, mapped))
    hidden = rows[
        (shown.reindex(rows.index) < rows / 2) & (rows >= max(LEAST_INCIDENTS, len(counted) / 1000))
    ]
    named = ", ".join(f"{name} ({rows:,} rows)" for name, rows in hidden.items())
    return [
        f"The maps say little of these types, as most of their rows have no usable place: {named}."
    ] * bool(named)


def _name_faulty_files(quality: Quality) -> list[str]:
    said = []
    if quality.overlaps and not quality.merged_rows:
        said.append("The files overlap, which can fake a change or a near repeat. Use --merge-overlaps.")
    if any(" is cut short" in note for note in quality.notes):
        said.append("A file is cut short, so a change or a hotspot may only reflect which rows were lost.")
    return said
