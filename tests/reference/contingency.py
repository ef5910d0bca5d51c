"""Contingency tables and Cramér's V, a row at a time and by the textbook."""

from collections import Counter

import numpy as np
import pandas as pd


def contingency(x, y):
    x, y = ([None if pd.isna(value) else value for value in column] for column in (x, y))
    rows, columns = (sorted(set(column), key=lambda value: (value is None, value)) for column in (x, y))
    counts = Counter(zip(x, y, strict=True))
    return np.array([[counts[row, column] for column in columns] for row in rows])


def cramers_v(x, y, bias_correction=False):
    table = contingency(x, y)
    n, (r, c) = table.sum(), table.shape
    if min(r, c) == 1 or (bias_correction and n in (r, c)):
        return np.nan
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / n
    phi2 = ((table - expected) ** 2 / expected).sum() / n
    if bias_correction:
        phi2 = max(0, phi2 - (r - 1) * (c - 1) / (n - 1))
        r, c = r - (r - 1) ** 2 / (n - 1), c - (c - 1) ** 2 / (n - 1)
    return np.sqrt(phi2 / (min(r, c) - 1))


def cramers_v_matrix(table, bias_correction=False):
    columns = [column.tolist() for column in table.T]
    return np.array([[cramers_v(x, y, bias_correction) for y in columns] for x in columns])
