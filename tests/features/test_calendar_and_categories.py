import numpy as np
import pandas as pd
import pytest

from fastcrime.errors import InputError
from fastcrime.features.calendar import Calendar
from fastcrime.features.categories import CategoryCodes


def test_the_minute_makes_no_difference():
    times = pd.DataFrame({"time": pd.to_datetime(["2024-02-29 13:00", "2024-02-29 13:47"])})
    assert Calendar().fit_transform(times).to_numpy().tolist() == [[13, 3, 29, 2]] * 2


@pytest.mark.parametrize(
    ("parts", "table", "message"),
    [
        (["minute"], {"time": pd.to_datetime(["2024-01-01"])}, "not 'minute'"),
        (["hour"], {"time": ["soon"]}, "column 'time' of dates"),
        (["hour"], {"beat": [1]}, "column 'time' of dates"),
    ],
)
def test_calendar_says_what_is_wrong(parts, table, message):
    with pytest.raises(InputError, match=message):
        Calendar(parts).transform(pd.DataFrame(table))


def test_codes_survive_another_spelling_and_order():
    fitted = CategoryCodes().fit(pd.DataFrame({"beat": [25, 7, 25, 110]}))
    assert fitted.levels_ == {"beat": ["25", "110", "7"]}
    for beats in (
        ["025", "7", None, "8"],
        [25.0, 7.0, np.nan, 8.0],
        pd.Categorical([" 25", "07", None, "8"]),
    ):
        assert fitted.transform(pd.DataFrame({"beat": beats}))["beat"].tolist() == [0, 2, -1, -1]


def test_unused_categories_get_no_code():
    column = pd.Categorical(["b"], categories=["a", "b"])
    assert CategoryCodes().fit(pd.DataFrame({"premise": column})).levels_ == {"premise": ["b"]}


def test_a_lost_column_is_named():
    with pytest.raises(InputError, match="'beat'"):
        CategoryCodes().fit(pd.DataFrame({"beat": [1]})).transform(pd.DataFrame({"ward": [1]}))
