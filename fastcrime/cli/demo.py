"""`fastcrime demo`."""

from fastcrime.cli.classify import write_classification
from fastcrime.cli.options import Seed
from fastcrime.cli.output import Output


def command(out: Output, seed: Seed = 0) -> None:
    """Run the main job, `classify`, on a built-in synthetic city."""
    from fastcrime.classify import classify
    from fastcrime.datasets import synthetic_city

    city = synthetic_city(seed=seed)
    out.say(
        f"A synthetic city of {len(city):,} made-up incidents: these scores say nothing about real crime."
    )
    write_classification(classify(city, seed=seed), city, out)
