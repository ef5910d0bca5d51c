"""Pickles made under the patch, which load with or without fastcrime.

Such a pickle can name nothing of ours, yet must choose a class when it is loaded. So it carries the few lines
that do so. A neighbour model is saved as its rows, and whichever class is chosen indexes them again.
"""

import copyreg
import operator
import sys
from abc import ABCMeta
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from fastcrime.patching.registry import DROP_INS, Row

_LOADER = """
from importlib import import_module

def find(name, home, module):
    try:
        return getattr(import_module(home), name)
    except (ImportError, AttributeError):
        return getattr(import_module(module), name)

def new(*names):
    kind = find(*names)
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
    make_references_portable(ABCMeta, undo)


def make_references_portable(kind: type, undo: ExitStack) -> None:
    """Do the same for the drop-in classes or functions themselves, which are instances of `kind`."""
    if earlier := copyreg.dispatch_table.get(kind):
        undo.callback(copyreg.pickle, kind, earlier)
    undo.callback(copyreg.dispatch_table.pop, kind, None)
    copyreg.pickle(kind, partial(_reduce_reference, earlier or operator.attrgetter("__qualname__")))


def _reduce_reference(otherwise: Callable[[Any], Any], named: Any) -> Any:
    row = _row_of(named)
    return (_from_loader("find"), (row.name, row.home, row.module)) if row else otherwise(named)


def _row_of(ours: Any) -> Row | None:
    named = (row for row in DROP_INS if row.name == ours.__name__ and ours.__module__.startswith(row.home))
    return next((row for row in named if row.ours() is ours), None)


def _reduce(model: Any, protocol: int) -> Any:
    kind, row = type(model), _row_of(model._drop_in)
    if not row or kind.__reduce__ is not object.__reduce__ or type(state := model.__getstate__()) is not dict:
        return object.__reduce_ex__(model, protocol)
    new: tuple[Any, ...] = object.__new__, (kind,)  # A user's subclass is found by its own name.
    if kind is model._drop_in:
        otherwise = row.home if model._setting_sklearn_lacks() else row.module
        new = _from_loader("new"), (row.name, row.home, otherwise)
    state = {name: value for name, value in state.items() if name not in model._built_from_rows}
    saved = row.name, sys.modules["sklearn"].__version__, state, model._fitted_rows()
    return *new, saved, None, None, _from_loader("fill")


def _copy(model: Any, memo: dict[int, Any] | None = None) -> Any:
    from copy import deepcopy

    kind: Any = type(model)
    twin, state = kind.__new__(kind), model.__getstate__()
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
        from pkgutil import resolve_name

        return resolve_name, (f"{self.theirs.__module__}:{self.theirs.__name__}",)

    def __deepcopy__(self, memo: object) -> "_ByName":
        return self


def _reduce_displaced(maker: _ByName, estimator: Any) -> tuple[Any, ...]:
    return operator.call, (maker,), estimator.__getstate__()
