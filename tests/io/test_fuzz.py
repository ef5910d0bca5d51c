"""The parsers of dates and coordinates on generated text: valid values exactly, damaged ones without a crash."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fastcrime import read_incidents
from fastcrime.errors import InputError
from fastcrime.io import find_places
from fastcrime.io.recognise.clocks import read_clock
from fastcrime.io.recognise.dates import read_dates

DATES = (
    "%Y-%m-%dT%H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %B %Y, %H.%M.%S", "%a %b %d %H:%M:%S %Y", "%Y%m%d%H%M%S",
    "%d%b%Y:%H:%M:%S", "%Y/%m/%d %H:%M:%S+00",
)  # fmt: skip
POINTS = (
    "({y}, {x})",
    "POINT ({x} {y})",
    "1 ELM ST\n({y}, {x})",
    "[{x}, {y}]",
    '{{"lng": {x}, "lat": "{y}"}}',
)
NOISE = "0123456789-+/:.,() eTZpW°é\u0663\u00b2\u2212\0"


def moments(rng, n):
    return [dt.datetime(1971, 1, 1) + dt.timedelta(seconds=int(s)) for s in rng.integers(3 * 10**9, size=n)]


def places(rng, n):
    return np.round(rng.uniform((-88, 41), (-87, 42), (n, 2)), 6)


def damaged(rng, text):
    at = rng.integers(len(text))
    return text[:at] + NOISE[rng.integers(len(NOISE))] * rng.integers(4) + text[at + rng.integers(3) :]


def test_any_mix_of_date_spellings_is_read_exactly():
    rng = np.random.default_rng(0)
    expected = moments(rng, 3000)
    texts = [moment.strftime(rng.choice(DATES)) for moment in expected]
    assert read_dates(pa.chunked_array([texts[:7], texts[7:]])).written(False).tolist() == expected


def test_any_mix_of_point_spellings_is_read_exactly():
    rng = np.random.default_rng(0)
    expected = places(rng, 2000)
    frame = pd.DataFrame({"where": [rng.choice(POINTS).format(x=x, y=y) for x, y in expected]})
    np.testing.assert_array_equal(np.column_stack(find_places(frame)), expected)


def test_damaged_dates_leave_their_neighbours_alone():
    rng = np.random.default_rng(1)
    expected = moments(rng, 4000)
    texts = [moment.strftime(rng.choice(DATES)) for moment in expected]
    texts[::2] = [damaged(rng, text) for text in texts[::2]]
    assert read_dates(pa.chunked_array([texts])).written(False)[1::2].tolist() == expected[1::2]


def test_damaged_times_of_day_are_within_a_day_or_unknown():
    rng = np.random.default_rng(2)
    for spelling in ("%H%M", "%H:%M:%S", "%I:%M %p", "%H"):
        texts = [damaged(rng, moment.strftime(spelling)) or "?" for moment in moments(rng, 500)]
        seconds = read_clock(pa.chunked_array([texts]), hours=False)
        assert np.all(np.isnan(seconds) | ((seconds >= 0) & (seconds <= 86_400)))


@pytest.mark.parametrize("spelling", [None, *POINTS])
def test_damaged_coordinates_leave_their_neighbours_alone(spelling):
    rng = np.random.default_rng(3)
    expected = places(rng, 1000)
    frame = pd.DataFrame(expected, columns=["lon", "lat"]).astype("str")
    if spelling:
        frame = pd.DataFrame({"where": [spelling.format(x=x, y=y) for x, y in expected]})
    frame.iloc[::7] = frame.iloc[::7].map(lambda text: damaged(rng, text))
    found, whole = np.column_stack(find_places(frame)), np.arange(len(frame)) % 7 > 0
    np.testing.assert_array_equal(found[whole], expected[whole])
    assert not np.any(np.abs(found) > (180, 90))


def test_a_table_of_noise_is_read_or_refused():
    rng = np.random.default_rng(4)
    row = {"date": "3/25/2024", "time": "906", "x": "-87.6", "y": "41.9", "count": "2"}
    outcomes = set()
    for _ in range(40):
        frame = pd.DataFrame([{k: damaged(rng, v) if rng.random() < 0.4 else v for k, v in row.items()}] * 2)
        try:
            outcomes.add(len(read_incidents(frame)))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {2, "refused"}
