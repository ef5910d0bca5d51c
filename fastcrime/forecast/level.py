"""How many incidents a window will have in all: the recent level, adjusted for season, weekday and weather."""

import numpy as np
import pandas as pd

from fastcrime.forecast.area import Floats
from fastcrime.forecast.history import DAY, Days, History
from fastcrime.model_selection import Window

YEAR = 365.25
MOST_DAYS = 1461  # Four years.
SEASON_DAYS = 425  # 14 months: it takes more than a year to tell a season from a trend.
LEAST_WEATHER_DAYS = 300  # A convention: most of a year, to fit its normals.
HALF_LIVES_DAYS = (365, 120, 56, 28, 14)  # The candidates, a year to a fortnight.
PRIOR_PRECISION = 50.0  # Of each effect on the log rate: about 15% either way.


def expected_total(past: History, window: Window) -> float:
    """Forecast the incidents of `window`, over the whole area."""
    days = past.latest(MOST_DAYS)
    seen = _daily_counts(past, days)
    calendar = np.concatenate([days, np.arange(window.start, window.stop)])
    effects = [np.empty((len(calendar), 0))]
    if len(days) >= SEASON_DAYS:
        effects.append(_seasons(calendar))
    if past.unit == "day":
        effects.append(np.eye(7)[calendar.view(np.int64) % 7] - 1 / 7)
    if past.weather is not None:
        effects.append(weather_anomalies(past.weather, calendar, past.stop))
    design = np.hstack(effects)
    # The trend is fitted so that it is not taken for a season, but only the recent level carries it forward.
    years = (days - days[-1]) / DAY / YEAR
    slopes = _poisson_slopes(np.column_stack([years, design[: len(days)]]), seen)
    usual, ahead = np.split(np.exp(design @ slopes[1:]), [len(days)])
    half_life = _best_half_life(past, days, seen, usual)
    return _level(days, seen, usual, half_life) * float(ahead.sum())


def weather_anomalies(weather: pd.DataFrame, calendar: Days, stop: np.datetime64) -> Floats:
    """Warmth and rain against what is normal for the season, in standard deviations, for each day.

    From `stop` on nothing is known, so the last day's anomaly decays by the lag-1 autocorrelation.
    A measure with under 300 days behind it has no normal yet, and is left out.
    """
    columns = [np.zeros((len(calendar), 0))]
    for measure in (weather["max_c"].dropna(), np.log1p(weather["precipitation_mm"].dropna())):
        if len(measure) < LEAST_WEATHER_DAYS or measure.nunique() < 2:
            continue
        days = measure.index.to_numpy().astype("datetime64[D]")
        normal = np.column_stack([np.ones(len(days)), _seasons(days)])
        anomaly = measure.to_numpy() - normal @ np.linalg.lstsq(normal, measure.to_numpy())[0]
        anomaly /= anomaly.std()
        persistence = np.clip(np.mean(anomaly[1:] * anomaly[:-1]), 0, 0.95)
        known = pd.Series(anomaly, days).reindex(calendar, fill_value=0.0).to_numpy()
        guessed = anomaly[-1] * persistence ** np.abs((calendar - days[-1]) / DAY)
        columns.append(np.where(calendar < stop, known, guessed)[:, np.newaxis])
    return np.hstack(columns)


def _daily_counts(past: History, days: Days) -> Floats:
    events = past.events.between(days[0], None)
    counts = np.bincount(days.searchsorted(events.day), events.count, len(days)).astype(np.float64)
    if past.unit == "month":
        month = np.unique(days.astype("datetime64[M]"), return_inverse=True)[1]
        return (np.bincount(month, counts) / np.bincount(month))[month]
    return counts


def _seasons(days: Days) -> Floats:
    angle = 2 * np.pi / YEAR * days.view(np.int64)[:, np.newaxis] * [1, 2]
    return np.hstack([np.sin(angle), np.cos(angle)])


def _poisson_slopes(design: Floats, seen: Floats) -> Floats:
    design = np.column_stack([np.ones(len(seen)), design])
    prior = np.append(1.0, np.full(design.shape[1] - 1, PRIOR_PRECISION))
    slopes, mean = np.zeros(design.shape[1]), (seen.sum() + 0.5) / len(seen)
    for _ in range(8):
        rate = mean * np.exp(design @ slopes)
        curvature = (design.T * rate) @ design + np.diag(prior)
        slopes += np.linalg.solve(curvature, (seen - rate) @ design - prior * slopes).clip(-0.5, 0.5)
    return slopes[1:]


def _level(days: Days, seen: Floats, usual: Floats, half_life: float) -> float:
    weights = 0.5 ** ((days[-1] - days) / DAY / half_life)
    return float((weights @ seen + 0.5) / (weights @ usual))


def _best_half_life(past: History, days: Days, seen: Floats, usual: Floats) -> float:
    """The half-life that would have forecast the latest windows best."""
    loss = np.zeros(len(HALF_LIVES_DAYS))
    for window in past.windows()[-26:]:
        start, stop = days.searchsorted(window.start), days.searchsorted(window.stop)
        if start:
            levels = [_level(days[:start], seen[:start], usual[:start], half) for half in HALF_LIVES_DAYS]
            totals = np.array(levels) * usual[start:stop].sum()
            loss += totals - seen[start:stop].sum() * np.log(totals)
    return HALF_LIVES_DAYS[loss.argmin()]
