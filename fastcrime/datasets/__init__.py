"""Built-in data. All of it is synthetic."""

from fastcrime.datasets.city import synthetic_city
from fastcrime.datasets.posts import PostingCity, synthetic_posts

__all__ = ["PostingCity", "synthetic_city", "synthetic_posts"]
