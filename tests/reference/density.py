import numpy as np
from scipy.special import ndtr


def density_grid(points, x, y, *, bandwidth, kernel="gaussian", weights=None, samples=120):
    """Cell means: in closed form for the Gaussian, by the midpoint rule for the quartic kernel."""
    points = np.asarray(points, float)
    weights = np.ones(len(points)) if weights is None else weights
    width, height = x[1] - x[0], y[1] - y[0]
    if kernel == "gaussian":
        across = np.diff(ndtr((np.append(x, x[-1] + width) - width / 2 - points[:, :1]) / bandwidth))
        along = np.diff(ndtr((np.append(y, y[-1] + height) - height / 2 - points[:, 1:]) / bandwidth))
        return (along.T * weights) @ across / (width * height)
    inside = (np.arange(samples) + 0.5) / samples - 0.5
    fine_x, fine_y = np.add.outer(x, inside * width).ravel(), np.add.outer(y, inside * height).ravel()
    total = 0
    for (east, north), weight in zip(points, weights, strict=True):
        squared = np.add.outer((fine_y - north) ** 2, (fine_x - east) ** 2) / bandwidth**2
        total = total + weight * np.maximum(1 - squared, 0) ** 2
    return total.reshape(len(y), samples, len(x), samples).mean(axis=(1, 3)) * 3 / (np.pi * bandwidth**2)
