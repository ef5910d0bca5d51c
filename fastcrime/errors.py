"""The errors that a user can put right. A command prints them without a traceback."""

from importlib import import_module
from types import ModuleType

from fastcrime.messages.notes import Note, first_parameter

__all__ = ["IdentifierWarning", "InputError", "MissingDependencyError", "Note", "require"]


class InputError(ValueError):
    """A file, column or argument cannot be used. The message names it and gives the remedy.

    Attributes
    ----------
    code : str
        What kind of fault it is, such as "cut_short". Test this, since the wording may change.
    parameter : str or None
        The argument at fault, or the one that mends it. By default, the first that the message names.

    Examples
    --------
    >>> error = InputError("`days` must be from 1 to 366, not 0.")
    >>> error.code, error.parameter
    ('invalid_value', 'days')
    """

    def __init__(self, message: str, code: str = "invalid_value", parameter: str | None = None) -> None:
        super().__init__(message)
        self.code, self.parameter = code, parameter or first_parameter(message)


class MissingDependencyError(ImportError):
    """A library that this job needs is not installed. The message gives the install command."""

    code, parameter = "missing_dependency", None


class IdentifierWarning(UserWarning):
    """`SelectByCramersV` left out columns in which nearly every value is distinct."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import `module`, which comes with the optional `extra`, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingDependencyError(
            f"This needs {error.name}, which comes with fastcrime's '{extra}' extra. "
            f'In your copy of fastcrime, run: pip install ".[{extra}]"'
        ) from error
