"""Transformers that turn incidents into model inputs."""

from fastcrime.features.calendar import Calendar
from fastcrime.features.categories import CategoryCodes
from fastcrime.features.coding import ContrastCoding
from fastcrime.features.degrees import DegreesAndDays
from fastcrime.features.hotspot_distance import HotspotDistance
from fastcrime.features.place_type import PlaceType
from fastcrime.features.rain import Rain
from fastcrime.features.random_points import RandomPointDistance
from fastcrime.features.rules import DerivedFeatures, Regroup, Rules, read_rules
from fastcrime.features.sampling import UnderSampled
from fastcrime.features.shares import NeighbourShares
from fastcrime.features.sites import Circle
from fastcrime.features.space_time import SpaceTime

__all__ = [
    "Calendar",
    "CategoryCodes",
    "Circle",
    "ContrastCoding",
    "DegreesAndDays",
    "DerivedFeatures",
    "HotspotDistance",
    "NeighbourShares",
    "PlaceType",
    "Rain",
    "RandomPointDistance",
    "Regroup",
    "Rules",
    "SpaceTime",
    "UnderSampled",
    "read_rules",
]
