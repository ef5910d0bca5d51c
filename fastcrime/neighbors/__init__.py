"""Exact nearest neighbours and nearest centroids."""

from fastcrime.neighbors.classifier import KNeighborsClassifier
from fastcrime.neighbors.unsupervised import NearestNeighbors

__all__ = ["KNeighborsClassifier", "NearestNeighbors"]
