from dataclasses import replace

import numpy as np
import pytest

from fastcrime.datasets import synthetic_city


@pytest.fixture(scope="package")
def city():
    return synthetic_city(2500)


@pytest.fixture(scope="package")
def other_future(city):
    """The same city, with its types shuffled from October 2023 on."""
    table = city.table.copy()
    late = np.flatnonzero(table["time"] >= "2023-10-01")
    table.loc[late, "type"] = np.random.default_rng(0).permutation(table["type"].to_numpy()[late])
    return replace(city, table=table)
