"""Turn drop-ins into plain scikit-learn estimators."""

import io
import pickle
from copy import deepcopy
from typing import Any

from fastcrime.errors import InputError
from fastcrime.patching.namesakes import THEIRS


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
    found: dict[int, Any] = {}

    class Finder(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if type(part) not in THEIRS:
                return None
            found[id(part)] = part
            return id(part)

    Finder(io.BytesIO()).dump(model)
    # `deepcopy` takes what its memo holds for a part as that part's copy.
    return deepcopy(model, {key: _plain(part) for key, part in found.items()})


def _plain(ours: Any) -> Any:
    plain, defaults = THEIRS[type(ours)](), type(ours)().get_params()
    only_ours = defaults.keys() - plain.get_params().keys()
    for name in only_ours - {"n_jobs"}:
        if (value := getattr(ours, name)) != defaults[name]:
            raise InputError(
                f"scikit-learn's {type(ours).__name__} has no {name}={value!r}, so it would give other results. "
                f"Fit with `{name}={defaults[name]!r}` to convert."
            )
    if getattr(ours, "_index", None) is not None:
        return ours._refit_on_sklearn()
    vars(plain).update(deepcopy({name: value for name, value in vars(ours).items() if name not in only_ours}))
    return plain
