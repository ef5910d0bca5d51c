"""The jobs give the same digits on any number of cores."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fastcrime.classify import classify
from fastcrime.datasets import synthetic_city
from fastcrime.streets import forecast_streets, street_graph
from tests.reference.streets import lattice, town


def types():
    city = synthetic_city(1200, days=60)
    result = classify(city, models=["boosted"])
    return np.vstack([result.probabilities, result.model.predict_proba(city)])


def streets():
    graph = street_graph(lattice(16))
    result = forecast_streets(town(graph, months=12)[0], graph, models="boosted,svm")
    return [model.probability for model in result.models.values()]


@pytest.mark.parametrize("job", [types, streets])
def test_one_thread_or_three(job, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def on(threads):
        monkeypatch.setattr("fastcrime._engine.threads._cores", lambda: threads)
        with threadpool_limits(threads):
            return job()

    np.testing.assert_array_equal(on(1), on(3))
