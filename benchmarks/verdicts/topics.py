"""The verdict on topics, with New York's real posts made meaningless, and with words planted among them.

The posts span one day, and are dated back so that a trial can test nine weeks from any date. Each trial learns
its own topics, since one lucky map of them is lucky at every date. To save time it has 100 topics and cells of 500 m.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.inputs import DATA
from fastcrime.forecast import DensityAndTopics, History, LiteralTopics, backtest, prepare
from fastcrime.forecast.corpus import Topics, pooled, square_of
from fastcrime.forecast.topic_trials import topic_trial
from fastcrime.io import Incidents, read_posts
from fastcrime.model_selection import Window

WINDOWS, TOPICS, CELL_M, TYPES = 9, 100, 500, 5
PLANTED_SQUARES, PLANTED_SHARE, PLANTED_WORDS = 30, 0.2, " rave bass afterparty"
MODELS = {"default": DensityAndTopics, "literal": LiteralTopics}
PLACE = ["longitude", "latitude"]

Trial = tuple[list[History], list[Window]]


def rows(sources: dict[str, Incidents], trials: int, seed: int = 0) -> Iterator[tuple[str, str, int, int]]:
    """Of 500 `trials` it runs 100 with shuffled texts, and 20 of each slower kind."""
    posts = read_posts(DATA / "new-york" / "posts-2017-10-27.csv.gz").assign(time=pd.Timestamp("2000-01-01"))
    study = prepare(DATA / "new-york" / "nyc_vehicle_thefts_2014_2017.csv.gz", days=7, cell_m=CELL_M)
    thefts, rng = replace(study.history, posts=posts), np.random.default_rng(seed)
    for kind, city, drawn, number in (
        ("Texts shuffled", "New York", _shuffled(thefts, rng), trials // 5),
        ("Power: planted words", "New York", _planted(thefts, rng), trials // 25),
        ("Posts of another city", "Chicago", _moved(sources["Chicago"], posts, rng), trials // 25),
    ):
        found = pd.DataFrame(_verdicts(*next(drawn)) for _ in range(max(number, 1)))
        for label, hits in found.items():
            yield f"{kind}, {label}", city, int(hits.sum()), len(hits)


def _verdicts(histories: list[History], windows: list[Window]) -> dict[str, bool]:
    """Whether any of these types is called better, and whether one would be without the shuffled controls."""
    topics = Topics.of(pooled(histories[0].posts, histories[0].area)[0], TOPICS, 0)
    found, level = {}, 1 - 0.05 / len(histories)
    for name, kind in MODELS.items():
        # The job pools the posts again for every window, which here would give the same topics each time.
        model = type(kind.__name__, (kind,), {"_topics": lambda self, past: topics})()
        tried = [
            topic_trial("", history, model, backtest(history, [model.density, model], windows), level)
            for history in histories
        ]
        found[f"{name} model: better"] = any(trial.verdict == "better" for trial in tried)
        found[f"{name} model: beats density alone"] = any(trial.gain_over_shuffled for trial in tried)
    return found


def _shuffled(thefts: History, rng: np.random.Generator) -> Iterator[Trial]:
    """Each square keeps its number of posts, and loses their meaning."""
    while True:
        posts = thefts.posts.assign(text=rng.permutation(thefts.posts["text"]))
        yield [replace(thefts, posts=posts)], _windows(thefts, rng)


def _planted(thefts: History, rng: np.random.Generator) -> Iterator[Trial]:
    """Half of some squares' posts get three words, and from 13 weeks before the test a fifth of thefts move there."""
    area, events, posts = thefts.area, thefts.events, thefts.posts
    post_square = square_of(area.projection.to_metres(posts["longitude"], posts["latitude"]))
    sizes = pooled(posts, area)[0]["square"].value_counts()
    while True:
        squares = rng.choice(sizes.index[sizes >= 5], PLANTED_SQUARES, replace=False)
        marked = np.isin(post_square, squares) & (rng.random(len(posts)) < 0.5)
        worded = posts.assign(text=posts["text"] + np.where(marked, PLANTED_WORDS, ""))
        cells, windows = np.flatnonzero(np.isin(square_of(area.centres), squares)), _windows(thefts, rng)
        moved = (events.day >= windows[0].start - 91) & (rng.random(len(events)) < PLANTED_SHARE)
        cell = np.where(moved, rng.choice(cells, len(events)), events.cell)
        within = area.centres[cell] + rng.uniform(-CELL_M / 2, CELL_M / 2, (len(events), 2))
        points = np.where(moved[:, np.newaxis], within, events.points)
        yield [replace(thefts, posts=worded, events=replace(events, cell=cell, points=points))], windows


def _moved(incidents: Incidents, posts: pd.DataFrame, rng: np.random.Generator) -> Iterator[Trial]:
    """The posts keep their texts and their pattern, but lie over another city, with five of its commonest types."""
    study = prepare(incidents, days=7, cell_m=CELL_M)
    area, covered, counts = study.history.area, study.history.covered, study.counts
    types = [
        History.of(counts[counts["type"] == name], area, covered, length=7)
        for name in counts["type"].value_counts().index[:10]
    ]
    centred = posts[PLACE] - posts[PLACE].median()
    while True:
        centre = np.ravel(area.projection.to_degrees(rng.choice(study.history.events.points, 1)))
        there = posts.assign(**(centred + centre))
        chosen = rng.permutation(len(types))[:TYPES]
        yield [replace(types[at], posts=there) for at in chosen], _windows(study.history, rng)


def _windows(history: History, rng: np.random.Generator) -> list[Window]:
    """Successive weeks, after a year or more."""
    windows = history.windows()
    first = rng.integers(52, len(windows) - WINDOWS + 1)
    return windows[first : first + WINDOWS]
