import numpy as np
import pandas as pd
import pytest

from benchmarks.verdicts.ranges import Counts
from fastcrime.datasets import synthetic_city
from fastcrime.forecast import KernelDensity, PastCounts, forecast, job
from fastcrime.forecast.total import Total
from fastcrime.io import Incidents
from fastcrime.model_selection import Window

DAYS = np.arange("2020-01-01", "2024-01-01", dtype="datetime64[D]")


def total(seen, gap=0, days=28):
    start = len(seen) + gap
    return Total.of(
        DAYS[: len(seen)], np.asarray(seen, float), "day", Window(DAYS[start], DAYS[start + days])
    )


def width(made):
    return np.ptp(made.interval) / made.expected


def share_held(history, rate, days):
    rng, held, age = np.random.default_rng(0), [], np.arange(history + days)
    for _ in range(300):
        logs = 0.1 * np.sin(2 * np.pi * (age / 365 + rng.random())) + rng.normal(0, 0.006, len(age)).cumsum()
        swings = rng.normal(0, 0.04, len(age))[(age + rng.integers(14)) // 14]
        bursts = rng.poisson(rate / 1.4 * np.exp(logs + swings))
        seen = bursts + rng.poisson(rng.gamma(bursts, 0.4))
        low, high = total(seen[:history], days=days).interval
        held.append(low <= seen[history:].sum() <= high)
    return np.mean(held)


def test_the_range_holds_nine_tenths_of_bursty_seasonal_totals():
    held = [share_held(*case) for case in ((120, 0.5, 28), (120, 30, 28), (365, 10, 28), (120, 30, 1))]
    assert min(held) >= 0.85
    assert np.mean(held) <= 0.94


def test_an_unseen_season_and_a_gap_before_the_window_widen_the_range():
    seen = np.random.default_rng(0).poisson(200, 1095)
    assert width(total(seen[:120], gap=60)) > 1.3 * width(total(seen[:120])) > 1.5 * width(total(seen))


def test_the_range_is_the_mid_p_range():
    # Poisson with a mean of 4 gives 0 and 1 in 1.8% and 7.3%, and up to 7 and 8 in 94.9% and 97.9%.
    assert Total(np.ones(1), np.array([4.0]), np.array([4.0001])).interval == (1, 7)
    assert total(np.zeros(120), days=1).interval == (0, 0)


def test_a_plain_model_that_wins_follows_the_level_and_a_given_one_keeps_its_own(monkeypatch):
    table = synthetic_city(12_000, days=364).table
    table = table[(table["time"] < "2022-08-01") | (table.index % 5 < 3)]
    recent = (table["time"] >= "2022-12-03").sum()
    given = forecast(table, cell_m=800, models=[KernelDensity()])
    assert 1.3 * recent < given.cells["expected"].sum() < given.total_interval[1] + 1
    monkeypatch.setattr(job, "Blend", lambda: PastCounts(days=300))
    assert forecast(table, cell_m=800).cells["expected"].sum() == pytest.approx(recent, rel=0.1)


@pytest.mark.parametrize("precision", [None, "month"])
def test_a_trial_of_the_benchmark_gets_the_range_of_the_job(precision):
    table = synthetic_city(6_000, days=365, unlocated=0.05).table
    if precision:
        table["time"] = table["time"].dt.to_period("M").dt.start_time
    counts = Counts.of(Incidents.from_table(table, precision=precision))
    first, start, stop = counts.spans("120 days")[3]
    known = table[table["time"].between(*pd.to_datetime(counts.days[[first, start]]), "left")]
    for series, types in enumerate([None, table.dropna(subset="longitude")["type"].iloc[0]]):
        made = forecast(Incidents.from_table(known, precision=precision), types=types, cell_m=800)
        assert (made.study.ahead.start, made.study.ahead.last_day) == tuple(counts.days[[start, stop - 1]])
        assert made.total_interval == counts.interval(series, first, start, stop)
