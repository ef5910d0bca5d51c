"""`fastcrime demo`."""

from typing import TYPE_CHECKING

from fastcrime.cli.options import Seed

if TYPE_CHECKING:
    from fastcrime.classify import Classification


def command(seed: Seed = 0) -> "Classification":
    """Run the main job, `classify`, on a built-in synthetic city."""
    from fastcrime.classify import classify
    from fastcrime.datasets import synthetic_city

    return classify(synthetic_city(seed=seed), seed=seed)
