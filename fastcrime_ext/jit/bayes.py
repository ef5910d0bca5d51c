"""Twin of ``compiled/bayes.pyx``, which gives each kernel's preconditions and cost.

Indices are unsigned, which spares Numba's test for a negative index.
"""

import math
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import (
    lanes_abs,
    lanes_add,
    lanes_all,
    lanes_at_most,
    lanes_load,
    lanes_mul,
    lanes_store,
    lowest_bit,
    pointer,
    prefetch,
)
from fastcrime_ext.jit.options import helper, kernel

Array = NDArray[Any]

BLOCK = 8
ROWS = 4
COUNT_ROWS = 8
AHEAD = 64
MASK = 64


@helper
def is_code(value: Any, size: int) -> Any:
    if isinstance(value, (np.float32, np.float64)):
        return (value > -1) & (value < size)
    return uint64(np.int64(value)) < uint64(size)


@helper
def plus_row(tally: Any, weights: Any, row: int) -> Any:
    return tally + weights[row] if isinstance(tally, np.float64) else tally + 1


@helper
def store_with_prior(low: Any, high: Any, prior: Any, block: int, scores: Any, at: int) -> None:
    lanes_store(scores, at + BLOCK * block, lanes_add(low, lanes_load(prior, BLOCK * block)))
    lanes_store(scores, at + BLOCK * block + 4, lanes_add(high, lanes_load(prior, BLOCK * block + 4)))


@helper
def add_term(sums: Any, logs: Any, offset: int, size: int, value: Any, all_known: bool) -> Any:
    if not is_code(value, size):
        return sums, False
    term = BLOCK * (offset + np.int64(value))
    low, high = lanes_add(sums[0], lanes_load(logs, term)), lanes_add(sums[1], lanes_load(logs, term + 4))
    return (low, high), all_known


@helper
def four_rows(row: int, stop: int) -> tuple[Any, Any, Any, Any]:
    """Past `stop`, the last row stands in."""
    last = stop - 1
    return uint64(row), uint64(min(row + 1, last)), uint64(min(row + 2, last)), uint64(min(row + 3, last))


@helper
def list_present(amounts: Any, size: int, present: Any) -> int:
    n_present = 0
    for first in range(0, size, MASK):
        zeros = 0
        for i in range(0, MASK, 4):
            zeros |= lanes_at_most(lanes_abs(lanes_load(amounts, first + i)), lanes_all(0.0)) << i
        others = uint64(~zeros)
        while others:
            present[n_present] = first + lowest_bit(others)
            n_present += 1
            others &= others - uint64(1)
    return n_present


@kernel
def count_categories(
    X: Array,
    labels: Array,
    weights: Array,
    offsets: Array,
    sizes: Array,
    start: int,
    stop: int,
    counts: Array,
) -> bool:
    ahead, whole = np.int64(X.ctypes.data) + AHEAD * X.strides[0], stop - (stop - start) % COUNT_ROWS
    for first in range(start, whole, COUNT_ROWS):
        for feature in range(uint64(X.shape[1])):
            offset, size = offsets[feature], sizes[feature]
            prefetch(ahead, first * X.strides[0] + np.int64(feature) * X.strides[1])
            for i in range(COUNT_ROWS):
                row = uint64(first + i)
                if not is_code(X[row, feature], size):
                    return False
                cell = labels[row - uint64(start)], uint64(offset + np.int64(X[row, feature]))
                counts[cell] = plus_row(counts[cell], pointer(weights), row)
    for row in range(uint64(whole), uint64(stop)):
        for feature in range(uint64(X.shape[1])):
            if not is_code(X[row, feature], sizes[feature]):
                return False
            cell = labels[row - uint64(start)], uint64(offsets[feature] + np.int64(X[row, feature]))
            counts[cell] = plus_row(counts[cell], pointer(weights), row)
    return True


@kernel
def sum_features(X: Array, labels: Array, weights: Array, start: int, stop: int, sums: Array) -> bool:
    weighted = len(weights) > 0
    n_features = uint64(X.shape[1])
    by_row = X.strides[1] == X.itemsize
    negatives = 0
    for row in range(uint64(start), uint64(stop)):
        weight = weights[row] if weighted else 1.0
        own = labels[row - uint64(start)]
        sums[own, n_features] += weight
        if by_row:
            for feature in range(n_features):
                negatives += X[row, feature] < 0
                sums[own, feature] += weight * X[row, feature]
    if not by_row:
        for feature in range(n_features):
            for row in range(uint64(start), uint64(stop)):
                negatives += X[row, feature] < 0
                weight = weights[row] if weighted else 1.0
                sums[labels[row - uint64(start)], feature] += weight * X[row, feature]
    return negatives == 0


@kernel
def score_categories(
    X: Array, table: Array, prior: Array, offsets: Array, sizes: Array, start: int, stop: int, scores: Array
) -> bool:
    all_known = True
    priors, out, width = pointer(prior), pointer(scores), scores.shape[1]
    ahead = np.int64(X.ctypes.data) + AHEAD * X.strides[0]
    for block in range(table.shape[0]):
        logs = pointer(table[block])
        for row in range(start, stop, ROWS):
            i, j, k, m = four_rows(row, stop)
            a = b = c = d = lanes_all(0.0), lanes_all(0.0)
            for feature in range(uint64(X.shape[1])):
                offset, size = offsets[feature], sizes[feature]
                prefetch(ahead, row * X.strides[0] + np.int64(feature) * X.strides[1])
                a, all_known = add_term(a, logs, offset, size, X[i, feature], all_known)
                b, all_known = add_term(b, logs, offset, size, X[j, feature], all_known)
                c, all_known = add_term(c, logs, offset, size, X[k, feature], all_known)
                d, all_known = add_term(d, logs, offset, size, X[m, feature], all_known)
            # A loop over the four would keep their sums in memory.
            store_with_prior(a[0], a[1], priors, block, out, (np.int64(i) - start) * width)
            store_with_prior(b[0], b[1], priors, block, out, (np.int64(j) - start) * width)
            store_with_prior(c[0], c[1], priors, block, out, (np.int64(k) - start) * width)
            store_with_prior(d[0], d[1], priors, block, out, (np.int64(m) - start) * width)
    return all_known


@kernel
def score_amounts(
    X: Array, table: Array, prior: Array, start: int, stop: int, amounts: Array, present: Array, scores: Array
) -> bool:
    finite = True
    priors, out = pointer(prior), pointer(scores)
    for row in range(start, stop):
        for feature in range(uint64(X.shape[1])):
            amounts[feature] = X[uint64(row), feature]
        n_present = list_present(pointer(amounts), X.shape[1], pointer(present))
        for block in range(table.shape[0]):
            low = high = lanes_all(0.0)
            for i in range(uint64(n_present)):
                value = amounts[uint64(present[i])]
                finite &= math.isfinite(value)
                amount, term = lanes_all(value), BLOCK * (block * table.shape[1] + present[i])
                low = lanes_add(low, lanes_mul(amount, lanes_load(table, term)))
                high = lanes_add(high, lanes_mul(amount, lanes_load(table, term + 4)))
            store_with_prior(low, high, priors, block, out, (row - start) * scores.shape[1])
    return finite


@kernel
def best_class(scores: Array, n_classes: int, best: Array) -> None:
    for row in range(uint64(len(best))):
        top, leader = scores[row, 0], 0
        for k in range(1, n_classes):
            score = scores[row, uint64(k)]
            leader += (k - leader) * (score > top)
            top = score if score > top else top
        best[row] = leader


@kernel
def subtract_top(scores: Array, gaps: Array) -> None:
    n_classes = uint64(gaps.shape[1])
    for row in range(uint64(gaps.shape[0])):
        top = scores[row, 0]
        for k in range(n_classes):
            top = max(top, scores[row, k])
        for k in range(n_classes):
            gaps[row, k] = scores[row, k] - top


@kernel
def normalise(odds: Array, as_log: bool, shares: Array) -> None:
    n_classes = uint64(shares.shape[1])
    for row in range(uint64(shares.shape[0])):
        total = 0.0
        for k in range(n_classes):
            total += odds[row, k]
        if as_log:
            total = math.log(total)
            for k in range(n_classes):
                shares[row, k] -= total
        else:
            for k in range(n_classes):
                shares[row, k] /= total
