"""All that the trees and forests know of scikit-learn's internals, and the check that it still holds.

A forest is fitted by scikit-learn's own `fit`. So its checks, seeds, class weights, bootstrap, warm start and
out-of-bag scores are those of the installed release, between which they differ. We take over at one point: when
that code asks a tree to fit itself, our kernel fills the tree.

Private names are looked up when they are used. If a release has moved one, the check fails and the import does not.
"""

import platform
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, partial
from math import ceil, log2, sqrt
from numbers import Integral
from typing import Any

import joblib
import numpy as np
import sklearn
import sklearn.tree
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state, compute_sample_weight, validation

from fastcrime._engine.arguments import is_n_jobs
from fastcrime._engine.drop_in import DropIn
from fastcrime._engine.fallback import Uncovered, check_settings, log_route
from fastcrime._engine.forest import NODE_LAYOUTS, Grower, Limits, TreeArrays
from fastcrime._engine.forest_predict import mean_of_leaves
from fastcrime._engine.forest_ranks import TrainingRows
from fastcrime._engine.labels import encode_labels
from fastcrime._engine.threads import thread_count

# By CI, on x86-64. Elsewhere a compiler may fuse products with sums.
TESTED_RELEASES = ("1.6.0", "1.9.1", "1.10.0")

_INT32_MAX = 2**31 - 1
# Ranks may add about an eighth to the memory of the process: 130 MB for its libraries, and 80 bytes a node.
_SPARE_BYTES, _SPARE_BYTES_A_NODE = 2**24, 10
_ROWS_WORTH_THREADS = 2_000  # A smaller tree spends more time in Python than in the kernel; a convention.


def settings_in(arguments: dict[str, Any]) -> dict[str, Any]:
    """Pick the parameters out of the `locals()` of an `__init__`."""
    return {name: value for name, value in arguments.items() if name not in ("self", "__class__")}


def _plain_tree(classifier: bool) -> Any:
    """scikit-learn's class, whether the patch is on or off."""
    return vars(sklearn.tree)["DecisionTreeClassifier" if classifier else "DecisionTreeRegressor"]


@cache
def _specimen() -> Any:
    """A tree that scikit-learn has fitted to two near-equal values, which shows how the installed release differs."""
    return _plain_tree(False)(random_state=0).fit([[0], [5e-8]], [0, 1])


def _tolerance() -> float:
    """The distance within which scikit-learn does not part two values. Before 1.8 it is in effect 0."""
    return 1e-7 if _specimen().get_depth() == 0 else 0.0


@cache
def _left_unset() -> dict[str, None]:
    """The attributes that `fit` adds only to set them to None: from 1.10, those of categorical columns."""
    settings = vars(clone(_specimen()))
    return {name: None for name, value in vars(_specimen()).items() if value is None and name not in settings}


def _empty_tree(n_columns: int, n_values: int) -> Any:
    """A `Tree` for one target. From 1.10 it is told that no column is categorical."""
    categories = [np.full(n_columns, -1, np.intp)] if hasattr(_specimen().tree_, "split_kind") else []
    return sklearn.tree._tree.Tree(n_columns, np.array([n_values], np.intp), 1, *categories)


def _check_tree(tree: Any) -> None:
    criteria = ("gini", "entropy", "log_loss") if is_classifier(tree) else ("squared_error",)
    check_settings(
        tree,
        criterion=isinstance(tree.criterion, str) and tree.criterion in criteria,
        splitter=getattr(tree, "splitter", "best") == "best",
        max_leaf_nodes=tree.max_leaf_nodes is None,
        monotonic_cst=tree.monotonic_cst is None,
    )


def _check_unused(arguments: dict[str, Any]) -> None:
    """Refuse what else a tree's `_fit` is given: the columns with missing values, or whatever a release adds."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise Uncovered(f"the tree is given {name}")


def _encode(y: NDArray[Any], threads: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Give the classes and each row's number. Trees take labels of bytes, which other classifiers refuse."""
    if y.dtype.kind == "S":
        return np.unique(y.ravel(), return_inverse=True)
    return encode_labels(y.ravel(), threads)


def _check_sparse(X: Any, layout: str) -> None:
    if not issparse(X):
        return
    if not (X.format == layout and X.has_canonical_format and X.indices.itemsize == X.indptr.itemsize == 4):
        raise Uncovered("the sparse input's indices are unsorted, repeated or 64 bits wide")


def _rows(setting: Any, n_rows: int) -> int:
    """Read a setting that is a number of rows or a share of them."""
    return int(setting) if isinstance(setting, Integral) else ceil(setting * n_rows)


def _limits(tree: Any, n_rows: int, n_columns: int) -> Limits:
    split, leaf = _rows(tree.min_samples_split, n_rows), _rows(tree.min_samples_leaf, n_rows)
    named = {"sqrt": sqrt(n_columns), "log2": log2(n_columns), None: n_columns}
    if tree.max_features in named:
        columns = named[tree.max_features]
    else:
        columns = tree.max_features * (1 if isinstance(tree.max_features, Integral) else n_columns)
    return Limits(
        int(tree.max_depth or _INT32_MAX),
        max(1, int(columns)),
        max(2, split, 2 * leaf),
        leaf,
        float(tree.min_weight_fraction_leaf),
        float(tree.min_impurity_decrease),
    )


def _arrays_of(tree: Any) -> TreeArrays:
    """Views of the memory of a `Tree`."""
    state = tree.__getstate__()
    return state["nodes"], state["values"]


def _allocate(tree: Any, n_nodes: int, depth: int) -> TreeArrays:
    """Give an empty `Tree` memory for `n_nodes` that is yet to be written.

    Unpickling would size it too, but copies into it while it holds the GIL. Pruning reserves as many nodes as the
    unpruned tree counts, and clears only those beyond the stated capacity. So we prune a root that claims `n_nodes`.
    """
    root = _empty_tree(tree.n_features, tree.max_n_classes)
    nodes, values = np.zeros(1, sklearn.tree._tree.NODE_DTYPE), np.zeros((1, 1, tree.max_n_classes))
    root.__setstate__({"max_depth": 0, "node_count": 1, "nodes": nodes, "values": values})
    root.node_count, tree.capacity = n_nodes, n_nodes + 1
    sklearn.tree._tree._build_pruned_tree_py(tree, root, np.ones(n_nodes, np.uint8))
    if tree.capacity != n_nodes:
        raise RuntimeError("scikit-learn did not reserve the tree's nodes.")
    tree.node_count, tree.max_depth = n_nodes, depth
    return _arrays_of(tree)


def _poll(stopped: threading.Event) -> None:
    """End a worker's tree after Ctrl-C. In the main thread, any call of Python code lets Ctrl-C in."""
    if stopped.is_set():
        raise KeyboardInterrupt


class _Fit:
    """What the trees of one call of `fit` share."""

    def __init__(self, n_trees: int, threads: int, max_samples: float | None = None) -> None:
        self.n_trees, self.threads, self.max_samples = n_trees, threads, max_samples
        self.reason: str | None = "no tree was grown"  # For which scikit-learn did the work.
        self.template: Any = None  # An unfitted tree with the forest's settings.
        self.stopped = threading.Event()
        self._grower: Grower | str | None = None  # Or why there can be none.
        self._lock = threading.Lock()
        self._seeded: Any = None

    def prepare(self, tree: Any, X: Any, y: NDArray[Any], sampled: int) -> Grower:
        """Rank `X`, of which a tree gets about `sampled` rows. A classifier's `y` holds the numbers of the classes."""
        n_rows, n_columns = X.shape
        limits = _limits(tree, n_rows, n_columns)
        # Ranking a column costs as much as a quarter of a search of it, and 1,000 rows more for the call.
        searched = self.n_trees * limits.max_features * min(limits.max_depth, log2(sampled + 1)) * sampled
        if n_columns * (n_rows + 1_000) > 4 * searched + 200_000:
            raise Uncovered("the trees would search too little of the input to repay ranking it")
        if y.size != n_rows:
            raise Uncovered("there is not one target a row")
        _check_sparse(X, "csc")
        rows = TrainingRows(X, y.ravel(), _tolerance(), classes=is_classifier(tree))
        poll = partial(_poll, self.stopped)
        n_nodes = self.n_trees * min(2 ** min(limits.max_depth + 1, 32), sampled / limits.min_samples_split)
        rows.rank(limits.max_features, _SPARE_BYTES + _SPARE_BYTES_A_NODE * n_nodes, self.threads, poll)
        return Grower(rows, tree.criterion, limits, poll)

    def grow(self, grower: Grower, tree: Any, weights: NDArray[Any] | None, classes: Any) -> None:
        """Give `tree` its fitted attributes. `classes` is None for a regressor."""
        checked = grower.checked_weights(weights)
        n_columns, n_values = len(grower.rows.columns), 1 if classes is None else len(classes)
        grown = _empty_tree(n_columns, n_values)
        grower.grow(checked, self._first_draw(tree.random_state), partial(_allocate, grown))
        tree.n_features_in_, tree.n_outputs_, tree.max_features_ = n_columns, 1, grower.limits.max_features
        if classes is not None:
            tree.classes_, tree.n_classes_ = classes, np.intp(n_values)
        vars(tree).update(_left_unset(), tree_=grown)
        if tree.ccp_alpha:
            tree._prune_tree()

    def fit_member(self, tree: Any, X: Any, y: NDArray[np.float64], sample_weight: Any, **more: Any) -> Any:
        """Stand in for the `_fit` of one of a forest's trees."""
        del tree._fit
        with self._lock:
            if self._grower is None:
                # Not this tree's own sample, as the tree that comes first depends on the threads.
                sampled = min(_rows(self.max_samples or 1.0, len(y)), len(y))
                try:
                    self._grower, self.reason = self.prepare(tree, X, y, sampled), None
                except Uncovered as reason:
                    self._grower = str(reason)
        try:
            if isinstance(self._grower, str):
                raise Uncovered(self._grower)
            _check_unused(more)
            classes = self._grower.rows.targets.copy() if is_classifier(self.template) else None
            self.grow(self._grower, tree, sample_weight, classes)
        except Uncovered as reason:
            self.reason = str(reason)
        else:
            return tree
        return tree._fit(X, y, sample_weight=sample_weight, **more)

    def _first_draw(self, random_state: Any) -> int:
        if not isinstance(random_state, Integral):
            return int(check_random_state(random_state).randint(0, _INT32_MAX))
        with self._lock:  # Seeding a generator takes a twentieth of the time of making one.
            self._seeded = self._seeded or np.random.RandomState(0)
            self._seeded.seed(random_state)
            return int(self._seeded.randint(0, _INT32_MAX))


class CheckedDropIn(DropIn):
    """A drop-in that runs on an untested scikit-learn only after both have grown the same tiny model."""

    def _check_covered(self) -> None:
        super()._check_covered()
        if not _is_trusted(self._drop_in):
            raise Uncovered(f"a trial model differs from that of scikit-learn {sklearn.__version__}")


class KernelTree(sklearn.tree.BaseDecisionTree):
    """Goes after the namesake among the bases, where the namesake's `fit` finds this `_fit`."""

    def _fit(
        self: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True, **more: Any
    ) -> Any:
        try:
            self._check_covered()
            _check_tree(self)
            _check_unused(more)
            self._fit_on_kernels(X, y, sample_weight, check_input)
        except Uncovered as reason:
            log_route(self, "fit", str(reason))
        else:
            log_route(self, "fit", None)
            return self
        return super()._fit(X, y, sample_weight=sample_weight, check_input=check_input, **more)

    def _fit_on_kernels(self, X: Any, y: Any, weights: Any, check_input: bool = True) -> None:
        fit, classes = _Fit(1, thread_count(None)), None
        if check_input:
            for_X = {"dtype": np.float32, "accept_sparse": "csc", "ensure_all_finite": False}
            for_y = {"dtype": None, "ensure_2d": False}
            X, y = validation.validate_data(self, X, y, validate_separately=(for_X, for_y))
        y = np.asarray(y)
        if not (isinstance(X, np.ndarray) or issparse(X)) or X.ndim != 2 or not y.size:
            raise Uncovered("the unchecked input is no table of numbers")
        if y.shape not in (X.shape[:1], (X.shape[0], 1)):
            raise Uncovered("there is not one target a row")
        if weights is not None:
            weights = validation._check_sample_weight(weights, X, dtype=np.float64)
        if not is_classifier(self):
            labels = y.astype(np.float64)
        else:
            classes, labels = _encode(y, fit.threads)
            if self.class_weight is not None:
                by_class = compute_sample_weight(self.class_weight, y.reshape(-1, 1))
                weights = by_class if weights is None else weights * by_class
        sampled = len(y) if weights is None else int(np.count_nonzero(weights))
        grower = fit.prepare(self, X.astype(np.float32, copy=False), labels, sampled)
        fit.grow(grower, self, weights, classes)


class ForestDropIn(CheckedDropIn):
    """Goes before the namesake among the bases of a forest."""

    _fitting: _Fit | None = None

    def fit(self: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """Grow the trees on `X`, of shape (n_samples, n_features)."""
        try:
            self._check_covered()
            _check_tree(self)
            check_settings(self, n_jobs=is_n_jobs(self.n_jobs))
            if (
                type(self.estimator) is not _plain_tree(is_classifier(self))
                or self.estimator.splitter != "best"
            ):
                raise Uncovered(f"estimator is {self.estimator!r}")
            backend = joblib.parallel.get_active_backend(prefer="threads")[0]
            if not getattr(backend, "supports_sharedmem", False):
                raise Uncovered(f"joblib is set to use {type(backend).__name__}")
        except Uncovered as reason:
            log_route(self, "fit", str(reason))
        else:
            with _every_core(backend) if self.n_jobs is None and _is_worth_threads(X) else nullcontext():
                log_route(self, "fit", self._fit_on_kernels(X, y, sample_weight))
            return self
        return super().fit(X, y, sample_weight)  # type: ignore[misc]

    def _fit_on_kernels(self: Any, X: Any, y: Any, weights: Any) -> str | None:
        """Fit, and say why scikit-learn grew a tree if it did."""
        fit = self._fitting = _Fit(self.n_estimators, thread_count(self.n_jobs), self.max_samples)
        try:
            super().fit(X, y, weights)  # type: ignore[misc]
        finally:
            fit.stopped.set()
            del self._fitting
        return fit.reason

    def _make_estimator(self, append: bool = True, random_state: Any = None) -> Any:
        fit, make = self._fitting, super()._make_estimator  # type: ignore[misc]
        if fit is None or append or random_state is None:
            return make(append=append, random_state=random_state)
        if fit.template is None:
            fit.template = make(append=False)
        tree = object.__new__(type(fit.template))  # Cloning takes longer than growing a tree on 500 rows.
        vars(tree).update(vars(fit.template), random_state=random_state.randint(_INT32_MAX))
        tree._fit = partial(fit.fit_member, tree)
        return tree

    def _validate_y_class_weight(self: Any, y: NDArray[Any], *more: Any) -> Any:
        """Number the classes without sorting the labels, which scikit-learn does several times."""
        validate = super()._validate_y_class_weight  # type: ignore[misc]
        if not (self._fitting and is_classifier(self) and y.shape[1] == 1):
            return validate(y, *more)
        if isinstance(self.class_weight, dict | list):  # Its keys are the labels themselves.
            return validate(y, *more)
        classes, labels = _encode(y, self._fitting.threads)
        labels = labels.astype(np.intp).reshape(-1, 1)
        validated = (labels, None) if self.class_weight is None else validate(labels, *more)
        self.classes_, self.n_classes_ = [classes], [len(classes)]
        return validated

    def _get_oob_predictions(self: Any, tree: Any, X: Any) -> Any:
        if self._fitting is not None and X.shape[0]:
            with suppress(Uncovered):
                return _mean_of([tree], X, tree.tree_.max_n_classes, self._fitting.threads)[..., np.newaxis]
        return super()._get_oob_predictions(tree, X)  # type: ignore[misc]

    def _mean_of_trees(self: Any, method: str, X: Any) -> Any:
        """Do the work of `method`, which is `predict_proba` or a regressor's `predict`."""
        try:
            self._check_covered()
            check_settings(self, verbose=not self.verbose, n_jobs=is_n_jobs(self.n_jobs))
            mean = self._mean_on_kernels(X)
        except Uncovered as reason:
            log_route(self, method, str(reason))
        else:
            log_route(self, method, None)
            return mean
        return getattr(super(), method)(X)

    def _mean_on_kernels(self: Any, X: Any) -> NDArray[np.float64]:
        validation.check_is_fitted(self)
        if self.n_outputs_ != 1:
            raise Uncovered("there is not one target a row")
        X = validation.validate_data(
            self, X, dtype=np.float32, accept_sparse="csr", ensure_all_finite=False, reset=False
        )
        mean = _mean_of(self.estimators_, X, getattr(self, "n_classes_", 1), thread_count(self.n_jobs))
        return mean if is_classifier(self) else mean[:, 0]


def _is_worth_threads(X: Any) -> bool:
    try:
        return validation._num_samples(X) >= _ROWS_WORTH_THREADS
    except TypeError:  # `fit` will say what is wrong.
        return False


def _every_core(backend: Any) -> AbstractContextManager[Any]:
    """Have joblib read ``n_jobs=None`` as every core, unless the user has told it a number."""
    return joblib.parallel_config(
        backend, n_jobs=joblib.parallel.get_active_backend()[1] or thread_count(None)
    )


def _mean_of(trees: Any, X: Any, n_values: int, threads: int) -> NDArray[np.float64]:
    """Nothing is kept between calls, so trees that a user has changed, dropped or added count as they stand."""
    _check_sparse(X, "csr")
    kinds, arrays = (_plain_tree(True), _plain_tree(False)), []
    for tree in trees:
        is_plain = type(tree) in kinds and getattr(tree, "is_categorical_", None) is None
        if is_plain and hasattr(tree, "tree_") and tree.tree_.n_features == X.shape[1]:
            arrays.append(_arrays_of(tree.tree_))
    if not 0 < len(arrays) == len(trees) or any(values.shape[1:] != (1, n_values) for _, values in arrays):
        raise Uncovered("`estimators_` holds other than this forest's kind of tree")
    return mean_of_leaves(arrays, X, threads)


@cache
def _is_trusted(drop_in: Any) -> bool:
    if sklearn.__version__ in TESTED_RELEASES and platform.machine() == "x86_64":
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            return sklearn.tree._tree.NODE_DTYPE in NODE_LAYOUTS and all(_trials(drop_in))
    except Exception:
        return False


def _trials(drop_in: Any) -> Iterator[bool]:
    """Compare models on rows with ties, repeats, near-equal values, a constant column and whole weights."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(n, size=200) for n in (1, 2, 3, 7, 30, 200)]) * [1, 1, 1, 4e-8, 1, 0.1]
    X, y, weights = np.vstack([X, X[:40]]), rng.integers(4, size=240), rng.integers(4, size=240)
    limited = {"min_samples_leaf": 0.01, "min_samples_split": 9, "max_depth": 7, "max_features": 0.5}
    strict = {"min_weight_fraction_leaf": 0.03, "min_impurity_decrease": 0.003, "max_features": "log2"}
    is_forest = issubclass(drop_in, ForestDropIn)
    for settings, weight in (({"max_features": "sqrt"}, None), (limited, weights), (strict, None)):
        ours = drop_in(random_state=0, **settings, **({"n_estimators": 2, "n_jobs": 1} if is_forest else {}))
        theirs = drop_in._namesake(**clone(ours).get_params(deep=False)).fit(X, y, weight)
        with joblib.parallel_config("sequential"):
            yield ours._fit_on_kernels(X, y, weight) is None and vars(ours).keys() == vars(theirs).keys()
        for pair in zip(ours, theirs, strict=True) if is_forest else [(ours, theirs)]:
            yield (
                vars(pair[0]).keys() == vars(pair[1]).keys() and pair[0].random_state == pair[1].random_state
            )
            yield all(map(np.array_equal, *(_arrays_of(tree.tree_) for tree in pair)))
        if is_forest:
            predict = theirs.predict_proba if is_classifier(theirs) else theirs.predict
            yield np.array_equal(ours._mean_on_kernels(X), predict(X))
