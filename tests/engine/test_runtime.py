import _thread
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcrime
from fastcrime._engine.background import background
from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.errors import InputError, MissingDependencyError
from fastcrime.naive_bayes import CategoricalNB
from fastcrime.neighbors import KNeighborsClassifier

CODES = np.random.default_rng(0).integers(0, 40, (20_000, 4))
LABELS = CODES.sum(axis=1) % 4


@pytest.fixture(params=[KNeighborsClassifier(ties="all", n_jobs=2), CategoricalNB()], ids=["kNN", "Bayes"])
def model(request):
    return request.param.fit(CODES, LABELS)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="No fork on this system.")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_predicts_the_same(backend, model):
    expected = model.predict(CODES)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(model.predict, (CODES,)).get(300), expected)


def test_two_threads_predict_the_same(backend, model):
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(model.predict_proba, [CODES] * 4))
    assert_array_equal(results, [model.predict_proba(CODES)] * 4)


def test_a_memory_mapped_model_predicts_the_same(backend, model, tmp_path):
    joblib.dump(model, tmp_path / "model")
    assert_array_equal(joblib.load(tmp_path / "model", mmap_mode="r").predict(CODES), model.predict(CODES))


def test_ctrl_c_stops_every_thread_at_its_next_chunk():
    started = []

    def task(worker, start, stop):
        started.append(start)
        if start == 5:
            _thread.interrupt_main()
        threading.Event().wait(0.001)

    with pytest.raises(KeyboardInterrupt):
        for_chunks(task, 100_000, chunk=1, threads=2)
    threading.Event().wait(0.05)
    stopped_at = len(started)
    threading.Event().wait(0.05)
    assert len(started) == stopped_at < 50_000


def test_a_worker_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        for_chunks(lambda worker, start, stop: 1 / (start - 70), 100, chunk=10, threads=3)


def test_thread_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [thread_count(n_jobs) for n_jobs in (None, 3, -1, -999)] == [1, 3, joblib.cpu_count(), 1]
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(0)


def test_backend_choice(monkeypatch):
    monkeypatch.setenv("FASTCRIME_BACKEND", "Numba")
    with fastcrime.set_backend("cython"):
        assert fastcrime.get_backend() == "cython"
    assert fastcrime.get_backend() == "numba"
    with pytest.raises(InputError, match="'fortran'"):
        fastcrime.set_backend("fortran")
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(MissingDependencyError, match=r"\.\[numba\]"):
        fastcrime.get_backend()


@pytest.mark.parametrize(("cap", "inline"), [("1", True), ("2", joblib.cpu_count() == 1)])
def test_background_work_keeps_to_the_cap_on_threads(monkeypatch, cap, inline):
    monkeypatch.setenv("OMP_NUM_THREADS", cap)
    with background() as pool:
        assert (pool.submit(threading.get_ident).result() == threading.get_ident()) == inline
