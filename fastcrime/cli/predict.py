"""`fastcrime predict`."""

from pathlib import Path
from typing import Annotated

import typer

from fastcrime.cli import options
from fastcrime.cli.options import Source, need, weather_near


def command(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="The model.fastcrime that `classify` wrote.")
    ],
    source: Source,
    weather: options.Weather = None,
    station: options.Station = None,
    scheduler: options.Scheduler = None,
) -> "options.Result":
    """Give each row of the files, in order, its likeliest type and a probability for each type."""
    from fastcrime.classify import load_model, predict

    need("--station", station, "--weather", weather)
    fitted, selection = load_model(model), source.select()
    return predict(fitted, selection, weather=weather_near(selection, weather, station))
