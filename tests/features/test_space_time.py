import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline

from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.features import SpaceTime
from fastcrime.neighbors import KNeighborsClassifier

TABLE = pd.DataFrame(
    {
        "longitude": [0, 0.01],
        "latitude": 60.0,
        "time": pd.to_datetime(["2024-01-01 00:00", "2024-01-03 12:00"]),
    }
)


@pytest.mark.parametrize(
    "X",
    [
        TABLE,
        TABLE.set_axis(["Lon", "LAT", "Date"], axis=1),
        TABLE.assign(time=TABLE["time"].astype(str)),
        TABLE.assign(time=TABLE["time"].dt.tz_localize("Asia/Tokyo")),
        pl.from_pandas(TABLE),
        TABLE[["latitude", "longitude", "time"]].to_numpy(),
        [[60, 0, 100], [60, 0.01, 102.5]],
    ],
)
def test_every_form_gives_the_same_metres(X):
    np.testing.assert_allclose(SpaceTime(4).fit_transform(X), [[0, 0, 0], [558, 0, 10]], atol=0.1)


def test_missing_values_stay_missing_unless_time_is_worth_nothing():
    holes = TABLE.assign(longitude=[np.nan, 0], time=[TABLE["time"][0], pd.NaT])
    assert np.isnan(SpaceTime().fit(TABLE).transform(holes)).tolist() == [[1, 1, 0], [0, 0, 1]]
    assert SpaceTime(0).fit(TABLE).transform(holes)[:, 2].tolist() == [0, 0]


def test_in_a_pipeline():
    table = synthetic_city(500).table
    model = make_pipeline(SpaceTime().set_output(transform="pandas"), KNeighborsClassifier(1))
    assert model.fit(table, table["type"]).score(table, table["type"]) == 1
    assert model[0].transform(table).columns.tolist() == ["east_m", "north_m", "later_m"]


@pytest.mark.parametrize(
    ("X", "worth", "message"),
    [
        (TABLE.drop(columns="time"), 1, "no column time"),
        ([[60, 0]], 1, "three columns"),
        ([[-123, 49, 0]], 1, "not a latitude"),
        ([[60, 0, np.inf]], 1, "infinity"),
        (TABLE.assign(time="03/04/2024"), 1, "not a date"),
        (TABLE, -1, "metres_per_day"),
    ],
)
def test_bad_input_is_named(X, worth, message):
    with pytest.raises(InputError, match=message):
        SpaceTime(worth).fit(X)
