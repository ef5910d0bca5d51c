import os
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from fastcrime.datasets import synthetic_city


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Two worker processes, with every port on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path_factory.mktemp("workers"),
        silence_logs=50,
    ) as running:
        yield running


@pytest.fixture
def client(cluster):
    with cluster.get_client() as connected:
        yield connected


@pytest.fixture
def in_process():
    """Dask without a cluster, for what does not depend on where it runs."""
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="session")
def city():
    """Incidents with counts and blanks, in an order that gives each partition other types."""
    table = synthetic_city(6_000, days=200, unlocated=0.05).table.copy()
    random = np.random.default_rng(0)
    table["count"] = random.integers(1, 4, len(table))
    for name in ("type", "premise"):
        table[name] = table[name].mask(random.random(len(table)) < 0.03)
    return table.sort_values("type", ascending=False, kind="stable", ignore_index=True)


@pytest.fixture
def frame(city):
    """The city in seven partitions. One is empty, and each knows only its own categories."""
    dd = pytest.importorskip("dask.dataframe")

    def partition(rows):
        part = city.iloc[slice(*rows)]
        return part.apply(
            lambda c: c.cat.remove_unused_categories() if isinstance(c.dtype, pd.CategoricalDtype) else c
        )

    edges = [0, 1, 700, 700, 2_500, 4_000, 5_900, 6_000]
    meta = dd.utils.clear_known_categories(city.iloc[:0])
    return dd.from_map(partition, list(pairwise(edges)), meta=meta, enforce_metadata=False)


@pytest.fixture
def die_once(tmp_path):
    """A function that ends the worker which calls it first, as a crash would. It must have been called."""
    tester, mark = os.getpid(), tmp_path / "died"

    def die():
        assert os.getpid() != tester, "The work did not go to a worker."
        with suppress(FileExistsError):
            mark.touch(exist_ok=False)
            os._exit(1)

    yield die
    assert mark.exists()
