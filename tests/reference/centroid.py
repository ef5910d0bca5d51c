import numpy as np


def nearest_centroid(points, centroids, metric="euclidean"):
    points, centroids = np.asarray(points, float), np.asarray(centroids, float)
    if metric == "haversine":
        a, b = np.radians(points)[:, None], np.radians(centroids)
        across = np.cos(a[..., 0]) * np.cos(b[:, 0]) * np.sin((a[..., 1] - b[:, 1]) / 2) ** 2
        metres = 2 * 6_371_008.8 * np.arcsin(np.sqrt(np.sin((a[..., 0] - b[:, 0]) / 2) ** 2 + across))
        return metres.min(axis=1), metres.argmin(axis=1)
    sums = np.zeros((len(points), len(centroids)))
    for axis in range(points.shape[1]):
        difference = points[:, axis, None] - centroids[:, axis]
        sums += np.abs(difference) if metric == "manhattan" else difference * difference
    distances = sums if metric == "manhattan" else np.sqrt(sums)
    return distances.min(axis=1), distances.argmin(axis=1)
