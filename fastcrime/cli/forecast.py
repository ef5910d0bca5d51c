"""`fastcrime forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastcrime.cli.options import (
    Boundary,
    Places,
    Scheduler,
    Seed,
    Source,
    Station,
    TestFrom,
    Types,
    Weather,
    file_option,
    need,
    weather_near,
)
from fastcrime.cli.output import Output
from fastcrime.errors import require
from fastcrime.progress import stage

if TYPE_CHECKING:
    from fastcrime.forecast import Forecast


def command(
    source: Source,
    out: Output,
    types: Types = None,
    cell: Annotated[float, typer.Option(min=1, metavar="METRES", help="Side of a cell.")] = 200,
    days: Annotated[
        int, typer.Option(min=1, metavar="N", help="Days to forecast, and in each test window.")
    ] = 28,
    boundary: Boundary = None,
    test_from: TestFrom = None,
    posts: Annotated[Path | None, file_option("Posts with a time, a place and a text.")] = None,
    topics: Annotated[int, typer.Option(min=2, metavar="N", help="Topics to find in --posts.")] = 500,
    weather: Weather = None,
    station: Station = None,
    places: Places = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Backtest, then forecast crime by grid cell.

    Writes the expected incidents in each cell, for the days after the data ends, as CSV and GeoJSON.
    """
    from fastcrime.forecast import forecast
    from fastcrime.io import read_boundary, read_places, read_posts
    from fastcrime.report.forecast import forecast_page, on_forecast, on_topics

    need("--station", station, "--weather", weather)
    if posts:
        require("tomotopy", extra="text")
    outline = read_boundary(boundary) if boundary else None
    incidents = source.read()
    result = forecast(
        incidents,
        types=types,
        cell_m=cell,
        days=days,
        boundary=outline,
        test_from=test_from,
        posts=read_posts(posts, crs=source.crs, day_first=source.day_first, time_zone=source.time_zone)
        if posts
        else None,
        topics=topics,
        weather=weather_near(incidents, weather, station),
        places=read_places(places) if places else None,
        seed=seed,
    )
    with stage("Writing"):
        page = forecast_page(result, incidents)
        out.report(page)
        out.metrics(_metrics(result))
        out.csv("forecast.csv", result.cells)
        out.geojson("forecast.geojson", result.cell_layer())
    out.say(page.headline, on_forecast(result), *map(on_topics, result.topics), *result.notes)


def _metrics(result: "Forecast") -> dict[str, Any]:
    study, done = result.study, result.backtest
    return {
        "types": study.types,
        "projection": study.history.area.projection.crs,
        "cell_m": study.history.area.grid.cell_m,
        "forecast": {
            "model": result.model,
            "first_day": str(study.ahead.start),
            "last_day": str(study.ahead.last_day),
            "cells": len(result.cells),
            "expected": result.cells["expected"].sum(),
            "interval": result.total_interval,
            "reasons": None if result.reasons is None else result.reasons.sum(),
        },
        "backtest": {
            "cells": len(study.history.area),
            "windows": len(done.windows),
            "first_day": str(done.windows[0].start),
            "last_day": str(done.windows[-1].last_day),
            "incidents": done.incidents.sum(),
            "scores": done.scores,
            "contender": result.contender,
            "verdict": result.gain.verdict,
            "gain_over_past_counts": result.gains(),
            "interval_coverage": result.interval_coverage,
            "calibration": done.calibration(result.model),
            "by_window": done.by_window,
        },
        "topics": {
            trial.type: {
                "incidents": trial.incidents,
                "density_auc": trial.density_auc,
                "gain": trial.gain,
                "verdict": trial.verdict,
                "weightiest": trial.topics,
            }
            for trial in result.topics
        },
        "notes": result.notes,
    }
