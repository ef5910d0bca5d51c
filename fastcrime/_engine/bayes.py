"""Drive the Naive Bayes kernels: counting in fixed parts, and scoring a cached chunk at a time.

The kernels check values as they read them, and a driver says if one was unusable; only then does
the estimator look for it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.backend import kernels
from fastcrime._engine.memory import empty_aligned
from fastcrime._engine.threads import for_chunks

Output = Literal["predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba"]
Scorer = Callable[[int, int, Floats], bool]

BLOCK = 8  # Classes scored at once: two AVX2 registers, as in the kernel.
_MASK = 64  # Features tested for 0 at once: the bits of a word, as in the kernel.
_PART_VALUES = 1 << 19  # Values counted by one task; a convention.
_CHUNK_VALUES = 1 << 19  # Values scored by one task; a convention.
_LOG_VALUES = 1 << 16  # Logarithms taken by one task; a convention.
_NO_WEIGHTS = np.empty(0)
_KERNEL_TYPES = [np.dtype(name) for name in ("uint8", "int32", "int64", "float32", "float64")]


def readable(X: NDArray[Any]) -> NDArray[Any]:
    """Give `X` a type that the kernels read, without a copy if it has one."""
    if X.dtype in _KERNEL_TYPES and X.flags.aligned:
        return X
    return X.astype(next((kind for kind in _KERNEL_TYPES if np.can_cast(X.dtype, kind)), np.float64))


def highest_by_column(X: NDArray[Any]) -> NDArray[Any]:
    """``X.max(axis=0)``, which NumPy does slowly on short rows, so 64 of them are joined into one."""
    joined = len(X) // 64 * 64
    if X.flags.c_contiguous and joined > 1024:
        X = np.vstack([X[:joined].reshape(-1, 64 * X.shape[1]).max(axis=0).reshape(64, -1), X[joined:]])
    return X.max(axis=0)


def _count_in_parts(
    kernel: Callable[..., bool],
    X: NDArray[Any],
    labels: NDArray[Any],
    weights: Floats | None,
    total: NDArray[Any],
    threads: int,
    *layout: NDArray[np.int64],
) -> bool:
    """Count parts of the rows into a table each, and add those to `total`. Say if every value was usable.

    The parts depend on the sizes alone and are added in order, so sums round alike on any number of threads.
    Integers do not round, so for them a thread keeps one table.
    """
    given = _NO_WEIGHTS if weights is None else weights
    tables, usable = {0: total}, True

    def task(worker: int, start: int, stop: int) -> None:
        nonlocal usable
        part = worker if total.dtype == np.int64 else start
        if part not in tables:
            tables[part] = np.zeros_like(total)
        own = labels[start:stop].astype(np.uint32)
        if usable and not kernel(X, own, given, *layout, start, stop, tables[part]):
            usable = False

    for_chunks(task, len(X), chunk=max(1, max(_PART_VALUES, 32 * total.size) // X.shape[1]), threads=threads)
    for part in sorted(tables)[1:]:
        total += tables[part]
    return usable


def count_categories(
    X: NDArray[Any],
    labels: NDArray[Any],
    n_classes: int,
    weights: Floats | None,
    sizes: NDArray[np.int64],
    threads: int,
) -> list[Floats] | None:
    """Count an (n_classes, size) table for each feature; None if a code is outside its size."""
    ends = np.cumsum(sizes)
    counts = np.zeros((n_classes, ends[-1]), np.int64 if weights is None else np.float64)
    kernel = kernels("bayes").count_categories
    if not _count_in_parts(kernel, X, labels, weights, counts, threads, ends - sizes, sizes):
        return None
    counts = counts.astype(np.float64, copy=False)
    return [counts[:, start:stop] for start, stop in pairwise([0, *ends.tolist()])]


def sum_features(
    X: NDArray[Any], labels: NDArray[Any], n_classes: int, weights: Floats | None, threads: int
) -> tuple[Floats, Floats] | None:
    """Sum the weights and the weighted rows of each class; None if a value is negative or not finite."""
    sums = np.zeros((n_classes, X.shape[1] + 1))
    usable = _count_in_parts(kernels("bayes").sum_features, X, labels, weights, sums, threads)
    return (sums[:, -1].copy(), sums[:, :-1].copy()) if usable and np.isfinite(sums).all() else None


def log_shares(counts: Floats, alpha: Any) -> Floats:
    """The logarithm of each smoothed count's share of its row."""
    smoothed = np.add(counts, alpha, dtype=np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        totals = np.log(smoothed.sum(axis=1, keepdims=True))
        return np.subtract(np.log(smoothed, out=smoothed), totals, out=smoothed)


def log_shares_of_each(tables: list[Floats], alpha: Any, threads: int) -> list[Floats]:
    """`log_shares` of several tables. With many categories, this is most of the time that a batch takes."""
    shares = list(tables)

    def task(_: int, start: int, stop: int) -> None:
        shares[start:stop] = [log_shares(table, alpha) for table in tables[start:stop]]

    chunk = 1 + _LOG_VALUES * len(tables) // sum(table.size for table in tables)
    for_chunks(task, len(tables), chunk=chunk, threads=threads)
    return shares


def _in_blocks(log_probs: Sequence[Floats], log_prior: Floats) -> tuple[Floats, Floats]:
    """Lay (class, code) tables end to end as (class block, code, class), and pad the prior to match."""
    n_classes, n_codes = len(log_prior), sum(table.shape[1] for table in log_probs)
    padded = np.zeros((-(-n_classes // BLOCK) * BLOCK, n_codes))
    np.concatenate(log_probs, axis=1, out=padded[:n_classes])
    np.fmax(padded, -np.inf, out=padded)  # Without smoothing, a class with no rows has 0/0: it cannot win.
    prior = np.zeros(len(padded))
    prior[:n_classes] = log_prior
    table = empty_aligned(len(padded) // BLOCK, n_codes, BLOCK)
    table[:] = padded.reshape(-1, BLOCK, n_codes).transpose(0, 2, 1)
    return table, prior


def check_width(X: Any, n_features: int) -> None:
    """Fitted attributes can be set by hand, and the kernels trust their shapes."""
    if X.shape[1] != n_features:
        raise ValueError(f"X has {X.shape[1]} features, but feature_log_prob_ has {n_features}.")


def category_scorer(X: NDArray[Any], log_probs: Sequence[Floats], log_prior: Floats) -> Scorer:
    """Prepare to score rows of codes. The scorer returns whether it knew every code."""
    kernel = kernels("bayes").score_categories
    sizes = np.array([table.shape[1] for table in log_probs], np.int64)
    check_width(X, len(sizes))
    if sizes.sum() > max(X.size, 4096):
        return _numpy_scorer(X, sizes, log_probs, log_prior)
    table, prior = _in_blocks(log_probs, log_prior)
    offsets = np.cumsum(sizes) - sizes
    return lambda start, stop, scores: kernel(X, table, prior, offsets, sizes, start, stop, scores)


def _numpy_scorer(
    X: NDArray[Any], sizes: NDArray[np.int64], log_probs: Sequence[Floats], log_prior: Floats
) -> Scorer:
    """Add the same terms in the same order with NumPy, for rows too few to pay for laying out the tables."""

    def scorer(start: int, stop: int, scores: Floats) -> bool:
        known = (X[start:stop] > -1) & (X[start:stop] < sizes)
        codes = np.where(known, X[start:stop], 0).astype(np.intp)
        total = np.zeros((len(log_prior), stop - start))
        for table, column, use in zip(log_probs, codes.T, known.T, strict=True):
            np.add(total, table.take(column, axis=1), out=total, where=True if use.all() else use)
        np.fmax(total.T + log_prior, -np.inf, out=scores[: stop - start, : len(log_prior)])
        return bool(known.all())

    return scorer


def amount_scorer(X: NDArray[Any], log_prob: Floats, log_prior: Floats) -> Scorer:
    """Prepare to score rows of amounts. The scorer returns whether every value was finite."""
    kernel = kernels("bayes").score_amounts
    check_width(X, log_prob.shape[1])
    if _product_is_faster(X, len(log_prior)):
        with np.errstate(invalid="ignore", over="ignore"):
            product = X @ log_prob.T
        # Only the kernel tells a value that is not finite from 0 times an unsmoothed log probability.
        if np.isfinite(product).all():
            return partial(_add_prior, product, log_prior)
    table, prior = _in_blocks([log_prob], log_prior)
    width = -(-X.shape[1] // _MASK) * _MASK
    return lambda start, stop, scores: kernel(
        X, table, prior, start, stop, np.zeros(width), np.zeros(width, np.int64), scores
    )


def _product_is_faster(X: NDArray[Any], n_classes: int) -> bool:
    """The kernel wins by skipping zeros and conversions, but must lay out its table and reads row by row."""
    n_rows, n_features = X.shape
    if n_features > max(256, 16 * n_rows):
        return True
    if n_features > 32 and X.dtype == np.float64 and X.flags.f_contiguous and n_rows > 1:
        return True
    sample = X[:: n_rows // 16 | 1]
    return np.count_nonzero(sample) / len(sample) * -(-n_classes // BLOCK) > 64 + n_features / 4


def _add_prior(product: Floats, log_prior: Floats, start: int, stop: int, scores: Floats) -> bool:
    np.add(product[start:stop], log_prior, out=scores[: stop - start, : len(log_prior)])
    return True


def predict(
    scorer: Scorer, shape: tuple[int, ...], classes: NDArray[Any], output: Output, threads: int
) -> tuple[NDArray[Any], bool]:
    """Score an input of `shape` and finish each chunk as `output`. Also say if every value was usable."""
    kernel = kernels("bayes")
    n_rows, n_classes = shape[0], len(classes)
    blocks = -(-n_classes // BLOCK)
    chunk = min(n_rows, max(1, _CHUNK_VALUES // ((shape[1] + BLOCK) * blocks)))
    result = np.empty(n_rows, classes.dtype) if output == "predict" else np.empty((n_rows, n_classes))
    scratch = empty_aligned(min(threads, -(-n_rows // chunk)), chunk, blocks * BLOCK)
    usable = [True]

    def task(worker: int, start: int, stop: int) -> None:
        scores = scratch[worker]
        if not scorer(start, stop, scores):
            usable[0] = False
        if output == "predict":
            best = np.empty(stop - start, np.int64)
            kernel.best_class(scores, n_classes, best)
            classes.take(best, out=result[start:stop], mode="clip")  # The default mode copies `out`.
        elif output == "predict_joint_log_proba":
            result[start:stop] = scores[: stop - start, :n_classes]
        else:
            shares, as_log = result[start:stop], output == "predict_log_proba"
            kernel.subtract_top(scores, shares)
            odds = np.exp(shares, out=None if as_log else shares)  # Vector code, unlike the C library's.
            kernel.normalise(odds, as_log, shares)

    for_chunks(task, n_rows, chunk=chunk, threads=threads)
    return result, usable[0]
