"""The interval on a crime-type model's gain over the baseline, when the test is shorter than a year."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fastcrime.classify import classify
from fastcrime.classify.labels import Classes
from fastcrime.classify.scores import Truth
from fastcrime.io import Incidents

MODELS, TRAINING_ROWS = ("boosted", "knn", "bayes"), 60_000
DAYS, MONTHS = (7, 28, 91), (1, 3)
PLANTED = 0.1, 0.2  # In standard deviations of a row's gain. Real gains in log loss are 0.12 to 0.38.


def row_gains(incidents: Incidents, year: int) -> tuple[Incidents, list[np.ndarray]]:
    """The incidents of `year`, and each one's gains in log loss and accuracy by models of the year before."""
    earlier, later = (incidents.between(str(each), str(each)) for each in (year - 1, year))
    earlier = earlier.subset(np.random.default_rng(0).permutation(len(earlier)) < TRAINING_ROWS)
    later, gains = later.subset(later.located), []
    for name in MODELS:
        model = classify(earlier, models=[name], keep_incidents=True).model
        truth = Truth.of(
            later, np.arange(len(later)), Classes(model.classes[:-1]).labels(later.table["type"])
        )
        given, baseline = model.predict_proba(later), np.tile(model.prior, (len(later), 1))
        gains += [
            truth.log_loss(baseline) - truth.log_loss(given),
            truth.right(given) - truth.right(baseline),
        ]
    return later, gains


def trial_counts(
    year: Incidents, gains: list[np.ndarray], trials: int, seed: int
) -> Iterator[tuple[str, int]]:
    """A trial tests on a random run of dates, after the year's mean gain has been taken off every row."""
    rng, by_month = np.random.default_rng(seed), year.precision == "month"
    date, dates = pd.factorize(year.table["time"].dt.floor("D"), sort=True)
    centred = [(gain - gain.mean()) / gain.std() for gain in gains]
    for length in MONTHS if by_month else DAYS:
        name, hits = f"{ {1: 28, 3: 91}[length] if by_month else length } days", np.zeros(4, int)
        for trial in range(trials):
            first = rng.integers(len(dates) - length + 1)
            rows = np.flatnonzero((date >= first) & (date < first + length))
            truth, gain = (
                Truth.of(year, rows, np.zeros(len(rows), np.int32)),
                centred[trial % len(centred)][rows],
            )
            (_, low, high), (_, blocks_low, blocks_high) = (
                t.interval(gain) for t in (truth, replace(truth, days=365))
            )
            hits += (
                not low < 0 < high,
                not blocks_low < 0 < blocks_high,
                *(low + size > 0 for size in PLANTED),
            )
        yield f"No gain over the year, a test of {name}: better or worse", hits[0]
        yield f"The same, by the blocks alone, {name}", hits[1]
        for size, found in zip(PLANTED, hits[2:], strict=True):
            yield f"Power: a gain of {size} standard deviations, a test of {name}", found


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    for name, incidents in sources.items():
        for label, hits in trial_counts(*row_gains(incidents, incidents.last_day.year), trials, seed):
            yield label, name, hits, trials
