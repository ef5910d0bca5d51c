import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score

from fastcrime.errors import InputError
from fastcrime.model_selection import RollingTimeSplit, rolling_windows


@pytest.fixture
def frame():
    hours = np.random.default_rng(0).integers(100 * 24, size=900)
    return pd.DataFrame({"time": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"), "x": hours})


def test_a_year_holds_thirteen_whole_windows():
    windows = rolling_windows("2015-01-01", pd.Timestamp("2015-12-31"), 28, anchor="2015-01-01")
    assert [window.days for window in windows] == [28] * 13
    assert str(windows[-1].last_day) == "2015-12-30"
    assert str(rolling_windows("2015-01-01", "2015-12-31", 28)[-1].last_day) == "2015-12-31"


def test_training_ends_a_gap_before_each_window(frame):
    frame.loc[0, "time"] = pd.NaT
    splits = list(RollingTimeSplit(3, length=7, test_from="2024-03-01", gap_days=2).split(frame))
    assert len(splits) == 3
    for start, (train, test) in zip(pd.date_range("2024-03-01", periods=3, freq="7D"), splits, strict=True):
        day = (frame["time"] - start).dt.days
        assert train.tolist() == frame.index[day < -2].tolist()
        assert test.tolist() == frame.index[day.between(0, 6)].tolist()


def test_months_pass_over_a_missing_one_and_keep_the_last():
    months = np.array(["2024-01", "2024-02", "2024-04"], dtype="datetime64[M]")
    splits = RollingTimeSplit(None, length=1, unit="month").split(months, groups=months)
    assert [test.tolist() for _, test in splits] == [[1], [2]]


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_accepts_it(frame, routing):
    cv = RollingTimeSplit(4, length=7)
    with sklearn.config_context(enable_metadata_routing=routing):
        assert len(cross_val_score(DummyRegressor(), frame, frame["x"], cv=cv, params={})) == 4
        search = GridSearchCV(DummyRegressor(), {"strategy": ["mean", "median"]}, cv=cv)
        assert search.fit(frame[["x"]], frame["x"], groups=frame["time"]).n_splits_ == 4


def test_mistakes_are_named(frame):
    with pytest.raises(InputError, match="no whole window"):
        RollingTimeSplit(test_from="2030-01-01").get_n_splits(frame)
    with pytest.raises(InputError, match="groups"):
        RollingTimeSplit().get_n_splits(frame[["x"]])
    with pytest.raises(InputError, match="one date for each row"):
        RollingTimeSplit().get_n_splits(frame, groups=frame["x"])
