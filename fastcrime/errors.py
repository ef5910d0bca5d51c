"""The errors that a user can put right. A command prints them without a traceback."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """A file, column or option cannot be used. The message names it and gives the remedy."""


class MissingDependencyError(ImportError):
    """A library that this job needs is not installed. The message gives the install command."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import `module`, which comes with the optional `extra`, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingDependencyError(
            f"This needs {error.name}, which comes with fastcrime's '{extra}' extra. "
            f'In your copy of fastcrime, run: pip install ".[{extra}]"'
        ) from error
