"""`fastcrime inspect`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from fastcrime.cli.options import Source
from fastcrime.cli.output import Output
from fastcrime.progress import stage

if TYPE_CHECKING:
    from fastcrime.overview import Overview


def command(source: Source, out: Output) -> None:
    """Check the quality of incident files and chart them.

    Writes the clean table as incidents.parquet, which every other command reads.
    """
    from fastcrime.io import write_incidents
    from fastcrime.overview import overview
    from fastcrime.report.about import source_of
    from fastcrime.report.overview import overview_page
    from fastcrime.report.overview_findings import warnings

    incidents = source.read()
    with ThreadPoolExecutor(1) as beside:  # Arrow writes without the GIL.
        written = beside.submit(write_incidents, incidents, out.path("incidents.parquet"))
        found = overview(incidents)
        cautions = warnings(found, incidents)
        with stage("Writing"):
            page = overview_page(found, incidents)
            out.report(page)
            out.metrics(_metrics(found) | {"warnings": cautions, "source": asdict(incidents.quality)})
            written.result()
    gaps = f"Without a place: {found.without_place:,}. Without a date: {found.without_date:,}."
    out.say(
        f"{source_of(incidents)}. {gaps}", page.headline, *(f"Warning: {caution}" for caution in cautions)
    )


def _metrics(found: "Overview") -> dict[str, Any]:
    """The overview without its large arrays."""
    figures = {name: value for name, value in vars(found).items() if name not in ("trend", "places")}
    figures["association"] = None if found.association is None else found.association.to_dict()
    trend, places = found.trend, found.places
    return figures | {
        "months": trend.months if trend else [],
        "missing_months": trend.months_that_are("missing") if trend else [],
        "part_months": trend.months_that_are("part") if trend else [],
        "rows_outside_covered_months": trend.rows_outside if trend else 0,
        "change": trend.change if trend else None,
        "point_stacks": places.stacks if places else [],
        "stray_rows": places.placement.stray.sum() if places else 0,
    }
