"""The centres of clusters, weighted by membership."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from fastcrime._engine.arrays import Floats

_BLOCK_CELLS = 1 << 21  # 16 MB of distances at once; a convention.


def centroids(points: Floats, labels: NDArray[np.intp], weights: Floats) -> Floats:
    """Average the points of each cluster. Negative labels are left out."""
    inside = labels >= 0
    labels, weights = labels[inside], weights[inside]
    sums = np.array([np.bincount(labels, column * weights) for column in points[inside].T])
    return (sums / np.bincount(labels, weights)).T.copy()


def medoids(points: Floats, labels: NDArray[np.intp], weights: Floats, metric: str) -> Floats:
    """Find the point of each cluster with the least weighted distance to the others, in bounded memory."""
    planar = partial(cdist, metric="cityblock" if metric == "manhattan" else metric)
    between = haversine_distances if metric == "haversine" else planar
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 2))
    found = np.empty((len(starts) - 1, points.shape[1]))
    for label in range(len(found)):
        members = order[starts[label] : starts[label + 1]]
        own, step = points[members], max(1, _BLOCK_CELLS // len(members))
        costs = [between(own[at : at + step], own) @ weights[members] for at in range(0, len(own), step)]
        found[label] = own[np.concatenate(costs).argmin()]
    return found
