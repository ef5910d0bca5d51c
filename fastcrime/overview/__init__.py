"""What is in a set of incidents, and what is missing from it: the job behind `fastcrime inspect`."""

from fastcrime.overview.places import Density, Places
from fastcrime.overview.summary import Overview, overview
from fastcrime.overview.trend import Change, Trend

__all__ = ["Change", "Density", "Overview", "Places", "Trend", "overview"]
