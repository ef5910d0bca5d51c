"""Turn the table of cases into tests, one for each case, turn and contender.

Contenders take turns, so that a slow spell of the machine does not fall on one of them alone.
"""

import pytest

from benchmarks.cases import cases_of, families
from benchmarks.record import ONE_THREAD, TURNS


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--family", action="append", help="a module of benchmarks/cases (default: all)")
    parser.addoption("--case", default="", help="only cases whose name holds this text")
    parser.addoption("--rows", type=int, help="at most this many rows")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    option = metafunc.config.option
    runs = [
        pytest.param(case, contender, turn, id=f"{case.name}: {contender}, turn {turn + 1}")
        for family in option.family or families()
        for case in cases_of(family)
        if option.case.lower() in case.name.lower()
        for turn in range(1 if option.benchmark_disable else TURNS)
        for contender in (
            *case.backends,
            *[ONE_THREAD] * case.threaded,
            *(rival.name for rival in case.rivals),
        )
    ]
    metafunc.parametrize(("case", "contender", "turn"), runs)
