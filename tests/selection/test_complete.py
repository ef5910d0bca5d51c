"""Only what is complete is compared."""

import numpy as np
import pandas as pd
import pytest

from fastcrime import select
from fastcrime.hotspots import compare_periods
from fastcrime.overview import overview


def steady(rates, start="2022-01-01", seed=0):
    days = pd.date_range(start, periods=len(rates))
    return pd.DataFrame({"date": days.repeat(np.random.default_rng(seed).poisson(rates)), "type": "theft"})


def totals(table):
    return {one.periods.key: one.total for one in compare_periods(table).comparisons}


def test_periods_are_compared_at_equal_reporting_age():
    table, rng = steady([150] * 200), np.random.default_rng(1)
    table["report_date"] = table["date"] + pd.to_timedelta(
        rng.geometric(0.05, len(table)) * (rng.random(len(table)) < 0.4), "D"
    )
    export = table[table["report_date"] <= table["date"].max()]
    assert totals(export.drop(columns="report_date"))["recent"]["change"] < -0.1
    found = totals(export)["recent"]
    assert (abs(found["change"]) < 0.04, found["verdict"]) == (True, "no clear change")
    assert found["current"] == (export["date"] > export["date"].max() - pd.Timedelta(days=28)).sum()


@pytest.mark.parametrize("larger", [1, 5])
def test_each_agency_is_compared_where_it_covers_both_periods(larger):
    months = pd.period_range("2022-01", "2023-12", freq="M").astype(str)
    north = pd.DataFrame({"Month": months.repeat([500] * 12 + [580] * 12), "Reported by": "North"})
    south = pd.DataFrame(
        {"Month": months[:-4].repeat(larger * np.array([500] * 12 + [580] * 8)), "Reported by": "South"}
    )
    table = pd.concat([north, south]).assign(Type="Theft")
    assert totals(table)["year"]["change"] == pytest.approx(0.16)
    assert totals(table)["seasonal"][["current", "earlier"]].tolist() == [580, 500]
    found = overview(table)
    assert found.trend.change.relative == pytest.approx(0.16)
    assert found.trend.months_that_are("part") == list(pd.period_range("2023-09", "2023-12", freq="M"))
    assert "South has no data for 1 Sep 2023 to 31 Dec 2023" in found.summary()


@pytest.mark.parametrize("rate", [6, 80])
@pytest.mark.parametrize("fade", [np.linspace(1, 0, 120), np.geomspace(0.5, 0.05, 150)])
def test_recording_that_fades_out_is_no_fall(rate, fade):
    table = steady(rate * np.append(np.ones(730), fade))
    assert {total["verdict"] for total in totals(table).values()} == {"no clear change"}
    assert pd.Timestamp("2023-12-01") < select(table).calendar.whole[-1] < pd.Timestamp("2024-02-15")


@pytest.mark.parametrize("share", [0.5, 0.7])
def test_a_real_fall_is_still_a_fall(share):
    found = totals(steady(60 * np.append(np.ones(300), np.full(28, share))))["recent"]
    assert (found["verdict"], found["change"]) == ("down", pytest.approx(share - 1, abs=0.06))


def test_a_quiet_season_is_no_fade():
    rates = 25 - 17 * np.cos(np.arange(760) * 2 * np.pi / 365)
    assert select(steady(rates)).calendar.days_that_are("filling").empty


@pytest.mark.parametrize("years", [1, 40])
@pytest.mark.parametrize("rate", [0.6, 3, 40])
def test_a_mistyped_year_is_not_the_end_of_the_data(rate, years):
    for seed in range(5):
        table = steady([rate] * 730, seed=seed)
        end, mistyped = table["date"].max(), table.index[::-1][20::200]
        table.loc[mistyped, "date"] += pd.DateOffset(years=years)
        chosen = select(table)
        assert abs((chosen.calendar.whole[-1] - end).days) <= 21
        assert (chosen.incidents.last_day - end).days <= 28
        assert "down" not in [total["verdict"] for total in totals(table).values()]


@pytest.mark.parametrize("days", [7, 31])
@pytest.mark.parametrize("rate", [3, 50])
def test_days_that_are_not_geocoded_yet_are_whole_but_not_mappable(rate, days):
    table = steady([rate] * 365).assign(latitude=50.1)
    table["longitude"] = np.random.default_rng(0).uniform(1, 1.1, len(table))
    table.loc[table["date"] > pd.Timestamp("2022-12-31") - pd.Timedelta(days=days), "longitude"] = np.nan
    chosen = select(table)
    assert chosen.calendar.whole.difference(chosen.mappable_days).equals(chosen.calendar.whole[365 - days :])


def test_pittsburgh_rose_before_its_recording_faded(data):
    change = overview(data / "portals" / "pittsburgh-1990s.csv.gz").trend.change
    assert (str(change.recent_months[-1]), change.relative > 0.05) == ("2000-06", True)


def test_periods_that_no_agency_shares_are_not_compared():
    table = steady([30] * 730)
    change = compare_periods(table.assign(agency=np.where(table["date"] < "2023-01-01", "Old", "New")))
    assert [one.periods.key for one in change.comparisons] == ["recent"]
    assert sum("no agency has data for both" in note for note in change.notes) == 2
