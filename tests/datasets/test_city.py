import numpy as np
import pytest

from fastcrime.association import cramers_v
from fastcrime.datasets import synthetic_city
from fastcrime.errors import InputError


def test_it_is_seeded_and_labelled():
    city = synthetic_city(500, seed=3, days=30, start="2020-02-01", unlocated=0.1)
    assert city.table.equals(synthetic_city(500, seed=3, days=30, start="2020-02-01", unlocated=0.1).table)
    assert not city.table.equals(
        synthetic_city(500, seed=4, days=30, start="2020-02-01", unlocated=0.1).table
    )
    assert "synthetic" in city.quality.notes[0]
    assert city.table["time"].is_monotonic_increasing
    assert (str(city.first_day.date()), str(city.last_day.date())) == ("2020-02-01", "2020-03-01")
    assert 25 < np.sum(~city.located) < 75


def test_it_has_the_habits_of_real_crime():
    table = synthetic_city(30_000).table
    assert table.duplicated(["longitude", "latitude"]).mean() > 0.5
    for column in (table["premise"], table["time"].dt.hour, table["district"]):
        assert cramers_v(table["type"], column) > 0.1


def test_sizes():
    assert len(synthetic_city(1, days=1)) == 1
    with pytest.raises(InputError, match="n_incidents"):
        synthetic_city(0)
