"""Twin of ``compiled/bayes.pyx``, which gives each kernel's preconditions and cost.

Indices are unsigned, which spares Numba's test for a negative index. Numba does not merge eight
scalar additions into vector ones, so `plus_term` spells them out for LLVM.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

from fastcrime_ext.jit.options import kernel

Array = NDArray[Any]

LANES = 8
ZEROS = (0.0,) * LANES


@kernel
def is_code(value: Any, size: int) -> bool:
    if isinstance(value, (np.float32, np.float64)):
        return (value > -1) & (value < size)
    return uint64(np.int64(value)) < uint64(size)


@intrinsic
def plus_term(_: Any, total: Any, factor: Any, table: Any, term: Any) -> Any:
    """``total + factor * table.reshape(-1, LANES)[term]``, where `total` is a tuple of LANES floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, scale, array, index = arguments
        vector = ir.VectorType(ir.DoubleType(), LANES)
        data = context.make_array(signature.args[2])(context, builder, array).data
        terms = builder.load(builder.gep(builder.bitcast(data, vector.as_pointer()), [index]), align=8)
        lanes = [ir.IntType(32)(lane) for lane in range(LANES)]
        packed = scales = vector(ir.Undefined)
        for lane, place in enumerate(lanes):
            packed = builder.insert_element(packed, builder.extract_value(sums, lane), place)
            scales = builder.insert_element(scales, scale, place)
        packed = builder.fadd(packed, builder.fmul(scales, terms))
        return context.make_tuple(builder, total, [builder.extract_element(packed, place) for place in lanes])

    return total(total, types.float64, table, types.int64), generate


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
    weighted = len(weights) > 0
    for row in range(uint64(start), uint64(stop)):
        weight = weights[row] if weighted else 1.0
        own = labels[row]
        for feature in range(uint64(X.shape[1])):
            value = X[row, feature]
            if not is_code(value, sizes[feature]):
                return False
            counts[own, uint64(offsets[feature] + np.int64(value))] += weight
    return True


@kernel
def sum_features(X: Array, labels: Array, weights: Array, start: int, stop: int, sums: Array) -> bool:
    weighted = len(weights) > 0
    n_features = uint64(X.shape[1])
    negatives = 0
    for row in range(uint64(start), uint64(stop)):
        weight = weights[row] if weighted else 1.0
        own = labels[row]
        sums[own, n_features] += weight
        for feature in range(n_features):
            value = X[row, feature]
            negatives += value < 0
            sums[own, feature] += weight * value
    return negatives == 0


@kernel
def score_categories(
    X: Array, table: Array, prior: Array, offsets: Array, sizes: Array, start: int, stop: int, scores: Array
) -> bool:
    all_known = True
    for block in range(table.shape[0]):
        logs = table[block]
        for row in range(uint64(start), uint64(stop)):
            total = ZEROS
            for feature in range(uint64(X.shape[1])):
                value = X[row, feature]
                if is_code(value, sizes[feature]):
                    total = plus_term(total, 1.0, logs, offsets[feature] + np.int64(value))
                else:
                    all_known = False
            total = plus_term(total, 1.0, prior, block)
            for lane in range(LANES):
                scores[row - uint64(start), uint64(LANES * block + lane)] = total[lane]
    return all_known


@kernel
def score_amounts(
    X: Array, table: Array, prior: Array, start: int, stop: int, present: Array, scores: Array
) -> bool:
    finite = True
    for row in range(uint64(start), uint64(stop)):
        n_present = uint64(0)
        for feature in range(uint64(X.shape[1])):
            present[n_present] = feature
            n_present += uint64(X[row, feature] != 0)
        for block in range(table.shape[0]):
            total = ZEROS
            for i in range(n_present):
                value = np.float64(X[row, uint64(present[i])])
                finite &= math.isfinite(value)
                total = plus_term(total, value, table, block * table.shape[1] + present[i])
            total = plus_term(total, 1.0, prior, block)
            for lane in range(LANES):
                scores[row - uint64(start), uint64(LANES * block + lane)] = total[lane]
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
def normalise(scores: Array, as_log: bool, shares: Array) -> None:
    n_classes = uint64(shares.shape[1])
    for row in range(uint64(shares.shape[0])):
        top = scores[row, 0]
        for k in range(n_classes):
            top = max(top, scores[row, k])
        total = 0.0
        for k in range(n_classes):
            shares[row, k] = math.exp(scores[row, k] - top)
            total += shares[row, k]
        if as_log:
            total = math.log(total)
            for k in range(n_classes):
                shares[row, k] = scores[row, k] - top - total
        else:
            for k in range(n_classes):
                shares[row, k] /= total
