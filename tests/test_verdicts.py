"""The trials of docs/verdicts.md, few and quick, on a city whose crime comes in bursts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks.verdicts import change, places
from fastcrime.datasets import synthetic_city
from fastcrime.hotspots import poisson_test
from fastcrime.io import Incidents

TRIALS = 40
MOST_ALARMS = binom.ppf(0.99, TRIALS, 0.05)


@pytest.fixture(scope="module")
def bursty():
    """Every day, and every type and district in every week, keeps a share of its own of the incidents."""
    city, rng = synthetic_city(120_000, days=560), np.random.default_rng(0)
    table, kept = city.table, 0.45
    day = (table["time"] - city.first_day).dt.days
    for keys, spread in (
        ([day], 0.15),
        ([day // 7], 0.08),
        ([day // 7, "type"], 0.1),
        ([day // 7, "district"], 0.06),
    ):
        group = table.groupby(keys, observed=True).ngroup()
        kept = kept * rng.lognormal(0, spread, group.max() + 1)[group]
    incidents = Incidents.from_table(table[rng.random(len(table)) < kept].reset_index(drop=True))
    return replace(incidents, quality=replace(incidents.quality, area_columns=("district",)))


def test_the_city_is_bursty_enough_to_fool_a_poisson_test(bursty):
    weeks = bursty.table["time"].dt.to_period("W").value_counts().sort_index().to_numpy()[1:-1]
    rng = np.random.default_rng(0)
    halves = np.array([rng.permutation(weeks[at : at + 8]).reshape(2, 4).sum(axis=1) for at in range(70)])
    assert (poisson_test(*halves.T) <= 0.05).mean() > 0.25


@pytest.mark.parametrize("part", [change, places])
def test_false_alarms_are_rare_and_planted_effects_are_found(bursty, part):
    found = pd.DataFrame(part.rows({"bursty": bursty}, TRIALS), columns=["label", "city", "hits", "trials"])
    power = found["label"].str.startswith("Power")
    assert found["hits"][~power].max() <= MOST_ALARMS, found
    assert found["hits"][power].min() > MOST_ALARMS, found


def test_the_top_places_hardly_move(bursty):
    near, listed = places.steadiness(bursty.of_type("robbery"), weeks=10)
    assert near >= 0.9 * listed == 90
