"""The record of which calls ran on our kernels, and why the others went to scikit-learn."""

from collections.abc import Callable
from functools import cache
from numbers import Integral, Number, Real
from typing import Any

# Told the arguments of `log_call`. They are no log handlers, so that a script's own log stays as it is.
listeners: list[Callable[[str, str | None, str], None]] = []


class Uncovered(Exception):
    """The kernels do not cover this call; the message says why."""


def is_count(value: object, least: int = 1) -> bool:
    """Tell whether `value` is a whole number of at least `least`."""
    return isinstance(value, (int, Integral)) and int(value) >= least


def is_between(value: object, low: float, high: float) -> bool:
    """Tell whether `value` is a number of at least `low` and below `high`."""
    return isinstance(value, Real) and low <= float(value) < high


def is_array_like(value: object) -> bool:
    """Tell whether scikit-learn's check of parameters takes `value` for an array."""
    return (hasattr(value, "__len__") or hasattr(value, "__array__")) and not isinstance(
        value, str | bytes | Number
    )


def check_settings(estimator: object, **valid: bool) -> None:
    """Raise `Uncovered` for the first parameter that is not plainly valid, so that scikit-learn judges it."""
    for name, passed in valid.items():
        if not passed:
            raise Uncovered(f"{name} is {getattr(estimator, name)!r}")


def log_route(estimator: object, method: str, reason: str | None) -> None:
    """Log that `method` runs on the kernels (`reason` is None) or falls back for `reason`."""
    log_call(f"{type(estimator).__name__}.{method}", reason)


def log_call(call: str, reason: str | None, library: str = "scikit-learn") -> None:
    """As `log_route`, for a function or for a namesake in another `library`."""
    for listener in listeners:
        listener(call, reason, library)
    if reason is None:
        _logger().debug("%s ran on fastcrime's kernels", call)
    else:
        _logger().info("%s ran on %s: %s", call, library, reason)


@cache
def _logger() -> Any:
    import logging  # The patch imports this module before a script starts.

    return logging.getLogger("fastcrime")
