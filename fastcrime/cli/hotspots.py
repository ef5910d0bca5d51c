"""`fastcrime hotspots`."""

from typing import Annotated, Literal

import typer

from fastcrime.cli import options
from fastcrime.cli.options import Source


def command(
    source: Source,
    types: options.Types = None,
    boundary: options.Boundary = None,
    method: Annotated[
        Literal["discs", "hdbscan"],
        typer.Option(case_sensitive=False, help="Places of one size, or the outlines of clusters."),
    ] = "discs",
    radius: Annotated[
        float, typer.Option(min=100, max=5_000, metavar="METRES", help="Radius of a place.")
    ] = 200,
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
    permutations: Annotated[
        int, typer.Option(min=19, max=9_999, metavar="N", help="Shuffles in the near-repeat test.")
    ] = 99,
    seed: options.Seed = 0,
) -> "options.Result":
    """Find where crime concentrates, and what changed.

    Writes hotspots, cells and addresses as GeoJSON layers, and the tables of change and near repeats as CSV.
    """
    from fastcrime.hotspots import find_hotspots

    return find_hotspots(
        source.select(types, boundary),
        method=method,
        radius_m=radius,
        cell_m=cell,
        bandwidth_m=bandwidth,
        kernel=kernel,
        min_cluster_size=min_size,
        area=area,
        permutations=permutations,
        seed=seed,
    )
