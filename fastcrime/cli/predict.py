"""`fastcrime predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fastcrime.cli.options import Scheduler, Source, Station, Weather, need, weather_near

if TYPE_CHECKING:
    from fastcrime.classify import Prediction


def command(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="The model.fastcrime that `classify` wrote.")
    ],
    source: Source,
    weather: Weather = None,
    station: Station = None,
    scheduler: Scheduler = None,
) -> "Prediction":
    """Give each row of the files, in order, its likeliest type and a probability for each type."""
    from fastcrime.classify import load_model, predict

    need("--station", station, "--weather", weather)
    fitted, selection = load_model(model), source.select()
    return predict(fitted, selection, weather=weather_near(selection, weather, station))
