from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

from fastcrime.forecast import Blend, History, StudyArea, backtest
from fastcrime.forecast.mark_weights import MarkWeights
from fastcrime.forecast.total import Total
from fastcrime.model_selection import Window

AREA = StudyArea.within(shapely.box(0, 0, 0.05, 0.05), 200)
DAYS = np.arange("2020-01-01", "2023-01-01", dtype="datetime64[D]")


def history(day, cell):
    x, y = AREA.centres[cell].T
    return History.of(pd.DataFrame({"day": day, "cell": cell, "x": x, "y": y, "count": 1}), AREA, DAYS)


def at_rates(rates):
    day = np.repeat(DAYS, np.random.default_rng(1).poisson(rates))
    return history(day, np.zeros(len(day), int))


def test_mark_weights_find_the_mark_that_goes_with_the_target():
    rng = np.random.default_rng(0)
    homes, shops = rng.gamma(0.5, size=(2, len(AREA)))
    cells = [np.repeat(np.arange(len(AREA)), rng.poisson(20 * kind)) for kind in (homes, shops)]
    marks = np.repeat([0, 1], [len(cell) for cell in cells])[:, np.newaxis]
    target = rng.poisson(3 * homes).astype(float)
    weights = MarkWeights.fit(AREA, target, np.concatenate(cells), marks, np.ones(len(marks)))
    home, shop, unseen = weights.weigh(np.array([[0], [1], [7]]))
    assert home > 20 * shop
    assert home > unseen > shop


def test_places_help_where_incidents_are_few_and_get_the_credit():
    rng = np.random.default_rng(0)
    bars, banks = rng.permutation(len(AREA))[:400].reshape(2, -1)
    longitude, latitude = AREA.projection.to_degrees(AREA.centres[np.append(bars, banks)])
    places = pd.DataFrame(
        {"longitude": longitude, "latitude": latitude, "category": np.repeat(["bar", "bank"], 200)}
    )
    plain = history(rng.choice(DAYS, 250), rng.choice(bars, 250))
    guided, windows = replace(plain, places=places), plain.windows()[-5:]
    without, with_them = (backtest(past, [Blend()], windows).scores["auc"].item() for past in (plain, guided))
    assert with_them > without + 0.03
    reasons = Blend().fit(guided).explain(guided, Window(guided.stop, guided.stop + np.timedelta64(28, "D")))
    assert reasons.sum().idxmax() == "places in this cell"


def test_the_total_follows_season_weekday_and_a_fall():
    age = np.arange(len(DAYS))
    rates = 60 * np.exp(0.3 * np.sin(age * 2 * np.pi / 365.25) - age / 2000) * np.where(age % 7 == 3, 1.5, 1)
    past = at_rates(rates)
    for start, days in ((1000, 28), (1060, 1), (1061, 1), (900, 91)):
        window = Window(DAYS[start], DAYS[start + days])
        assert Total.after(past.before(window.start), window).expected == pytest.approx(
            rates[start : start + days].sum(), rel=0.07
        )


def test_weather_tells_a_cold_spell_from_a_fall():
    warmth = np.random.default_rng(0).normal(size=len(DAYS))
    warmth[980:999], warmth[999] = -3, 0
    level = 80 * np.exp(0.3 * np.sin(np.arange(len(DAYS)) / 25))
    plain, window = at_rates(level * np.exp(0.2 * warmth)), Window(DAYS[1000], DAYS[1007])
    informed = replace(
        plain, weather=pd.DataFrame({"max_c": warmth, "precipitation_mm": np.nan}, pd.DatetimeIndex(DAYS))
    )
    without, with_it = (Total.after(past.before(window.start), window).expected for past in (plain, informed))
    assert with_it > 1.15 * without
