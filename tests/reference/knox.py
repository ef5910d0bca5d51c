import numpy as np


def pair_counts(points, days, distances_m, lags):
    first, second = np.triu_indices(len(points), 1)
    step = points[first] - points[second]
    metres = np.sqrt(step[:, 0] ** 2 + step[:, 1] ** 2)
    table = np.zeros((len(distances_m) + 1, len(lags) + 1), int)
    bands = np.searchsorted(distances_m, metres), np.searchsorted(lags, np.abs(days[first] - days[second]))
    np.add.at(table, bands, 1)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(first)
    return table[:-1, :-1], expected[:-1, :-1]
