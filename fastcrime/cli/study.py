"""`fastcrime study`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastcrime.cli.options import (
    Places,
    Seed,
    Source,
    Station,
    TestFrom,
    Weather,
    file_option,
    need,
    weather_near,
)
from fastcrime.errors import InputError

if TYPE_CHECKING:
    from fastcrime.report import Result

# The options that only some studies have a use for.
_USES = {
    "uk": {"top"},
    "halifax": {"places", "within", "rules"},
    "louisville": {
        "places",
        "within",
        "weather",
        "station",
        "rules",
        "top",
        "use",
        "ignore",
        "epochs",
        "trials",
        "device",
    },
}


def command(
    study: Annotated[str, typer.Argument(metavar="uk|halifax|louisville", help="The study.")],
    source: Source,
    places: Places = None,
    within: Annotated[
        float | None,
        typer.Option(min=0, metavar="METRES", help="Where no address matches, take a place this near (50)."),
    ] = None,
    weather: Weather = None,
    station: Station = None,
    rules: Annotated[
        Path | None, file_option("Groups and derived features: an edited rules.toml of a run.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=2, max=50, metavar="N", help="The N commonest types (uk: 50, louisville: 5)."),
    ] = None,
    test_from: TestFrom = None,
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
    seed: Seed = 0,
) -> "Result":
    """Run a published study of crime type on these files, and report its tables and figures."""
    if (name := study.strip().lower()) not in _USES:
        raise InputError(
            f"There is no study {study!r}. Name uk, halifax or louisville first, then the files."
        )
    if all_rows and rows:
        raise InputError("Give either --rows or --all-rows.")
    options = {
        "places": places,
        "within": within,
        "weather": weather,
        "station": station,
        "rules": rules,
        "top": top,
        "use": use,
        "ignore": ignore,
        "epochs": epochs,
        "trials": trials,
        "device": device,
    }
    given = {option: value for option, value in options.items() if value is not None}
    for option in sorted(given.keys() - _USES[name]):
        print(f"The {name} study has no use for --{option}.", file=sys.stderr)
    settings: dict[str, Any] = {option: value for option, value in given.items() if option in _USES[name]}
    settings |= {"test_from": test_from, "seed": seed} | ({"rows": rows} if rows or all_rows else {})
    return _run(name, source, settings)


def _run(name: str, source: Source, settings: dict[str, Any]) -> "Result":
    from fastcrime import studies
    from fastcrime.features.rules import read_rules
    from fastcrime.io.context.places import read_places
    from fastcrime.studies.louisville import TRIALS, check_networks

    # Small files and settings come first, so that a mistake does not wait for a long read.
    if "rules" in settings:
        settings["rules"] = read_rules(settings["rules"])
    if "places" in settings:
        settings["places"] = read_places(settings["places"])
    if "within" in settings:
        settings["within_m"] = settings.pop("within")
    if name == "louisville":
        need("--station", settings.get("station"), "--weather", settings.get("weather"))
        check_networks(settings.get("device", "cpu"), settings.get("trials", TRIALS))
    selection, station = source.select(), settings.pop("station", None)
    if "weather" in settings:
        settings["weather"] = weather_near(selection, settings["weather"], station)
    return getattr(studies, f"{name}_study")(selection, **settings)
