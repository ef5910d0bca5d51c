"""Forecasts by street segment: the street graph, its snapshots, and models from trees to graph networks."""

from fastcrime.io.context.street_graph import StreetGraph, street_graph
from fastcrime.io.context.streets import STREET_CLASSES, download_streets
from fastcrime.streets.inputs import Inputs
from fastcrime.streets.job import forecast_streets
from fastcrime.streets.lattice import synthetic_streets
from fastcrime.streets.literal import STUDY_CLASSES
from fastcrime.streets.result import Evaluation, StreetForecast
from fastcrime.streets.snapshots import Snapshots, take_snapshots
from fastcrime.streets.split import Split, split_periods
from fastcrime.streets.surroundings import PLACE_CATEGORIES, area_values, count_places

__all__ = [
    "PLACE_CATEGORIES",
    "STREET_CLASSES",
    "STUDY_CLASSES",
    "Evaluation",
    "Inputs",
    "Snapshots",
    "Split",
    "StreetForecast",
    "StreetGraph",
    "area_values",
    "count_places",
    "download_streets",
    "forecast_streets",
    "split_periods",
    "street_graph",
    "synthetic_streets",
    "take_snapshots",
]
