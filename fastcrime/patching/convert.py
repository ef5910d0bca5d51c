"""Turn drop-ins into plain scikit-learn estimators."""

import io
import sys
from types import FunctionType
from typing import Any

from fastcrime.errors import InputError
from fastcrime.patching.registry import DROP_INS


def to_sklearn(model: Any) -> Any:
    """Copy `model` with every drop-in inside it replaced by scikit-learn's class, fitted if it was fitted.

    Parameters
    ----------
    model : estimator
        A drop-in, or anything that pickles and holds some, such as a `Pipeline` or a `GridSearchCV`.

    Returns
    -------
    estimator
        Its pickle loads without fastcrime. A converted HDBSCAN has its labels, probabilities and centres, but
        needs a new fit before `dbscan_clustering`.

    Raises
    ------
    InputError
        If a drop-in uses a setting that scikit-learn lacks, such as ``ties="all"``.

    Examples
    --------
    >>> from fastcrime.neighbors import KNeighborsClassifier
    >>> plain = to_sklearn(KNeighborsClassifier(1).fit([[0], [5]], ["arson", "theft"]))
    >>> type(plain).__module__.partition(".")[0], plain.predict([[4]]).tolist()
    ('sklearn', ['theft'])
    """
    import pickle

    theirs = {id(row.ours()): row.theirs() for row in DROP_INS if row.home in sys.modules}
    kept: dict[int, tuple[Any, Any]] = {}  # Each part is held too, so that no other takes its id.

    class Finder(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            # A class or function that is pickled by name could come back as the patch's.
            if id(part) in theirs or isinstance(part, type | FunctionType):
                kept[id(part)] = part, theirs.get(id(part), part)
            elif id(type(part)) in theirs and id(part) not in kept:
                _check_convertible(part)
                if getattr(part, "_index", None) is not None:
                    kept[id(part)] = part, part._refit_on_sklearn()
            return id(part) if id(part) in kept else None

        def reducer_override(self, part: Any) -> Any:
            if id(type(part)) not in theirs or not hasattr(part, "get_params"):  # A tree names its class.
                return NotImplemented
            plain = theirs[id(type(part))]
            only_ours = part.get_params(deep=False).keys() - plain().get_params().keys()
            state = {name: value for name, value in part.__getstate__().items() if name not in only_ours}
            return plain, (), state, None, None, _set_attributes

    class Replacer(pickle.Unpickler):  # From Python 3.14, `deepcopy` cannot replace a function or a class.
        def persistent_load(self, key: int) -> Any:
            return kept[key][1]

    Finder(saved := io.BytesIO()).dump(model)
    saved.seek(0)
    return Replacer(saved).load()


def _check_convertible(ours: Any) -> None:
    if name := ours._setting_sklearn_lacks():
        raise InputError(
            f"scikit-learn's {type(ours).__name__} has no {name}={getattr(ours, name)!r}, so it would give other "
            f"results. Fit with `{name}={getattr(type(ours)(), name)!r}` to convert."
        )


def _set_attributes(plain: Any, state: dict[str, Any]) -> None:
    vars(plain).update(state)
