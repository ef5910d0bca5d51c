"""Swap the drop-ins into scikit-learn's public modules, in this process and in joblib's workers."""

import copyreg
import logging
import operator
import pkgutil
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import joblib
from joblib.parallel import LokyBackend

from fastcrime._engine.backend import get_backend, set_backend
from fastcrime._engine.fallback import logger
from fastcrime.patching.namesakes import MODULES, THEIRS

_undo: list[Callable[[], object]] = []


def patch_sklearn(*, verbose: bool = False) -> None:
    """Make later imports of the five replaced scikit-learn classes give fastcrime's. No file is changed.

    Parameters
    ----------
    verbose : bool
        Print, once each, which calls ran on the kernels and why the others did not.

    Examples
    --------
    >>> patch_sklearn()
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> KNeighborsClassifier.__module__
    'fastcrime.neighbors.classifier'
    >>> unpatch_sklearn()
    """
    _patch(verbose)
    if stale := sorted(set(_stale_names(sys._getframe(1).f_locals))):
        warnings.warn(
            f"Imported before the patch, and so still scikit-learn's: {', '.join(stale)}. "
            "Import again, or patch first.",
            stacklevel=2,
        )


def unpatch_sklearn() -> None:
    """Give scikit-learn its own classes back. Estimators already made stay as they are."""
    while _undo:
        _undo.pop()()


def load_ipython_extension(shell: object) -> None:
    """Patch on ``%load_ext fastcrime``."""
    patch_sklearn()


def unload_ipython_extension(shell: object) -> None:
    """Unpatch on ``%unload_ext fastcrime``."""
    unpatch_sklearn()


def _patch(verbose: bool) -> None:
    unpatch_sklearn()
    for ours, theirs in THEIRS.items():
        setattr(MODULES[ours], ours.__name__, ours)
        _undo.append(partial(setattr, MODULES[ours], ours.__name__, theirs))
        if theirs.__module__ == MODULES[ours].__name__:
            copyreg.pickle(theirs, partial(_reduce_displaced, _ByName(theirs)))
            _undo.append(partial(copyreg.dispatch_table.pop, theirs))

    joblib.register_parallel_backend("loky", partial(_PatchedWorkers, verbose=verbose))
    _undo.append(partial(joblib.register_parallel_backend, "loky", LokyBackend))

    if verbose:
        handler = _OncePrinter()
        _undo.extend([partial(logger.removeHandler, handler), partial(logger.setLevel, logger.level)])
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)


def _stale_names(callers: dict[str, Any]) -> Iterator[str]:
    """Find the names, outside scikit-learn and fastcrime, that still hold a replaced class."""
    replaced = set(map(id, THEIRS.values()))
    yield from (name for name, value in list(callers.items()) if id(value) in replaced)
    for module_name, module in list(sys.modules.items()):
        names = getattr(module, "__dict__", {})
        if (
            module_name.partition(".")[0] not in ("sklearn", "fastcrime", "__mp_main__")
            and names is not callers
        ):
            prefix = "" if module_name == "__main__" else f"{module_name}."
            yield from (prefix + name for name, value in list(names.items()) if id(value) in replaced)


class _ByName:
    """Stands for a scikit-learn class in a pickle.

    pickle refuses a class that its own module no longer holds, which is so of the Naive Bayes classes under the
    patch. This makes it write a look-up by name instead, which loads with the standard library alone.
    """

    def __init__(self, theirs: type) -> None:
        self.theirs = theirs

    def __call__(self) -> object:
        return self.theirs()

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self.theirs.__module__}:{self.theirs.__name__}",)

    def __deepcopy__(self, memo: object) -> "_ByName":
        return self


def _reduce_displaced(maker: _ByName, estimator: Any) -> tuple[Any, ...]:
    return operator.call, (maker,), estimator.__getstate__()


def _start_worker(
    verbose: bool, backend: str, then: Callable[..., object] | None, arguments: tuple[Any, ...]
) -> None:
    set_backend(backend)
    _patch(verbose)
    if then is not None:
        then(*arguments)


class _PatchedWorkers(LokyBackend):
    """joblib's default backend, with workers that patch themselves before they import the user's modules."""

    def __init__(self, *args: Any, verbose: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        self.verbose = verbose

    def configure(self, *args: Any, **options: Any) -> int:
        options = self.backend_kwargs | options
        theirs = options.get("initializer"), options.get("initargs", ())
        options.update(initializer=_start_worker, initargs=(self.verbose, get_backend(), *theirs))
        return super().configure(*args, **options)


class _OncePrinter(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.printed:
            self.printed.add(message)
            print(f"fastcrime: {message}", file=sys.stderr)
