"""Turn the table of cases into tests, one for each case and contender."""

import pytest

from benchmarks.cases import cases_of, families
from benchmarks.record import ONE_THREAD


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--family", action="append", help="a module of benchmarks/cases (default: all)")
    parser.addoption("--case", default="", help="only cases whose name holds this text")
    parser.addoption("--rows", type=int, help="at most this many rows")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    option = metafunc.config.option
    runs = [
        pytest.param(case, contender, id=f"{case.name}: {contender}")
        for family in option.family or families()
        for case in cases_of(family)
        if option.case.lower() in case.name.lower()
        for contender in (
            *case.backends,
            *[ONE_THREAD] * case.threaded,
            *(rival.name for rival in case.rivals),
        )
    ]
    metafunc.parametrize(("case", "contender"), runs)
