import os

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

from fastcrime.distributed import connect, scheduler
from fastcrime.errors import InputError
from fastcrime.neighbors import KNeighborsClassifier


def test_the_cluster_listens_on_loopback_only(client):
    import psutil

    workers = client.run(os.getpid).values()
    found = [psutil.Process(pid).net_connections() for pid in (os.getpid(), *workers)]
    assert {c.laddr.ip for some in found for c in some if c.status == "LISTEN"} == {"127.0.0.1"}
    assert os.getpid() not in workers


def test_a_search_runs_on_the_workers_and_scores_the_same(cluster, city):
    known = city.dropna()
    X, y, tester = known[["longitude", "latitude"]].to_numpy(), known["type"].cat.codes, os.getpid()
    scoring = {"accuracy": "accuracy", "elsewhere": lambda *_: float(os.getpid() != tester)}
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=3, scoring=scoring, refit=False)
    here = search.fit(X, y).cv_results_
    with connect(cluster.scheduler_address):
        there = search.fit(X, y).cv_results_
    assert_array_equal(there["mean_test_accuracy"], here["mean_test_accuracy"])
    assert (here["mean_test_elsewhere"].max(), there["mean_test_elsewhere"].min()) == (0, 1)


def test_large_arguments_outlive_a_worker(cluster, die_once):
    def total(number, values):
        if number == 3:
            die_once()
        return values.sum()

    parts = [np.arange(1000) * number for number in range(8)]
    with connect(cluster.scheduler_address):
        assert Parallel()(delayed(total)(*job) for job in enumerate(parts)) == [part.sum() for part in parts]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_large_argument_draws_no_warning(cluster):
    with connect(cluster.scheduler_address):
        assert Parallel()([delayed(len)(bytes(12_000_000))]) == [12_000_000]


def test_a_task_that_kills_every_worker_ends_in_a_message(cluster, die_once, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    with pytest.raises(InputError, match="kept dying"), connect(cluster.scheduler_address):
        Parallel()([delayed(die_once)()])


def test_an_error_on_a_worker_comes_back_as_it_is(cluster):
    with pytest.raises(ZeroDivisionError), connect(cluster.scheduler_address):
        Parallel()(delayed(divmod)(1, number) for number in range(3))


def test_workers_of_another_version_are_refused(cluster, monkeypatch):
    monkeypatch.setattr(scheduler, "__version__", "0.0.0")
    with pytest.raises(InputError, match="Install the same version"), connect(cluster.scheduler_address):
        pass


@pytest.mark.parametrize("address", ["", "127.0.0.1", "http://127.0.0.1:1", "tcp://127.0.0.1:99999", ":1"])
def test_what_is_no_address_is_refused_before_connecting(address, monkeypatch):
    monkeypatch.delattr(pytest.importorskip("distributed"), "Client")
    with pytest.raises(InputError, match="is not an address"), connect(address):
        pass
