"""The driver of a forest's predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from fastcrime._engine.backend import compiled
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.fallback import Uncovered
from fastcrime._engine.forest import TreeArrays
from fastcrime._engine.forest_ranks import NOT_FINITE, SAMPLE_ROWS
from fastcrime._engine.threads import for_chunks

_BLOCK_BYTES = 2**20, 2**24  # The least and the most of a block of rows to predict.
_DESCENTS_A_THREAD, _DESCENTS_AT_ONCE = 2**14, 2**22  # Rows times trees: about 1 ms, and 16 MB of leaves.
_NODES_A_ROW = 64  # Up to which a compact copy of a tree repays making it; measured.
_CELLS_A_STORED_VALUE, _CELLS_A_DESCENT = 2, 4  # That can be filled in for what scikit-learn spends on each.


def mean_of_leaves(trees: Sequence[TreeArrays], X: Any, threads: int) -> NDArray[np.float64]:
    """Average, for each row of `X`, its leaves' values. They are added in the order of `trees`.

    `X` is float32, dense or CSR.
    """
    n, n_columns = X.shape
    if issparse(X) and n * n_columns > _CELLS_A_STORED_VALUE * X.nnz + _CELLS_A_DESCENT * n * len(trees):
        raise Uncovered("the input is too sparse to repay filling in its zeros")
    sums = np.zeros((n, trees[0][1].shape[-1]))
    merges = n >= 4 * SAMPLE_ROWS and _has_many_repeats(X)
    # Rows as large as a tree, so that neither is read from memory much more than the other.
    size = _BLOCK_BYTES[1] if merges else np.clip(trees[0][0].nbytes, *_BLOCK_BYTES)
    block = max(1, int(size) // (4 * n_columns))
    for start in range(0, n, block):
        rows, out = _dense(X[start : start + block]), sums[start : start + block]
        if merges:
            _, first_row, point_of = merge_rows(rows.astype(np.float64, order="C"))
            distinct = np.zeros((len(first_row), sums.shape[1]))
            _add_trees(trees, rows[first_row], threads, distinct)
            distinct.take(point_of, axis=0, out=out)
        else:
            _add_trees(trees, rows, threads, out)
    sums /= len(trees)
    return sums


def _dense(X: Any) -> NDArray[np.float32]:
    return np.require(X.toarray() if issparse(X) else X, requirements="A")


def _has_many_repeats(X: Any) -> bool:
    n, n_columns = X.shape
    sample = _dense(X[:: n // min(SAMPLE_ROWS, 1 + _BLOCK_BYTES[1] // (4 * n_columns))])
    return len(merge_rows(sample.astype(np.float64, order="C")).first_row) < 0.75 * len(sample)


def _add_trees(
    trees: Sequence[TreeArrays], values: NDArray[np.float32], threads: int, sums: NDArray[np.float64]
) -> None:
    rows = np.empty(values.shape, np.uint32)
    if not compiled("forest_predict").order_rows(values, rows):
        raise Uncovered(NOT_FINITE)
    step = max(1, _DESCENTS_AT_ONCE // len(rows))
    for first in range(0, len(trees), step):
        _add_leaves(trees[first : first + step], rows, threads, sums)


def _add_leaves(
    trees: Sequence[TreeArrays], rows: NDArray[np.uint32], threads: int, sums: NDArray[np.float64]
) -> None:
    """Threads share out the trees to find the leaves, and then the rows to add them up."""
    kernel, leaves = compiled("forest_predict"), np.empty((len(trees), len(rows)), np.uint32)
    threads = min(threads, 1 + leaves.size // _DESCENTS_A_THREAD)
    most_nodes = min(_NODES_A_ROW * len(rows), max(len(nodes) for nodes, _ in trees))
    scratch = np.empty((threads, most_nodes), np.uint64)

    def find(worker: int, index: int, _: int) -> None:
        if not kernel.find_many_leaves(trees[index][0], rows, scratch[worker], leaves[index]):
            kernel.find_leaves(trees[index][0], rows, leaves[index])

    def add(worker: int, start: int, stop: int) -> None:
        for (_, values), found in zip(trees, leaves, strict=True):
            kernel.add_values(values, found[start:stop], sums[start:stop])

    for_chunks(find, len(trees), chunk=1, threads=threads)
    for_chunks(add, len(rows), chunk=-(-len(rows) // threads), threads=threads)
