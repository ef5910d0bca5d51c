"""`fastcrime streets`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fastcrime.cli import options
from fastcrime.cli.flags import parameters_named
from fastcrime.cli.options import Source, file_option, need, weather_near
from fastcrime.errors import InputError
from fastcrime.progress import stage


def _text(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def command(
    source: Source,
    streets: Annotated[
        Path | None, file_option("Street lines: a GIS file, .osm, .osm.pbf or GraphML.")
    ] = None,
    osm_place: Annotated[
        str | None, _text("NAME", "Download the streets of this place from OpenStreetMap instead.")
    ] = None,
    osm_boundary: Annotated[
        bool, typer.Option("--osm-boundary", help="Download the streets inside --boundary instead.")
    ] = False,
    streets_crs: Annotated[str | None, _text("CRS", "Projection of --streets, if it states none.")] = None,
    classes: Annotated[
        str | None, _text("LIST", "OpenStreetMap classes to keep, or all. By default, ordinary streets.")
    ] = None,
    boundary: options.Boundary = None,
    types: options.Types = None,
    period: Annotated[
        Literal["day", "week", "month", "year"], typer.Option(case_sensitive=False, help="What to forecast.")
    ] = "month",
    within: Annotated[
        float,
        typer.Option(min=1, max=5000, metavar="METRES", help="Farthest an incident lies from its street."),
    ] = 50,
    test_from: options.TestFrom = None,
    models: Annotated[
        str,
        typer.Option(
            metavar="LIST",
            help="Of boosted, logistic, forest, svm, dysat, evolvegcn and past-share, or all. "
            "The first gives the forecast.",
        ),
    ] = "boosted,logistic,forest,svm",
    static: Annotated[bool, typer.Option("--static", help="The study's inputs: no past incidents.")] = False,
    literal: Annotated[
        bool, typer.Option("--literal", help="The study's streets, inputs, baselines and long training.")
    ] = False,
    places: options.Places = None,
    radius: Annotated[
        float, typer.Option(min=1, max=5000, metavar="METRES", help="Count places this near a segment.")
    ] = 222,
    category: Annotated[
        list[str] | None,
        _text("NAME=KIND,KIND", "Count these places, not the study's five kinds. Repeatable."),
    ] = None,
    areas: Annotated[Path | None, file_option("Polygons with numbers to use, such as census areas.")] = None,
    area_value: Annotated[
        list[str] | None, _text("COLUMN", "Only this column of --areas. Repeatable.")
    ] = None,
    weather: options.Weather = None,
    station: options.Station = None,
    window: Annotated[
        int | None, typer.Option(min=1, max=60, metavar="N", help="Snapshots that a network sees at once.")
    ] = None,
    epochs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="A network's most epochs (100; 1000 with --literal)."),
    ] = None,
    device: Annotated[
        str, typer.Option(metavar="NAME", help="Where the networks train, such as cuda.")
    ] = "cpu",
    seed: options.Seed = 0,
) -> "options.Result":
    """Backtest, then forecast crime by street segment.

    Writes segments.geojson, with each segment's probability of an incident in the next period, and the same
    in order of rank as segments.csv.
    """
    from fastcrime.io import read_boundary, read_layer, read_places
    from fastcrime.streets import (
        STREET_CLASSES,
        STUDY_CLASSES,
        download_streets,
        forecast_streets,
        street_graph,
    )
    from fastcrime.streets.job import choose_models
    from fastcrime.streets.surroundings import area_values, categories_named, count_places

    if sum(map(bool, (streets, osm_place, osm_boundary))) != 1:
        raise InputError("Give the streets in one way: --streets FILE, --osm-place NAME or --osm-boundary.")
    need("--osm-boundary", osm_boundary, "--boundary", boundary)
    need("--category", category, "--places", places)
    need("--area-value", area_value, "--areas", areas)
    need("--station", station, "--weather", weather)
    names, categories = choose_models(models, device), categories_named(category or ())
    selection = source.select(types)
    selection.counted.require("A street forecast", place=True, time="month")
    usual = STUDY_CLASSES if literal else STREET_CLASSES
    kept = None if (classes or "").lower() == "all" else classes.split(",") if classes else usual
    outline, counts = read_boundary(boundary) if boundary else None, None
    with stage("Building the street graph"), parameters_named(crs="streets_crs"):
        lines = streets or download_streets(osm_place or outline, classes=kept)
        graph = street_graph(lines, boundary=outline, classes=kept, crs=streets_crs)
    if places:
        counts = count_places(graph, read_places(places), categories=categories, radius_m=radius)
    with parameters_named(columns="area_value"):
        values = area_values(graph, read_layer(areas), area_value) if areas else None
    daily = weather_near(selection, weather, station)
    with parameters_named(crs="streets_crs"):
        return forecast_streets(
            selection,
            graph,
            period=period,
            within_m=within,
            test_from=test_from,
            models=names,
            static=static,
            literal=literal,
            places=counts,
            values=values,
            weather=daily,
            window=window,
            epochs=epochs,
            seed=seed,
            device=device,
        )
