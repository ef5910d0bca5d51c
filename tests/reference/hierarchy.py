"""HDBSCAN from its definition: the components of the level sets of the full mutual reachability graph."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform


def reachability(distances, min_samples, alpha=1.0):
    core = np.sort(distances, axis=1)[:, min_samples - 1]
    return core, np.maximum(distances / alpha, np.maximum.outer(core, core))


def spanning_lengths(reach):
    return linkage(squareform(reach, checks=False), "single")[:, 2]


def leaf_clusters(reach, min_cluster_size):
    """Label the clusters that never split, each with the rows that it had when it appeared."""
    with np.errstate(divide="ignore"):  # Lengths that differ in their last bit can have one density.
        density, levels = 1 / reach, np.unique(1 / spanning_lengths(reach))
    labels = np.full(len(reach), -1)

    def follow(born_with, is_root):
        rows = born_with
        for level in levels:
            _, part = connected_components(density[np.ix_(rows, rows)] > level)
            large = [rows[part == p] for p in np.flatnonzero(np.bincount(part) >= min_cluster_size)]
            if len(large) > 1:
                for child in large:
                    follow(child, False)
                return
            if not large:
                break
            rows = large[0]
        if not is_root:
            labels[born_with] = labels.max() + 1

    follow(np.arange(len(reach)), True)
    return labels
