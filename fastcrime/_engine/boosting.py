"""LightGBM, which the boosted models import on first use."""

from importlib import import_module
from types import ModuleType

from fastcrime.errors import MissingDependencyError


def require_lightgbm(*, instead: str) -> ModuleType:
    """Import LightGBM, or say what its library lacks, and which models to take `instead`."""
    try:
        return import_module("lightgbm")
    except OSError as error:
        raise MissingDependencyError(
            "LightGBM cannot load without OpenMP. Install that (macOS: brew install libomp; Debian: "
            f'apt install libgomp1), or do without the boosted model: `models="{instead}"`.'
        ) from error
