from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely

from fastcrime import read_incidents, select
from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.io import Incidents, Quality
from fastcrime.io.arguments import days_named


@pytest.fixture(scope="module")
def city():
    return synthetic_city(2_000, days=100, unlocated=0.1)


def test_a_row_has_its_first_reason_under_its_own_label(city):
    frame = city.table.sample(frac=1, random_state=0).rename(index="row {}".format)
    reason = select(frame, types="theft", since="2022-02").needing("place").reason
    later = frame[frame["time"] >= "2022-02-01"]
    expected = np.select(
        [later["type"] != "theft", later["longitude"].isna()], ["other_type", "no_place"], ""
    )
    assert reason.astype(object).fillna("").to_dict() == dict(zip(later.index, expected, strict=True))


def test_a_selection_keeps_its_arguments_when_it_is_narrowed(city):
    narrowed = select(select(city, types="theft"), until="2022-01")
    assert narrowed.account() == select(city, types="theft", until="2022-01").account()
    assert narrowed.counted.table.equals(city.between(None, "2022-01").of_type("theft").table)


def test_rows_without_a_place_count_only_if_the_boundary_holds_nearly_all(city):
    everywhere, west = shapely.box(-36, 39, -34, 41), shapely.box(-36, 39, -35, 41)
    assert select(city, boundary=everywhere).used.all()
    assert (select(city, boundary=west).used == (city.table["longitude"] <= -35)).all()


def test_rows_without_an_incident_number_come_alone():
    table = pd.DataFrame({"case": ["a", None, "a", None]})
    event = select(Incidents.from_table(table, quality=Quality(incident_column="case"))).event
    assert event.tolist() == [0, 1, 0, 3]


def test_a_mask_is_aligned_by_its_index(city):
    mask = city.table.sort_values("latitude")["type"] == "theft"
    assert city.subset(mask).table.equals(city.of_type("theft").table)
    with pytest.raises(InputError, match="index of `mask`"):
        city.subset(mask[:10])


def test_a_blank_time_of_day_follows_its_row():
    frame = pd.DataFrame(
        {"date": pd.date_range("2024-03-01", periods=4), "time": ["00:00", None, "09:10", "13:25"]}
    )
    incidents = read_incidents(frame)
    backwards = replace(incidents, table=incidents.table[::-1].reset_index(drop=True))
    assert (incidents.timed.tolist(), incidents.no_clock.tolist()) == ([True, False, True, True], [1])
    assert backwards.timed.tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    "value",
    [
        date(2024, 3, 9),
        pd.Timestamp("2024-03-09 23:30", tz="America/Chicago"),
        np.datetime64("2024-03-09T10:00:00.5"),
        pd.Period("2024-03-09"),
        "9 March 2024 10:00",
        20240309,
    ],
)
def test_a_date_argument_of_any_kind(value):
    assert days_named(value) == (date(2024, 3, 9), date(2024, 3, 9))
