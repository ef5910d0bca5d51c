"""`fastcrime study`."""

import inspect
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fastcrime.cli import options
from fastcrime.cli.options import Source, file_option, need, weather_near
from fastcrime.errors import InputError


def command(
    study: Annotated[str, typer.Argument(metavar="uk|halifax|louisville", help="The study.")],
    source: Source,
    places: options.Places = None,
    within: Annotated[
        float | None,
        typer.Option(min=0, metavar="METRES", help="Where no address matches, take a place this near (50)."),
    ] = None,
    weather: options.Weather = None,
    station: options.Station = None,
    rules: Annotated[
        Path | None, file_option("Groups and derived features: an edited rules.toml of a run.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=2, max=50, metavar="N", help="The N commonest types (uk: 50, louisville: 5)."),
    ] = None,
    test_from: options.TestFrom = None,
    use: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Louisville: offer this column too. Repeatable."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Louisville: leave this input out. Repeatable.")
    ] = None,
    rows: Annotated[
        int | None,
        typer.Option(
            min=100, metavar="N", help="Sample N offences (uk: 100000, halifax: 30000, louisville: 150000)."
        ),
    ] = None,
    all_rows: Annotated[bool, typer.Option("--all-rows", help="Do not sample.")] = False,
    epochs: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, metavar="N", help="Louisville: a network's most epochs (12 to 100)."),
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(
            min=0, max=10_000, metavar="N", help="Louisville: settings to try (6); 0 takes the study's."
        ),
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Louisville: where to train, such as cuda.")
    ] = None,
    seed: options.Seed = 0,
) -> "options.Result":
    """Run a published study of crime type on these files, and report its tables and figures."""
    from fastcrime import studies
    from fastcrime.features.rules import read_rules
    from fastcrime.io import read_places
    from fastcrime.studies.louisville import TRIALS, check_networks

    if (name := study.strip().lower()) not in ("uk", "halifax", "louisville"):
        raise InputError(
            f"There is no study {study!r}. Name uk, halifax or louisville first, then the files."
        )
    if all_rows and rows:
        raise InputError("Give either --rows or --all-rows.")
    need("--station", station, "--weather", weather)
    run = getattr(studies, f"{name}_study")
    inputs = {"rules": rules, "places": places, "within_m": within, "weather": weather}
    fitting = {"top": top, "use": use, "ignore": ignore, "epochs": epochs, "trials": trials, "device": device}
    given: dict[str, Any] = {key: value for key, value in (inputs | fitting).items() if value is not None}
    for key in sorted(given.keys() - inspect.signature(run).parameters.keys()):
        print(f"The {name} study has no use for --{key.removesuffix('_m')}.", file=sys.stderr)
        del given[key]
    if rows or all_rows:
        given["rows"] = rows
    # Small files and settings come first, so that a mistake does not wait for a long read.
    for key, read in (("rules", read_rules), ("places", read_places)):
        if key in given:
            given[key] = read(given[key])
    if name == "louisville":
        check_networks(device or "cpu", given.get("trials", TRIALS))
    selection = source.select()
    if "weather" in given:
        given["weather"] = weather_near(selection, weather, station)
    return run(selection, test_from=test_from, seed=seed, **given)
