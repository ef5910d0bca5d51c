"""The side-by-side comparison, for pytest-benchmark. No answer is timed before it has been checked."""

import time
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import numba
import pytest
from numba.core.event import install_timer

import fastcrime
from benchmarks.case import Case
from benchmarks.record import ONE_THREAD

ROUNDS = 3
SLOW_SECONDS = 1.0
SHORTEST_ROUND_SECONDS = 0.05


@lru_cache(maxsize=1)
def _input_and_answer(case: Case, rows: int | None) -> tuple[Any, Any]:
    given = case.prepare(min(filter(None, (case.rows, rows)), default=None))
    with fastcrime.set_backend("cython"):
        return given, case.run(given)


def _timed(run: Callable[[Any], Any], given: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    answer = run(given)
    return answer, time.perf_counter() - start


def test_speed(
    benchmark: Any,
    case: Case,
    contender: str,
    pytestconfig: pytest.Config,
    monkeypatch: pytest.MonkeyPatch,
    tmp_path: Path,
) -> None:
    given, expected = _input_and_answer(case, pytestconfig.option.rows)
    run = next((rival.run for rival in case.rivals if rival.name == contender), case.run)
    if contender == ONE_THREAD:
        monkeypatch.setenv("OMP_NUM_THREADS", "1")
    if contender == "numba" and not benchmark.disabled:  # An empty cache, or compiling would look free.
        monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    benchmark.group = case.name
    facts = benchmark.extra_info
    facts["contender"] = contender

    with fastcrime.set_backend("numba" if contender == "numba" else "cython"):
        with install_timer("numba:compile", lambda seconds: facts.update(compile_seconds=seconds)):
            answer, seconds = _timed(run, given)
        case.agree(expected, answer)
        del answer
        if seconds > SLOW_SECONDS and "compile_seconds" not in facts:
            facts["first_seconds"] = seconds  # The checked call is one of a slow contender's rounds.
            benchmark.pedantic(run, (given,), rounds=ROUNDS - 1)
        else:
            if seconds < 5 * SHORTEST_ROUND_SECONDS or contender == "numba":
                seconds = _timed(run, given)[1]
            calls = max(1, int(SHORTEST_ROUND_SECONDS / seconds))
            benchmark.pedantic(run, (given,), rounds=ROUNDS, iterations=calls)
    if contender == "cython" and case.limit:
        facts["limit"] = asdict(case.limit(given))
