"""`fastcrime demo`."""

from fastcrime.cli import options


def command(seed: options.Seed = 0) -> "options.Result":
    """Run the main job, `classify`, on a built-in synthetic city."""
    from fastcrime.classify import classify
    from fastcrime.datasets import synthetic_city

    return classify(synthetic_city(seed=seed), seed=seed)
