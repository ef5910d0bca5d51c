"""Count the contingency tables of many pairs of coded columns.

Counting costs one scattered increment for each row and table, and little else. So up to four
columns with few levels are counted together, into one joint table that fits the cache; its margins
are the tables of six pairs. Twelve typical columns then need about 19 passes, not 66. Pairs with
more levels are counted one by one, and by sorting where the table would outgrow the rows.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, combinations, islice
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from fastcrime._engine.backend import kernels
from fastcrime._engine.codes import BYTE_LEVELS, Coded
from fastcrime._engine.threads import for_chunks

Pair = tuple[int, int]
Table: TypeAlias = NDArray[np.int64] | coo_array
Result = TypeVar("Result")

_JOINT_CELLS = 1 << 16  # The most that the kernel's 16-bit cell numbers can address.
_ROWS_PER_CELL = 16  # A convention: with few rows a cell, the margins cost more than the passes saved.
_CANDIDATES = 12  # A convention: looking at all would make the plan cubic in the number of columns.
_CALL_ROWS = 1 << 24  # Short enough for Ctrl-C, and for 32-bit counts within one call.
_CHUNK_ROWS = 1 << 18  # Rows counted by one task; a convention.


def map_tables(
    summarise: Callable[[Table], Result], columns: Sequence[Coded], pairs: Iterable[Pair], threads: int
) -> dict[Pair, Result]:
    """Count the table of each pair ``(i, j)``, ``i < j``, and keep only what `summarise` makes of it."""
    kernel = kernels("contingency")
    n_rows = len(columns[0].codes)
    groups = _plan([column.size for column in columns], pairs, min(_JOINT_CELLS, n_rows // _ROWS_PER_CELL))
    results: dict[Pair, Result] = {}

    def task(_: int, start: int, stop: int) -> None:
        for members, covered in groups[start:stop]:
            if len(members) == 2:
                ((i, j),) = covered
                results[i, j] = summarise(_count_pair(kernel, columns[i], columns[j]))
            else:
                tables = _count_group(kernel, columns, members)
                results.update({pair: summarise(tables[pair]) for pair in covered})

    for_chunks(task, len(groups), chunk=max(1, min(_CHUNK_ROWS // n_rows, 256)), threads=threads)
    return results


def phi_squared(table: Table) -> tuple[float, int, int, int]:
    """Give the table's chi-square over n; then n, and how many of its rows and columns are not empty."""
    if isinstance(table, np.ndarray):
        totals = np.zeros(sum(table.shape), np.int64)
        total, n, rows, columns = kernels("contingency").chi_square(np.ascontiguousarray(table), totals)
        return total / (n * n), n, rows, columns
    row_totals, column_totals = table.sum(axis=1), table.sum(axis=0)
    n = int(row_totals.sum())
    products = row_totals[table.row] * column_totals[table.col]
    gaps = (table.data * n - products).astype(np.float64)
    # An empty cell adds its product of totals, and all the products sum to n squared.
    total = float((gaps * gaps / products).sum()) + (n * n - int(products.sum()))
    return total / (n * n), n, int(np.count_nonzero(row_totals)), int(np.count_nonzero(column_totals))


def _plan(sizes: list[int], pairs: Iterable[Pair], cells: int) -> list[tuple[list[int], list[Pair]]]:
    """Cover `pairs` greedily with groups of columns whose joint table has at most `cells` cells."""
    largest_first = sorted(pairs, key=lambda pair: -sizes[pair[0]] * sizes[pair[1]])
    uncovered: list[set[int]] = [set() for _ in sizes]
    for i, j in largest_first:
        uncovered[i].add(j)
        uncovered[j].add(i)
    groups = []
    for i, j in largest_first:
        if j not in uncovered[i]:
            continue
        members, room = [i, j], cells // (sizes[i] * sizes[j])
        while len(members) < 4 and room > 1 and max(sizes[i], sizes[j]) <= BYTE_LEVELS:
            gains = {
                other: sum(other in uncovered[member] for member in members)
                for other in chain.from_iterable(islice(uncovered[member], _CANDIDATES) for member in members)
                if sizes[other] <= min(room, BYTE_LEVELS) and other not in members
            }
            if not gains:
                break
            members.append(max(gains, key=lambda other: (gains[other], -sizes[other])))
            room //= sizes[members[-1]]
        covered = [(a, b) for a, b in combinations(sorted(members), 2) if b in uncovered[a]]
        for a, b in covered:
            uncovered[a].remove(b)
            uncovered[b].remove(a)
        groups.append((members, covered))
    return groups


def _count_group(kernel: Any, columns: Sequence[Coded], members: list[int]) -> dict[Pair, Table]:
    """Count the tables of all pairs among three or four one-byte columns."""
    members = sorted(members, key=lambda i: columns[i].size)  # The longest axis last, for vector sums.
    spare = 4 - len(members)  # A first axis of length 1 and step 0 stands in for a fourth column.
    axes = members[:spare] + members
    shape = [1] * spare + [columns[i].size for i in members]
    steps = [math.prod(shape[axis + 1 :]) if shape[axis] > 1 else 0 for axis in range(3)]
    margins = {(a, b): np.zeros((shape[a], shape[b]), np.int64) for a, b in combinations(range(4), 2)}
    codes = [columns[i].codes for i in axes]
    for start in range(0, len(codes[0]), _CALL_ROWS):
        joint = np.zeros(shape, np.uint32)
        kernel.count_four(*codes, *steps, start, min(start + _CALL_ROWS, len(codes[0])), joint.reshape(-1))
        kernel.add_margins(joint, *margins.values())
    tables: dict[Pair, Table] = {}
    for (a, b), table in margins.items():
        if a >= spare:
            tables[axes[a], axes[b]], tables[axes[b], axes[a]] = table, table.T
    return tables


def _count_pair(kernel: Any, x: Coded, y: Coded) -> Table:
    n_rows, shape = len(x.codes), (x.size, y.size)
    if math.prod(shape) > max(n_rows, _JOINT_CELLS):
        cells, counts = np.unique(x.codes.astype(np.int64) * y.size + y.codes, return_counts=True)
        return coo_array((counts, np.divmod(cells, y.size)), shape=shape)
    table = np.zeros(shape, np.int64)
    for start in range(0, n_rows, _CALL_ROWS):
        kernel.count_pair(x.codes, y.codes, start, min(start + _CALL_ROWS, n_rows), table)
    return table
