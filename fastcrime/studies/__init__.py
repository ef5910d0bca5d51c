"""The protocols of three published studies of crime type, for any city's incidents."""

from fastcrime.stats.paired import PairedTest, paired_test
from fastcrime.studies.halifax import HalifaxStudy, halifax_study
from fastcrime.studies.louisville import LouisvilleStudy, louisville_study
from fastcrime.studies.sampling import example_rules
from fastcrime.studies.uk import UKStudy, uk_study

__all__ = [
    "HalifaxStudy",
    "LouisvilleStudy",
    "PairedTest",
    "UKStudy",
    "example_rules",
    "halifax_study",
    "louisville_study",
    "paired_test",
    "uk_study",
]
