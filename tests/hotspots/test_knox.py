import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod
from scipy.spatial import KDTree

from fastcrime import read_incidents
from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError
from fastcrime.hotspots import knox_table
from fastcrime.io import Incidents, Quality
from tests.reference.knox import pair_counts

LINE = [[0, 0], [10, 0], [1000, 0], [1010, 0]]


def scattered(n, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(0, 2000, (n, 2)), rng.integers(200, size=n)


def test_four_events_have_an_exact_p_value():
    knox = knox_table(LINE, [0, 1, 50, 51], distances_m=10, days=1)
    assert knox.to_frame().iloc[0, 2:6].tolist() == pytest.approx([2, 2 / 3, 3, 1 / 3])


def test_bands_hold_their_upper_ends_and_say_so():
    one_date = knox_table(LINE[:2], ["2024-03-09 00:10", "2024-03-09 23:50"], distances_m=10, days=0)
    one_address = knox_table([[5, 5], [5, 5]], [0, 5], distances_m=[0, 100], days=[5, 10])
    assert one_date.observed.to_numpy().tolist() == [[1]]
    assert one_address.observed.to_numpy().tolist() == [[1, 0], [0, 0]]
    assert all(
        band in repr(one_address) for band in ("[0, 0] m", "(0, 100] m", "[0, 5] days", "(5, 10] days")
    )


def test_days_are_calendar_days_on_the_local_clock():
    times = pd.to_datetime(["2024-03-09 23:50", "2024-03-10 00:10"]).tz_localize("America/Chicago")
    assert knox_table(LINE[:2], times, distances_m=10, days=[0, 1]).observed.iloc[0].tolist() == [0, 1]


def test_the_rows_of_one_incident_are_one_event():
    table = pd.DataFrame(
        {"time": "2024-03-09", "longitude": 1.0, "latitude": 50.0, "case": [*"aaab", None, None]}
    )
    knox = knox_table(Incidents.from_table(table, quality=Quality(incident_column="case")))
    assert (knox.events, knox.observed.iloc[0, 0]) == (4, 6)


@given(
    seed=st.integers(0, 1000),
    n=st.integers(2, 150),
    spread=st.sampled_from([1, 8, 60]),
    distances_m=st.sampled_from([(0,), (50,), (0, 30, 50, 130), (1e9,)]),
    lags=st.sampled_from([(0,), (3, 7, 30), (0, 1, 2, 9, 20, 50)]),
)
def test_agrees_with_counting_every_pair(seed, n, spread, distances_m, lags):
    rng = np.random.default_rng(seed)
    points, days = rng.integers(-spread, spread, (n, 2)) * 10.0, rng.integers(-40, 40, n)
    days[0] = -700_000
    knox = knox_table(points, days, distances_m=distances_m, days=lags, permutations=3)
    observed, expected = pair_counts(points, days, distances_m, lags)
    np.testing.assert_array_equal(knox.observed, observed)
    np.testing.assert_allclose(knox.expected, expected)


def test_a_stack_with_more_pairs_than_16_bits_hold():
    knox = knox_table(np.zeros((900, 2)), np.arange(900) % 2, distances_m=0, days=[0, 1], permutations=140)
    assert knox.observed.iloc[0].tolist() == [450 * 449, 450 * 450]
    assert (knox.p == 1).all(axis=None)


def test_agrees_with_pointpats():
    from pointpats import Knox

    points, days = scattered(300)
    np.random.seed(0)  # noqa: NPY002 (pointpats draws from the global state)
    theirs = Knox(points, days[:, None], delta=150, tau=10, permutations=499)
    ours = knox_table(points, days, distances_m=150, days=10, permutations=1999).to_frame().iloc[0]
    assert ours["observed"] == theirs.statistic_
    assert ours["expected"] == pytest.approx(theirs.expected[0, 0])
    assert ours["p"] == pytest.approx(theirs.p_sim, abs=0.07)


def test_p_depends_on_the_seed_alone():
    points, days = scattered(3000)
    first = knox_table(points, days, permutations=150, n_jobs=1).p
    assert first.equals(knox_table(points[::-1], days[::-1], permutations=150, n_jobs=3).p)
    assert not first.equals(knox_table(points, days, permutations=150, seed=1).p)


def test_finds_planted_near_repeats_and_no_others():
    city = synthetic_city(20_000)
    burglary, theft = (
        knox_table(city.of_type(name), distances_m=150, days=7) for name in ("burglary", "theft")
    )
    assert burglary.p.iloc[0, 0] == 0.01
    assert burglary.ratio.iloc[0, 0] > 2
    assert theft.ratio.iloc[0, 0] == pytest.approx(1, abs=0.1)


def test_month_only_data_is_refused():
    table = pd.DataFrame({"time": ["2024-01", "2024-02"], "longitude": 1.0, "latitude": 50.0})
    with pytest.raises(InputError, match="only the month"):
        knox_table(Incidents.from_table(table, precision="month"))
    with pytest.raises(InputError, match="only months"):
        knox_table(LINE[:2], table["time"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"times": [0, 1]}, "each of the 4"),
        ({"times": [0, 1, 2, np.nan]}, "NaN"),
        ({"times": [1.7e9] * 4}, "not a number of days"),
        ({"times": ["03/04/2024"] * 4}, "must be dates"),
        ({"points": [[0, np.inf]] * 4}, "infinity"),
        ({"points": [[0, 0]], "times": [0]}, "two events"),
        ({"distances_m": [100, 50]}, "rising"),
        ({"days": 1.5}, "whole numbers"),
        ({"permutations": 10**9}, "permutations"),
        ({"incident": [1]}, "`incident` must"),
        ({"points": np.zeros((300_000, 2)), "times": np.zeros(300_000)}, "limit"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        knox_table(**{"points": LINE, "times": [0, 1, 2, 3]} | change)


def test_chicago_burglaries_of_2015_agree_with_geodesics(data):
    (path,) = (data / "chicago" / "crimes").glob("*2015*")
    burglaries = read_incidents(path).of_type("burglary")
    table = burglaries.table.dropna(subset="latitude")
    degrees, day = table[["longitude", "latitude"]].to_numpy(), table["time"].dt.day_of_year.to_numpy()
    first, second = KDTree(degrees).query_pairs(0.003, output_type="ndarray").T
    metres = Geod(ellps="WGS84").inv(*degrees[first].T, *degrees[second].T)[2]
    pairs = np.sum((metres <= 200) & (np.abs(day[first] - day[second]) <= 14))
    knox = knox_table(burglaries, distances_m=200, days=14)
    assert (knox.events, knox.observed.iloc[0, 0], knox.p.iloc[0, 0]) == (13_103, pairs, 0.01)
