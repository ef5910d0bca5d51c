"""Transformers that turn incidents into model inputs."""

from fastcrime.features.calendar import Calendar
from fastcrime.features.categories import CategoryCodes
from fastcrime.features.hotspot_distance import HotspotDistance
from fastcrime.features.shares import Circle, NeighbourShares
from fastcrime.features.space_time import SpaceTime

__all__ = ["Calendar", "CategoryCodes", "Circle", "HotspotDistance", "NeighbourShares", "SpaceTime"]
