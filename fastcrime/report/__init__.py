"""Reports: one HTML file that opens offline. Each job's page is a module here, built from these parts."""

from fastcrime.report import charts, maps
from fastcrime.report.about import about_the_data, source_of, spread_over_districts, start_page
from fastcrime.report.blocks import Block, table
from fastcrime.report.colours import Scale
from fastcrime.report.folder import Saved
from fastcrime.report.page import Page
from fastcrime.report.result import Result

__all__ = [
    "Block",
    "Page",
    "Result",
    "Saved",
    "Scale",
    "about_the_data",
    "charts",
    "maps",
    "source_of",
    "spread_over_districts",
    "start_page",
    "table",
]
