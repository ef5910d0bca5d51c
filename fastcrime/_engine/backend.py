"""Which build of a kernel runs: Cython (portable or AVX2) or Numba."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from fastcrime.errors import InputError, require

BACKENDS = ("cython", "numba")

_chosen: str | None = None


def _usable(name: str, origin: str) -> str:
    if name not in BACKENDS:
        raise InputError(f"{origin} must be 'cython' or 'numba', not {name!r}.")
    if name == "numba":
        require("numba", extra="numba")
    return name


def get_backend() -> str:
    """Name the backend in use: the one set, else ``FASTCRIME_BACKEND``, else ``"cython"``."""
    if _chosen is not None:
        return _chosen
    return _usable(os.environ.get("FASTCRIME_BACKEND", "").strip().lower() or "cython", "FASTCRIME_BACKEND")


class set_backend:
    """Choose the backend for this process, or for the length of a ``with`` block.

    Parameters
    ----------
    name : {"cython", "numba"}
        Results are the same in both. Worker processes follow ``FASTCRIME_BACKEND`` instead.

    Examples
    --------
    >>> with set_backend("numba"):
    ...     get_backend()
    'numba'
    """

    def __init__(self, name: str) -> None:
        global _chosen
        self._previous, _chosen = _chosen, _usable(name, "The backend's `name`")

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        global _chosen
        _chosen = self._previous


@cache
def compiled(name: str) -> Any:
    """Import the Cython module `name`, in its AVX2 build if it has one that this processor can run."""
    module = f"fastcrime_ext.compiled.{name}"
    wide = os.environ.get("FASTCRIME_AVX2") != "0" and import_module("fastcrime_ext.compiled.cpu").has_avx2()
    return import_module(f"{module}_avx2" if wide and find_spec(f"{module}_avx2") else module)


def kernels(name: str) -> Any:
    """Import the module `name`, which exists in both backends, from the backend in use."""
    return compiled(name) if get_backend() == "cython" else import_module(f"fastcrime_ext.jit.{name}")
