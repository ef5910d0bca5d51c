"""Pickles made under the patch, which load with or without fastcrime.

Such a pickle can name nothing of ours, yet must choose a class when it is loaded. So it carries the few lines
that do so. A neighbour model is saved as its rows, and whichever class is chosen indexes them again.
"""

import copyreg
import operator
import pkgutil
import sys
from collections.abc import Callable
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from typing import Any

from fastcrime.patching.registry import DROP_INS

_LOADER = """
from importlib import import_module

def new(name, home, module):
    try:
        kind = getattr(import_module(home), name)
    except (ImportError, AttributeError):
        kind = getattr(import_module(module), name)
    return kind.__new__(kind)

def fill(model, saved):
    name, version, state, rows = saved
    if type(model).__module__.startswith("sklearn."):
        state["_sklearn_version"] = version
    model.__setstate__(state)
    if rows:
        fitted = dict(vars(model))
        next(
            kind for kind in type(model).__mro__
            if kind.__name__ == name and kind.__module__.startswith(("fastcrime.", "sklearn."))
        ).fit(model, *rows)
        vars(model).update(fitted)
"""


class _Loaded:
    """Stands in a pickle for the callable that ``find(*arguments)`` gives when the pickle is loaded."""

    def __init__(self, find: Callable[..., Any], *arguments: Any) -> None:
        self.find, self.arguments = find, arguments

    def __call__(self, *arguments: Any) -> Any:
        return self.find(*self.arguments)(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.find, self.arguments


def _from_loader(function: str) -> _Loaded:
    return _Loaded(eval, f"exec(source) or {function}", {"source": _LOADER})


def make_portable(base: type, undo: ExitStack) -> None:
    """Have the subclasses of `base` write such pickles, until `undo` is closed."""
    # The copy module would use `__reduce_ex__` too, and has no need to index rows again.
    for name, method in {"__reduce_ex__": _reduce, "__copy__": _copy, "__deepcopy__": _copy}.items():
        setattr(base, name, method)
        undo.callback(delattr, base, name)


def _reduce(model: Any, protocol: int) -> Any:
    kind, state = type(model), model.__getstate__()
    if model._setting_sklearn_lacks() or kind.__reduce__ is not object.__reduce__ or type(state) is not dict:
        return object.__reduce_ex__(model, protocol)
    drop_in = model._drop_in
    row = next(row for row in DROP_INS if row.name == drop_in.__name__)
    new: tuple[Any, ...] = object.__new__, (kind,)  # A user's subclass is found by its own name.
    if kind is drop_in:
        new = _from_loader("new"), (row.name, row.home, row.module)
    state = {name: value for name, value in state.items() if name not in model._built_from_rows}
    saved = row.name, sys.modules["sklearn"].__version__, state, model._fitted_rows()
    return *new, saved, None, None, _from_loader("fill")


def _copy(model: Any, memo: dict[int, Any] | None = None) -> Any:
    twin, state = object.__new__(type(model)), model.__getstate__()
    if memo is not None:
        memo[id(model)] = twin
        state = deepcopy(state, memo)
    twin.__setstate__(state)
    return twin


def allow_displaced(theirs: type, undo: ExitStack) -> None:
    """Let instances of `theirs` pickle although its own module hands out another class under its name.

    pickle refuses such a class, which the Naive Bayes classes are under the patch. It is given a look-up by name.
    """
    copyreg.pickle(theirs, partial(_reduce_displaced, _ByName(theirs)))
    undo.callback(copyreg.dispatch_table.pop, theirs, None)


class _ByName:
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
