"""What is in a set of incidents, and what is missing from it: the job behind `fastcrime inspect`."""

from fastcrime.overview.job import overview
from fastcrime.overview.places import Density, Places
from fastcrime.overview.result import Overview
from fastcrime.overview.trend import Trend
from fastcrime.selection.change import Change

__all__ = ["Change", "Density", "Overview", "Places", "Trend", "overview"]
