"""Exact nearest neighbours and nearest centroids."""

from fastcrime.neighbors.centroid import nearest_centroid
from fastcrime.neighbors.classifier import KNeighborsClassifier
from fastcrime.neighbors.unsupervised import NearestNeighbors

__all__ = ["KNeighborsClassifier", "NearestNeighbors", "nearest_centroid"]
