"""Readers for police exports, and for the tables and map layers that go with them."""

from fastcrime.io.incidents import Incidents, Precision
from fastcrime.io.quality import FileRead, Overlap, PassedOver, Placeholder, Quality
from fastcrime.io.reader import read_incidents

__all__ = [
    "FileRead",
    "Incidents",
    "Overlap",
    "PassedOver",
    "Placeholder",
    "Precision",
    "Quality",
    "read_incidents",
]
