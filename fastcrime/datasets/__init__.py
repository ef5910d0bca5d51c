"""Built-in data. All of it is synthetic."""

from fastcrime.datasets.city import synthetic_city

__all__ = ["synthetic_city"]
