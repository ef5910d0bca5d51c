import pickle
from dataclasses import dataclass, replace

import joblib
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.stats import poisson

from fastcrime import metrics, select
from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.forecast import Backtest, Blend, History, PastCounts, backtest, forecast, prepare, tally
from fastcrime.io import Incidents
from fastcrime.io.context.weather import Weather
from fastcrime.model_selection import Window

BOX = shapely.box(-35.05, 39.95, -34.95, 40.05)


@pytest.fixture(scope="module")
def city():
    return synthetic_city(20_000, days=364)


@pytest.fixture(scope="module")
def result(city):
    return forecast(city, types="burglary", cell_m=300)


def test_the_blend_beats_past_counts_and_makes_the_forecast(result):
    assert result.model == "blend"
    assert result.gains().loc[("blend", "auc"), "low"] > 0
    assert (str(result.study.ahead.start), result.study.ahead.days) == ("2022-12-31", 28)
    assert result.cells["expected"].is_monotonic_decreasing
    np.testing.assert_allclose(result.reasons.sum(axis=1), result.cells["expected"].sort_index())


def test_scores_pool_the_incidents_of_all_windows(result):
    done = result.backtest
    pairs = zip(done.observed, done.expected["density"], strict=True)
    caught = sum(metrics.hit_rate(seen, guess, coverage=0.05) * seen.sum() for seen, guess in pairs)
    assert done.scores.loc["density", "hit_rate_5%"] == pytest.approx(caught / done.observed.sum())


def test_the_forecast_and_its_intervals_hold_on_days_never_seen():
    city = synthetic_city(40_000, days=729)
    made = forecast(city.between(None, "2023-12-02"), types="burglary", cell_m=300, models=[Blend()])
    area, later = made.study.latest.area, city.of_type("burglary").between("2023-12-03", None).table
    seen = tally(later, area).groupby("cell")["count"].sum().reindex(made.cells.index, fill_value=0)
    december = 40_000 * 0.15 * 28 / 729 * 0.87  # The city's true rate of burglary in that season.
    assert made.cells["expected"].sum() == pytest.approx(december, rel=0.1)
    low, high = made.total_interval
    chance_alone = poisson.interval(0.9, made.cells["expected"].sum())  # The backtest's errors were larger.
    assert low < chance_alone[0] < december < chance_alone[1] < high < 1.6 * low
    top = made.cells.head(200)
    assert 0.88 <= seen[top.index].between(top["low"], top["high"]).mean() < 1
    centres = area.projection.to_metres(made.cells["longitude"], made.cells["latitude"])
    assert area.cell_of(centres).tolist() == made.cells.index.tolist()


@pytest.mark.parametrize("boundary", [None, BOX])
def test_changing_the_future_changes_no_forecast(city, boundary):
    def run(table, warmth):
        weather = Weather(pd.DataFrame({"max_c": warmth, "precipitation_mm": 0.0}, days), "", "")
        options = {"cell_m": 400, "test_from": "2022-11-05", "boundary": boundary, "weather": weather}
        return forecast(Incidents.from_table(table), types="burglary", **options).backtest.expected

    days = pd.date_range("2021-01-01", "2023-03-01")
    warmth, future = np.random.default_rng(0).normal(size=len(days)), city.table["time"] >= "2022-11-05"
    changed = city.table.copy()
    changed.loc[future, "longitude"] += 0.03
    changed.loc[future, "type"] = "burglary"
    before, after = run(city.table, warmth), run(changed, warmth + 9 * (days >= "2022-11-05"))
    for name in before:
        np.testing.assert_array_equal(before[name][0], after[name][0])
        assert not np.allclose(before[name][1], after[name][1])


def test_the_order_of_rows_changes_nothing(city, result):
    shuffled = city.subset(np.random.default_rng(0).permutation(len(city)))
    again = forecast(shuffled, types="burglary", cell_m=300)
    np.testing.assert_allclose(again.cells["expected"].sort_index(), result.cells["expected"].sort_index())


def test_tallies_of_parts_add_up_to_the_same_forecast(city):
    city = select(city, boundary=BOX).counted
    study = prepare(city.subset(np.tile(np.arange(len(city)), 2)), types="robbery", cell_m=400, boundary=BOX)
    area, windows = study.history.area, study.windows[-1:]
    parts = pd.concat([tally(part, area) for part in (city.table[9000:], city.table, city.table[:9000])])
    added = parts.groupby(list(parts.columns.drop("count")), observed=True, as_index=False)["count"].sum()
    history = pickle.loads(pickle.dumps(History.of(added, area, study.history.covered, types=["robbery"])))
    with joblib.parallel_config("threading", n_jobs=2):
        spread = backtest(history, [Blend(), PastCounts()], windows)
    whole = backtest(study.history, [Blend()], windows)
    np.testing.assert_allclose(spread.expected["blend"], whole.expected["blend"], rtol=1e-5)


def test_a_missing_month_is_neither_scored_nor_crime_free(city):
    table = city.table[~city.table["time"].dt.month.isin([3, 11])]
    gappy = forecast(Incidents.from_table(table), cell_m=500, days=14)
    assert not any(window.holds(np.datetime64("2022-11-15")) for window in gappy.backtest.windows)
    totals = gappy.backtest.by_window.groupby("model")[["expected", "incidents"]].sum()
    np.testing.assert_allclose(totals["expected"], totals["incidents"], rtol=0.1)
    assert any("no data for 61 days" in note for note in gappy.notes)


def test_a_part_window_at_the_end_is_not_scored(city):
    study = prepare(city.between(None, "2022-12-09"), test_from="2022-10-01", cell_m=500)
    assert str(study.windows[-1].last_day) == "2022-11-25"
    assert str(study.ahead.start) == "2022-12-10"


def test_months_are_forecast_by_month(city):
    table = city.table.assign(time=city.table["time"].dt.to_period("M").dt.start_time)
    made = forecast(Incidents.from_table(table, precision="month"), cell_m=500)
    assert [window.days for window in made.backtest.windows] == [31, 31, 30, 31, 30, 31]
    assert (str(made.study.ahead.start), made.study.ahead.days) == ("2023-01-01", 31)
    totals = made.backtest.by_window.groupby("model")[["expected", "incidents"]].sum()
    np.testing.assert_allclose(totals["expected"], totals["incidents"], rtol=0.1)


def test_the_past_year_of_a_monthly_source_has_twelve_months_in_a_leap_year(city):
    months = (city.table["time"].dt.to_period("M") + 24).dt.start_time
    leap = Incidents.from_table(city.table.assign(time=months), precision="month")
    assert forecast(leap, cell_m=800, models=[PastCounts()]).cells["past_year"].sum() == len(city)


def test_short_windows_that_err_alike_count_as_one_run():
    ahead = np.repeat(
        [True] * 8 + [False] * 5, 20
    )  # The model is right for 160 days, and then wrong for 100.
    days = np.datetime64("2022-01-01") + np.arange(len(ahead))
    observed = np.column_stack([ahead, ~ahead]).astype(np.float32)
    maps = {name: np.tile(cells, (len(days), 1)) for name, cells in (("model", [2, 1]), ("plain", [1, 2]))}
    gain = Backtest(tuple(Window(day, day + 1) for day in days), observed, maps).gain("model", "plain", "auc")
    assert (gain.estimate, gain.verdict) == (pytest.approx(0.5 * 3 / 13), "similar")


def test_strays_and_placeholders_stay_off_the_map(city):
    table = city.table.copy()
    table.loc[::3, ["longitude", "latitude"]] = -35.0, 40.0
    table.loc[[1, 19_000], ["longitude", "latitude"]] = 0.5, 0.5
    made = forecast(Incidents.from_table(table), cell_m=500, models=[PastCounts()])
    assert made.cells["past_year"].sum() == len(table) - len(table[::3]) - 2
    assert any("placeholder for an unknown place: 6,667." in note for note in made.notes)


@pytest.mark.parametrize(
    ("rows", "said"), [(20_000, "All 20,000 located rows lie"), (15_000, "not geocoded.*likely placeholder")]
)
def test_rows_on_one_point_are_refused(city, rows, said):
    table = city.table.copy()
    table.loc[:rows, ["longitude", "latitude"]] = -35.0, 40.0
    with pytest.raises(InputError, match=said):
        forecast(Incidents.from_table(table))


def test_a_new_district_is_forecast_but_not_scored(city):
    table = city.table.copy()
    table.loc[19_000::5, "longitude"] += 0.2
    made = forecast(Incidents.from_table(table), cell_m=500, models=[PastCounts()])
    assert made.cells["past_year"].sum() == len(table)
    assert any("not scored: 200." in note for note in made.notes)


def test_a_tiny_file_without_types_works():
    table = synthetic_city(70, days=120).table[["time", "longitude", "latitude"]]
    assert forecast(Incidents.from_table(table)).cells["expected"].sum() == pytest.approx(16, rel=0.4)


@dataclass
class Knowing:
    answer: object
    name: str = "knowing"

    def fit(self, past):
        return self

    def predict(self, past, window):
        assert past.events.day.max() < window.start == past.stop
        return self.answer(window)


def test_a_users_model_is_scored_and_can_win(city):
    history = prepare(city, boundary=BOX, cell_m=500).history
    oracle = Knowing(lambda window: history.counts(window.start, window.stop) + 1e-6)
    made = forecast(city, boundary=BOX, cell_m=500, models=[oracle])
    assert (made.model, made.reasons) == ("knowing", None)
    assert made.backtest.scores.loc["knowing", "pei_5%"] == pytest.approx(1)
    with pytest.raises(InputError, match="'knowing' must give"):
        forecast(city, cell_m=500, models=[replace(oracle, answer=lambda window: [1.0])])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": "burglery"}, "nearest types are 'burglary'"),
        ({"days": 100}, "Too little history.*`days=91` or less"),
        ({"days": 1000}, "`days` must be"),
        ({"cell_m": 1}, "pass the limit"),
        ({"cell_m": 10, "boundary": BOX}, "Use `cell_m=50` or more"),
        ({"cell_m": 20_000, "boundary": BOX}, "smaller `cell_m`"),
        ({"cell_m": 20, "days": 1, "test_from": "2022-06-01"}, "forecasts in a backtest"),
        ({"test_from": "2022-01-20"}, "`test_from=2022-01-20` must leave"),
        ({"test_from": "2022-12-20"}, "`test_from=2022-12-20` must leave"),
        ({"boundary": shapely.box(0, 0, 0.1, 0.1)}, "No incident lies within the boundary"),
        ({"places": pd.DataFrame({"longitude": [0.0], "latitude": [0.0], "category": "bar"})}, "`places`"),
    ],
)
def test_mistakes_get_a_remedy(city, options, message):
    with pytest.raises(InputError, match=message):
        forecast(city, **options)


def test_days_that_the_files_lack_within_a_month_are_not_scored_as_free_of_crime(city):
    lost = city.table["time"].between("2022-11-10", "2022-11-26", "left")
    study = prepare(Incidents.from_table(city.table[~lost]), days=7, cell_m=500)
    assert all(study.history.counts(window.start, window.stop).sum() > 250 for window in study.windows)
    assert any("no data for 16 days" in note for note in study.notes)
