"""Transformers that turn incidents into model inputs."""

from fastcrime.features.calendar import Calendar
from fastcrime.features.categories import CategoryCodes
from fastcrime.features.coding import ContrastCoding
from fastcrime.features.hotspot_distance import HotspotDistance
from fastcrime.features.place_type import PlaceType
from fastcrime.features.rain import Rain
from fastcrime.features.sampling import UnderSampled
from fastcrime.features.shares import Circle, NeighbourShares
from fastcrime.features.space_time import SpaceTime

__all__ = [
    "Calendar",
    "CategoryCodes",
    "Circle",
    "ContrastCoding",
    "HotspotDistance",
    "NeighbourShares",
    "PlaceType",
    "Rain",
    "SpaceTime",
    "UnderSampled",
]
