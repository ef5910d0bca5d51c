"""Transformers that turn incidents into model inputs."""

from fastcrime.features.hotspot_distance import HotspotDistance
from fastcrime.features.space_time import SpaceTime

__all__ = ["HotspotDistance", "SpaceTime"]
