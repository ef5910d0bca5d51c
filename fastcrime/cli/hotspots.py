"""`fastcrime hotspots`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fastcrime.cli.options import Boundary, Seed, Source, Types
from fastcrime.cli.output import Output
from fastcrime.progress import stage

if TYPE_CHECKING:
    from fastcrime.hotspots import Hotspots


def command(
    source: Source,
    out: Output,
    types: Types = None,
    boundary: Boundary = None,
    cell: Annotated[
        float | None,
        typer.Option(
            min=1, max=250_000, metavar="METRES", help="Side of a cell. By default, to suit the data."
        ),
    ] = None,
    bandwidth: Annotated[
        float | None,
        typer.Option(min=1, metavar="METRES", help="By default, the one that best predicts later incidents."),
    ] = None,
    kernel: Annotated[
        Literal["gaussian", "quartic"], typer.Option(case_sensitive=False, help="The shape of the smoothing.")
    ] = "gaussian",
    min_size: Annotated[
        int | None, typer.Option(min=5, metavar="N", help="The fewest incidents that make a hotspot.")
    ] = None,
    area: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Break change down by this column of areas.")
    ] = None,
    keep_placeholders: Annotated[
        bool,
        typer.Option("--keep-placeholders", help="Map a coordinate even if it holds a fifth of all rows."),
    ] = False,
    permutations: Annotated[
        int, typer.Option(min=19, max=9_999, metavar="N", help="Shuffles in the near-repeat test.")
    ] = 99,
    seed: Seed = 0,
) -> None:
    """Find where crime concentrates, and what changed.

    Writes hotspots, cells and addresses as GeoJSON layers, and the tables of change and near repeats as CSV.
    """
    from fastcrime.hotspots import find_hotspots
    from fastcrime.io import read_boundary
    from fastcrime.report.hotspots import hotspots_page
    from fastcrime.report.hotspots_findings import on_change, on_settings

    outline = read_boundary(boundary) if boundary else None
    found = find_hotspots(
        source.read(),
        types=types,
        boundary=outline,
        cell_m=cell,
        bandwidth_m=bandwidth,
        kernel=kernel,
        min_cluster_size=min_size,
        area=area,
        keep_placeholders=keep_placeholders,
        permutations=permutations,
        seed=seed,
    )
    with stage("Writing"):
        page = hotspots_page(found)
        out.report(page)
        out.metrics(_metrics(found))
        out.geojson("hotspots.geojson", found.cluster_layer())
        out.geojson("cells.geojson", found.cell_layer())
        out.geojson("addresses.geojson", found.address_layer())
        if found.change.comparisons:
            out.csv("change.csv", found.change.to_frame())
        if found.near_repeats.table:
            out.csv("near_repeats.csv", found.near_repeats.table.to_frame())
    out.say(
        *(f"Warning: {warning}" for warning in found.selection.warnings),
        page.headline,
        on_settings(found),
        *(list(map(on_change, found.change.comparisons)) or found.change.notes[:1]),
        *([] if found.near_repeats.table else [found.near_repeats.note]),
        *found.selection.notes,
    )


def _metrics(found: "Hotspots") -> dict[str, Any]:
    surface, chosen, knox = found.surface, found.selection, found.near_repeats
    return {
        "rows": len(chosen.counted),
        "rows_mapped": len(chosen.mapped),
        "projection": found.projection.crs,
        "cell_m": surface.grid.cell_m,
        "kernel": surface.kernel,
        "bandwidth_m": surface.bandwidth_m,
        "bandwidth_choice": surface.choice,
        "study_area_km2": surface.area_km2,
        "hotspots": len(found.clusters),
        "min_cluster_size": found.min_cluster_size,
        "share_in_hotspots": found.clusters["share"].sum(),
        "hot_cells": surface.gi.hot.sum(),
        "cold_cells": surface.gi.cold.sum(),
        "addresses": found.addresses.addresses,
        "addresses_holding_half": found.addresses.holding_half,
        "change": {
            comparison.periods.key: {
                "current_period": str(comparison.periods.current),
                "earlier_period": str(comparison.periods.earlier),
                **comparison.total,
            }
            for comparison in found.change.comparisons
        },
        "near_repeats": knox.table.to_frame() if knox.table else None,
        "near_repeats_by_type": knox.by_type,
        "warnings": chosen.warnings,
        "notes": [*chosen.notes, *found.change.notes, knox.note],
    }
