"""Reports: one HTML file that opens offline. Each job's page is a module here, built from these parts."""

from fastcrime.report import charts, maps
from fastcrime.report.about import about_the_data, source_of, spread_over_districts
from fastcrime.report.blocks import Block, table
from fastcrime.report.colours import Scale
from fastcrime.report.page import Page

__all__ = [
    "Block",
    "Page",
    "Scale",
    "about_the_data",
    "charts",
    "maps",
    "source_of",
    "spread_over_districts",
    "table",
]
