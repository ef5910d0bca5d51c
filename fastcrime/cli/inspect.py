"""`fastcrime inspect`."""

from typing import TYPE_CHECKING

from fastcrime.cli.options import Source

if TYPE_CHECKING:
    from fastcrime.overview import Overview


def command(source: Source) -> "Overview":
    """Check the quality of incident files and chart them.

    Writes the clean table as incidents.parquet, which every other command reads.
    """
    from fastcrime.overview import overview

    return overview(source.select())
