"""Which rows have a place that can be trusted, and which lie in the study area."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime import geo
from fastcrime._engine.arrays import Mask
from fastcrime.errors import InputError, Note
from fastcrime.io import Incidents
from fastcrime.io.disclosure import LEAST_EVENTS, roughly
from fastcrime.io.values import TEXT
from fastcrime.selection.events import event_numbers

LEAST_INCIDENTS = 20  # To map. With fewer, a held-out fifth is under four incidents.
_NEARLY_ALL = 0.9  # A convention: what holds nine tenths of the located rows is taken to speak for them all.
# Points are area centres if the median one has 5 rows, and its nearest neighbour is over 300 m away. That distance
# is under 100 m for the blocks and map points of Chicago, Vancouver and Northern Ireland, and 3.6 km for ZIP codes.
_ROWS_AN_AREA, _AREA_SPACING_M, _MOST_AREAS = 5, 300, 10_000
# Conventions: of the 6 tallest stacks, one with 10 streets, of which none has a quarter, is a geocoder's fallback.
_MOST_FALLBACKS, _FALLBACK_STREETS = 6, 10
_TILES = 48  # A convention: tiles along each side of a boundary's box.


def judge_places(
    incidents: Incidents, boundary: Any, keep_placeholders: bool
) -> tuple[geo.Placement | None, dict[str, Mask], list[Note]]:
    """The rows in metres, the faults of their places by reason code, and a warning for each placeholder."""
    located, none = incidents.located, np.zeros(len(incidents), bool)
    faults = {"no_place": ~located, "placeholder": none, "stray": none, "outside_boundary": none}
    if boundary is not None:
        incidents.require("A `boundary`", place=True)
    if not located.any():
        return None, faults, []
    degrees = [incidents.table[axis].to_numpy() for axis in ("longitude", "latitude")]
    doubtful = geo.placeholders(np.column_stack(degrees)) | _geocoder_fallbacks(incidents, *degrees)
    faults["placeholder"] = none if keep_placeholders else doubtful
    warnings = _on_placeholders(incidents, doubtful, keep_placeholders)
    if boundary is None:
        placed = geo.place(*degrees, anchored=True)
        usable = placed.usable & ~faults["placeholder"]
        warnings += _on_area_centres(placed.points, usable)
        return replace(placed, usable=usable), faults | {"stray": placed.stray}, warnings

    trusted = located & ~faults["placeholder"]
    inside = trusted & _inside(boundary, *degrees)
    # A row without a place is taken to be inside only if nearly all the others are.
    outside = ~inside & (trusted | (inside.sum() < _NEARLY_ALL * trusted.sum()))
    projection = geo.Projection.around(
        *(axis[inside] if inside.any() else axis for axis in degrees)
    ).anchored()
    placed = geo.Placement(projection, projection.to_metres(*degrees), inside, none, ())
    return placed, faults | {"outside_boundary": outside}, warnings + _on_area_centres(placed.points, inside)


def _geocoder_fallbacks(
    incidents: Incidents, longitude: NDArray[np.float64], latitude: NDArray[np.float64]
) -> Mask:
    """The rows on tall stacks of unrelated addresses. A real place is on a street or two."""
    flagged, step = np.zeros(len(longitude), bool), len(longitude) // 100_000 + 1
    if "address" not in incidents.table:
        return flagged
    stacks = pd.Series(longitude[::step] + 1j * latitude[::step]).value_counts()
    tall = stacks[stacks >= max(geo.placement.PLACEHOLDER_RATIO * stacks.quantile(0.9), _FALLBACK_STREETS)]
    for point in tall.index[:_MOST_FALLBACKS]:
        rows = (longitude == point.real) & (latitude == point.imag)
        streets = (
            incidents.table["address"][rows].dropna().astype(TEXT).str.replace(r"^\W*\d\S*\s", "", regex=True)
        )
        shares = streets.value_counts(normalize=True)
        if len(shares) >= _FALLBACK_STREETS and shares.iloc[0] < 0.25:
            flagged |= rows
    return flagged


def _inside(boundary: Any, longitude: NDArray[np.float64], latitude: NDArray[np.float64]) -> Mask:
    import shapely

    shapely.prepare(boundary)
    # Most points lie in a tile that is wholly inside, and need no test of their own.
    x, y = (np.linspace(boundary.bounds[axis], boundary.bounds[axis + 2], _TILES + 1) for axis in (0, 1))
    tiles = shapely.box(x[:-1, np.newaxis], y[:-1], x[1:, np.newaxis], y[1:])
    within = np.pad(shapely.contains_properly(boundary, tiles), 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        column, row = (
            ((values - edges[0]) / (edges[1] - edges[0]) + 1).astype(np.intp).clip(0, _TILES + 1)
            for values, edges in ((longitude, x), (latitude, y))
        )
    inside = within[column, row]
    inside[~inside] = shapely.intersects_xy(boundary, longitude[~inside], latitude[~inside])
    if not inside.any():
        west, south, east, north = boundary.bounds
        raise InputError(
            f"No incident lies within the boundary. It spans latitudes {south:g} to {north:g} and longitudes "
            f"{west:g} to {east:g}; the incidents lie around {np.nanmedian(latitude):g}, {np.nanmedian(longitude):g}.",
            "no_rows",
            "boundary",
        )
    return inside


def _on_placeholders(incidents: Incidents, doubtful: Mask, kept: bool) -> list[Note]:
    fate = (
        "It is kept as asked."
        if kept
        else "They count as having no place; `keep_placeholders=True` keeps it."
    )
    if not doubtful.any():
        return []
    points = incidents.table.loc[doubtful, ["latitude", "longitude"]].assign(
        event=event_numbers(incidents)[doubtful]
    )
    stacks = points.groupby(["latitude", "longitude"])["event"].agg(["size", "nunique"])
    notes = []
    for point, rows, events in stacks.sort_values("size", ascending=False, kind="stable").itertuples():
        latitude, longitude = map("{:g}".format if events >= LEAST_EVENTS else roughly, point)
        text = (
            f"{rows:,} of {incidents.located.sum():,} located rows lie on one coordinate (latitude {latitude}, "
            f"longitude {longitude}): a likely placeholder for an unknown place, not a hotspot. {fate}"
        )
        notes.append(Note(text, "placeholder"))
    return notes


def _on_area_centres(points: NDArray[np.float64], usable: Mask) -> list[Note]:
    places = points.view(np.complex128)[usable, 0]
    if len(pd.unique(places[: 2 * _MOST_AREAS])) > _MOST_AREAS:
        return []
    rows = pd.Series(places).value_counts()
    if len(rows) < geo.placement.MIN_PLACES or rows.median() < _ROWS_AN_AREA:
        return []
    from scipy.spatial import KDTree

    distinct = np.column_stack([rows.index.to_numpy().real, rows.index.to_numpy().imag])
    if (apart_m := np.median(KDTree(distinct).query(distinct, [2])[0])) < _AREA_SPACING_M:
        return []
    text = (
        f"The {len(places):,} located rows lie on only {len(rows):,} points, typically {apart_m:,.0f} m apart. These "
        "are the centres of areas, such as ZIP codes, so they give counts by area and no places within one."
    )
    return [Note(text, "area_centres")]


def on_one_point(incidents: Incidents, rows: Mask, when: str = "") -> str:
    """What to say if these located `rows` nearly all share a coordinate and leave too few to map; else nothing."""
    longitude, latitude = (incidents.table[axis].to_numpy()[rows] for axis in ("longitude", "latitude"))
    if len(longitude) < LEAST_INCIDENTS:
        return ""
    # With so few rows elsewhere, the point would be most of these.
    east, north = (np.median(axis[: 2 * LEAST_INCIDENTS]) for axis in (longitude, latitude))
    there = int(((longitude == east) & (latitude == north)).sum())
    if len(longitude) - there >= LEAST_INCIDENTS or there < _NEARLY_ALL * len(longitude):
        return ""
    share = "All" if there == len(longitude) else f"{there:,} of the"
    return (
        f"{share} {len(longitude):,} located rows{when} lie on one coordinate (latitude {north:g}, longitude "
        f"{east:g}), which may stand for an unknown place. If the file has the real places, name them with "
        "`columns={'longitude': NAME, 'latitude': NAME}`."
    )
