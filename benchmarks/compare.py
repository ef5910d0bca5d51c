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
from benchmarks.record import ONE_THREAD, TURNS

SLOW_SECONDS = 1.0
SHORTEST_TURN_SECONDS = 0.05

_slow: set[tuple[Case, str]] = set()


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
    turn: int,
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
    facts.update(contender=contender, turn=turn)

    with fastcrime.set_backend("numba" if contender == "numba" else "cython"):
        if turn == 0:
            with install_timer("numba:compile", lambda seconds: facts.update(compile_seconds=seconds)):
                answer, seconds = _timed(run, given)
            case.agree(expected, answer)
            del answer
            if seconds > SLOW_SECONDS and "compile_seconds" not in facts:
                facts["first_seconds"] = seconds
                _slow.add((case, contender))
        if (case, contender) not in _slow:
            calls = max(1, int(SHORTEST_TURN_SECONDS / _timed(run, given)[1]))
            benchmark.pedantic(run, (given,), iterations=calls)
        elif turn < TURNS - 1:
            benchmark.pedantic(run, (given,))
        else:
            pytest.skip("The checked call was one of a slow contender's turns.")
    if contender == "cython" and turn == 0 and case.limit:
        facts["limit"] = asdict(case.limit(given))
