import numpy as np


def pairwise(queries, points, metric):
    total = np.zeros((len(queries), len(points)))
    for gap in np.abs(queries.T[:, :, None] - points.T[:, None, :]):
        total = {
            "manhattan": total + gap,
            "euclidean": total + gap * gap,
            "chebyshev": np.maximum(total, gap),
        }[metric]
    return np.sqrt(total) if metric == "euclidean" else total


def _ranked(points, metric, queries):
    distances = pairwise(points if queries is None else queries, points, metric)
    if queries is None:
        np.fill_diagonal(distances, np.inf)
    rows = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(distances, rows, axis=1), rows


def list_neighbors(points, metric, k, queries):
    distances, rows = _ranked(points, metric, queries)
    return distances[:, :k], rows[:, :k]


def count_votes(points, labels, metric, k, queries, *, by_distance, ties):
    shares = []
    for distances, rows in zip(*_ranked(points, metric, queries), strict=True):
        nearer, tied = distances < distances[k - 1], distances == distances[k - 1]
        places = {
            "shared": nearer + tied * (k - nearer.sum()) / tied.sum(),
            "first": np.arange(len(rows)) < k,
            "all": nearer | tied,
        }[ties]
        voting = places > 0
        with np.errstate(divide="ignore", over="ignore"):
            weights = 1 / distances[voting] if by_distance else np.ones(voting.sum())
        if np.isinf(weights).any():
            weights = np.isinf(weights) * 1.0
        votes = np.bincount(labels[rows[voting]], weights * places[voting], minlength=labels.max() + 1)
        shares.append(votes / votes.sum())
    return np.array(shares)
