"""The whole job: backtest the models, choose one, and forecast the days after the data ends."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastcrime._engine.blas import serial_blas
from fastcrime.errors import InputError, Note
from fastcrime.forecast.backtesting import backtest, forecast_window
from fastcrime.forecast.blend import Blend, FittedBlend
from fastcrime.forecast.gerber import DensityAndTopics, LiteralTopics
from fastcrime.forecast.intervals import NegativeBinomial
from fastcrime.forecast.models import KernelDensity, Model, PastCounts
from fastcrime.forecast.result import BASELINE, Forecast
from fastcrime.forecast.study import Study, prepare
from fastcrime.forecast.topic_trials import compare_topics, describe_posts
from fastcrime.forecast.total import Total, weather_anomalies
from fastcrime.io.arguments import DateLike
from fastcrime.io.context.areas import AreaSource
from fastcrime.io.context.credit import credit_notes
from fastcrime.io.context.streets import StreetLines
from fastcrime.io.context.weather import Weather
from fastcrime.progress import stage
from fastcrime.report.forecast import RANKED_CELLS
from fastcrime.selection import Data, Filters
from fastcrime.selection.areas import Areas
from fastcrime.selection.labels import addresses_in, beats_at, beats_of, crossings_near, streets_around


@serial_blas()
def forecast(
    incidents: Data,
    *,
    types: str | Iterable[str] | None = None,
    cell_m: float = 200,
    days: int = 28,
    boundary: Any = None,
    test_from: DateLike | None = None,
    models: Sequence[Model] | None = None,
    posts: pd.DataFrame | None = None,
    topics: int = 500,
    literal: bool = False,
    weather: Weather | None = None,
    places: pd.DataFrame | None = None,
    area: str | None = None,
    areas: "AreaSource | None" = None,
    streets: Any = None,
    seed: int = 0,
    **filters: Unpack[Filters],
) -> Forecast:
    """Backtest models on rolling windows, then forecast the next window with the best.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Of all types: the others help to forecast the chosen ones.
    types : str or list of str, optional
        What to forecast, taken together. By default, everything.
    cell_m : float
        The side of a cell.
    days : int
        The length of a window. Rounded to whole months where the source gives only months.
    boundary : shapely geometry, optional
        The study area, in degrees. By default, the cells at or near training incidents.
    test_from : date, optional
        The start of the backtest. By default it has the last 13 windows, or the later half if that is less.
    models : list of Model, optional
        By default `Blend`, `KernelDensity` and recent `PastCounts`. The first is the contender. Past counts
        over all history are always added. Models that are given keep their own totals.
    posts : pandas.DataFrame, optional
        From `read_posts`. Adds `DensityAndTopics` with so many `topics`, without sentiment and with it, and
        tests only windows after a post.
    literal : bool
        With `posts`, test `LiteralTopics` against the density of 31 days instead.
    weather : Weather, optional
        From `read_weather`.
    places : pandas.DataFrame, optional
        From `read_places`.
    area : str, optional
        The column that gives each cell its beat; with `areas`, their column of names. By default the source's beats.
    areas : path or geopandas.GeoDataFrame, optional
        Polygons of beats.
    streets : path, geopandas.GeoDataFrame or OSMnx graph, optional
        To draw under the highest cells, and to name their crossings. No model uses them.
    seed : int
    **filters
        As for `fastcrime.select`. `last` cuts the history, as `since` does.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> result = forecast(synthetic_city(5_000, days=365), types="burglary", cell_m=400)
    >>> str(result.study.ahead.start), list(result.cells)[:4]
    ('2023-01-01', ['rank', 'longitude', 'latitude', 'expected'])
    """
    tried = list(models or (Blend(), KernelDensity(), PastCounts(days=90)))
    text, added = _topic_models(posts, topics, literal, seed)
    tried += [model for model in (*added, BASELINE) if model not in tried]
    with stage("Counting"):
        study = prepare(
            incidents,
            types=types,
            cell_m=cell_m,
            days=days,
            boundary=boundary,
            test_from=test_from,
            posts=_complete(posts, ["time", "longitude", "latitude", "text"], "posts"),
            weather=None if weather is None else weather.days,
            places=_complete(places, ["longitude", "latitude"], "places"),
            **filters,
        )
        beats, lines = beats_of(study.selection, area, areas), streets_around(study.selection, streets)
    notes = [*study.notes, *_on_weather(study, weather), *_on_places(study), *(beats.notes if beats else ())]
    notes += credit_notes(places, lines.credit if lines else None)
    if posts is not None:
        notes.append(describe_posts(study, len(posts)))
    done = backtest(study.history, tried, study.windows)
    trials, on_rare_types = compare_topics(study, text, done) if text else ((), [])
    best = min(tried, key=lambda model: done.scores.loc[model.name, "deviance"])
    with stage("Forecasting"):
        past = study.latest.before(study.ahead.start)
        fitted, total = best.fit(past), Total.after(past, study.ahead)
        expected = forecast_window(past, fitted, best.name, study.ahead)
        if not models:  # The plain models go on at an average rate, whatever the level and the season.
            expected *= total.expected / expected.sum()
        reasons = fitted.explain(past, study.ahead) if isinstance(fitted, FittedBlend) else None
        tested = done.expected[best.name]
        errors = NegativeBinomial.of(done.observed, tested)
        cells = _ranked_cells(study, expected, errors, reasons)
    low, high = total.interval
    return Forecast(
        selection=study.selection,
        cells=cells.join(_names(study, cells, beats, lines)),
        reasons=reasons,
        total_interval=(min(low, round(expected.sum())), max(high, round(expected.sum()))),
        interval_coverage=_coverage(errors, done.observed, tested),
        model=best.name,
        contender=tried[0].name,
        gain=done.gain(tried[0].name, BASELINE.name),
        backtest=done,
        study=study,
        topics=trials,
        notes=(*notes, *on_rare_types),
        beats=beats,
        streets=lines,
    )


def _topic_models(
    posts: pd.DataFrame | None, topics: int, literal: bool, seed: int
) -> tuple[DensityAndTopics | None, list[Model]]:
    """The model of topics, and all the models that its test needs."""
    if posts is None:
        if literal:
            raise InputError("`literal` is a way to test topics, so it needs `posts`.", parameter="literal")
        return None, []
    text = (LiteralTopics if literal else DensityAndTopics)(topics, seed)
    return text, [text.density, text] if literal else [text.density, text, text.with_sentiment()]


def _complete(table: pd.DataFrame | None, columns: list[str], parameter: str) -> pd.DataFrame | None:
    rows = None if table is None else table.dropna(subset=columns)
    if rows is not None and rows.empty:
        raise InputError(f"No row of `{parameter}` has all of these: {', '.join(columns)}.", "no_rows")
    return rows


def _ranked_cells(
    study: Study, expected: np.ndarray, errors: NegativeBinomial, reasons: pd.DataFrame | None
) -> pd.DataFrame:
    history = study.latest
    longitude, latitude = history.area.projection.to_degrees(history.area.centres)
    low, high = errors.interval(expected)
    year_ago = history.covered[-1] - np.timedelta64(364, "D")
    if history.unit == "month":  # A month's incidents are dated its first day, which a leap year would miss.
        year_ago = year_ago.astype("datetime64[M]")
    cells = pd.DataFrame(
        {
            "rank": pd.Series(expected).rank(method="min", ascending=False).astype(np.int64),
            "longitude": longitude.round(6),
            "latitude": latitude.round(6),
            "expected": expected,
            "low": low,
            "high": high,
            "past_year": history.counts(year_ago).astype(np.int64),
        }
    )
    if reasons is not None:
        cells["reason"] = reasons.columns[reasons.to_numpy().argmax(axis=1)]
    return cells.sort_values("rank", kind="stable")


def _names(
    study: Study, cells: pd.DataFrame, beats: Areas | None, streets: StreetLines | None
) -> pd.DataFrame:
    """Each cell's address and beat, and the crossings of the highest, as far as the files give them."""
    selection, cell, names = study.selection, study.cell.astype(np.intp), {}
    if "address" in selection.incidents.table:
        chosen = addresses_in(selection, cell, study.chosen)["name"].reindex(cells.index)
        names["address"] = chosen.fillna(addresses_in(selection, cell, cell >= 0)["name"])
    if streets is not None:
        names["crossing"] = crossings_near(streets, cells.head(RANKED_CELLS))
    if beats is not None:
        names["beat"] = beats_at(beats, cell, cells)
    return pd.DataFrame(names, cells.index)


def _coverage(errors: NegativeBinomial, observed: np.ndarray, expected: np.ndarray) -> float:
    top = expected >= np.quantile(expected, 0.95, axis=1, keepdims=True)
    low, high = errors.interval(expected[top])
    return float(np.mean((low <= observed[top]) & (observed[top] <= high)))


def _on_weather(study: Study, weather: Weather | None) -> list[Note]:
    if weather is None:
        return []
    known = weather.days[weather.days.index < study.latest.stop]
    if weather_anomalies(known, study.latest.covered, study.latest.stop).shape[1]:
        text = "Weather from before each window adjusts the blend's total, not its ranking of cells."
        return [weather.note, Note(text, "weather_used", "weather")]
    text = "The weather is not used: it needs 300 days of rain or temperature before the forecast."
    return [weather.note, Note(text, "weather_unused", "weather")]


def _on_places(study: Study) -> list[Note]:
    places, area = study.history.places, study.history.area
    if places is None:
        return []
    inside = (area.cell_of(area.projection.to_metres(places["longitude"], places["latitude"])) >= 0).sum()
    if not inside:
        raise InputError(f"None of the {len(places):,} places in `places` lies in the study area.", "no_rows")
    text = f"The blend uses {inside:,} places in the area, which are taken to have been there throughout."
    return [Note(text, "places_undated", "places")]
