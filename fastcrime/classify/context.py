"""Inputs from other files: the type of place, and rain."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastcrime.classify.archive import Fields
from fastcrime.errors import Note
from fastcrime.features.place_type import PlaceType
from fastcrime.features.rain import Rain
from fastcrime.io import Incidents
from fastcrime.io.context.credit import credit_notes
from fastcrime.io.context.weather import Weather
from fastcrime.io.values import TEXT

PLACE_TYPE, RAIN = "place type (catalogue)", "rain (weather)"

_NOWHERE = 999.0  # In a saved catalogue, a missing coordinate.


def with_context(
    incidents: Incidents, places: pd.DataFrame | None, weather: Weather | None
) -> tuple[Incidents, list[str], list[Note]]:
    """The incidents with what the catalogue and the weather say of each row, the columns added, and notes."""
    table, added = incidents.table, {}
    notes: list[Note] = []
    if places is not None:
        linker = PlaceType(places)
        links = linker.link(table)
        somewhere = incidents.located | ("address" in table and table["address"].notna().to_numpy())
        added[PLACE_TYPE] = links["place_type"].where(somewhere)
        notes += [linker.describe(links), *credit_notes(places)]
    if weather is not None:
        incidents.require("`weather`", time="day")
        added[RAIN] = Rain(weather.days).transform(table)["rain"].map({0: "dry", 1: "wet"})
        notes.append(weather.note)
    return replace(incidents, table=table.assign(**added)), list(added), notes


def catalogue_state(places: pd.DataFrame) -> dict[str, Any]:
    """A catalogue of places as arrays and lists of distinct texts."""
    credit = {"credit": places.attrs["credit"]} if "credit" in places.attrs else {}
    places = places.reindex(columns=["longitude", "latitude", "category", "address"])
    state = {name: places[name].fillna(_NOWHERE).to_numpy(np.float64) for name in ("longitude", "latitude")}
    for name in ("category", "address"):
        codes, levels = pd.factorize(places[name].astype(TEXT))
        state[name] = {"codes": codes, "levels": levels.tolist()}
    return state | credit


def restore_catalogue(fields: Fields) -> pd.DataFrame:
    longitude = fields.array("longitude", np.float64, (None,), -360, _NOWHERE)
    latitude = fields.array("latitude", np.float64, longitude.shape, -90, _NOWHERE)
    places = pd.DataFrame({"longitude": longitude, "latitude": latitude})
    places.loc[(longitude > 360) | (latitude > 90)] = np.nan
    for name in ("category", "address"):
        part = fields.part(name)
        levels = part.texts("levels")
        codes = part.array("codes", np.int64, longitude.shape, -1, len(levels) - 1)
        places[name] = pd.Categorical.from_codes(codes, levels).astype(TEXT)
    if places["category"].isna().all():
        raise ValueError("its catalogue of places is empty")
    if fields.has("credit"):
        places.attrs["credit"] = fields.text("credit")
    return places
