"""Density-based clustering."""

from fastcrime.cluster.hdbscan import HDBSCAN

__all__ = ["HDBSCAN"]
