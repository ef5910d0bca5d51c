"""Each module here is a family of cases, listed in its ``CASES``."""

import pkgutil
from importlib import import_module

from benchmarks.case import Case


def families() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def cases_of(family: str) -> list[Case]:
    return import_module(f"{__name__}.{family}").CASES
