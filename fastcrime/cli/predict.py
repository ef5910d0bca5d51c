"""`fastcrime predict`."""

from pathlib import Path
from typing import Annotated

import typer

from fastcrime.cli.options import Scheduler, Source, Station, Weather, need, weather_near
from fastcrime.cli.output import Output


def command(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="The model.fastcrime that `classify` wrote.")
    ],
    source: Source,
    out: Output,
    weather: Weather = None,
    station: Station = None,
    scheduler: Scheduler = None,
) -> None:
    """Give each row of the files, in order, its likeliest type and a probability for each type."""
    from fastcrime.classify import load_model, predict
    from fastcrime.report.classify import score_lines
    from fastcrime.report.predict import headline, needed_to_score, predict_page

    need("--station", station, "--weather", weather)
    fitted = load_model(model)
    incidents = source.read()
    days = weather_near(incidents, weather, station)
    result = predict(fitted, incidents, weather=days)
    out.csv("predictions.csv", result.table)
    out.report(predict_page(result, fitted, incidents))
    out.metrics(
        {
            "model": {"name": fitted.name, "first_day": fitted.first_day, "last_day": fitted.last_day},
            "classes": fitted.classes,
            "rows": len(incidents),
            "shares": result.shares,
            "inputs_known": result.known,
            "scored_rows": result.scored_rows,
            "scores": result.scores.to_dict("index"),
            "scores_without_other": result.scores_without_other.to_dict("index"),
            "notes": [*result.cautions, *incidents.quality.notes],
        }
    )
    out.say(headline(result))
    if result.scored_rows:
        rows = f"{result.scored_rows:,} later rows that have {needed_to_score(fitted)}"
        out.say(f"On the {rows}:", *score_lines(result.scores))
    out.say(*result.cautions)
