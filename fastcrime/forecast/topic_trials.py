"""Whether the words of posts help: density with topics against density alone, for each type of crime.

A gain over density alone is not enough. Topic shares also show which squares have many posts, and they let a
model remember single squares. Any one map of topics may also match the density's errors by luck, and since both
change slowly, every window repeats that luck. So a gain is checked against controls that have all this too: the
same model, with the topics shuffled among squares that have about as many posts.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fastcrime._engine.arrays import Floats
from fastcrime.errors import InputError, Note
from fastcrime.forecast.backtesting import Backtest, backtest
from fastcrime.forecast.corpus import pooled
from fastcrime.forecast.gerber import DensityAndTopics
from fastcrime.forecast.history import History
from fastcrime.forecast.study import Study
from fastcrime.metrics import Difference
from fastcrime.progress import track
from fastcrime.selection.places import LEAST_INCIDENTS

MOST_TYPES, TOP_TOPICS, LEAST_POSTS = 25, 5, 50  # Conventions.
LEAST_GAIN = 0.0005  # In area under the curve. Less rounds to 0.000.
SHUFFLES = 9  # A convention. Each costs a backtest; with nine, Student's t is 18% above the normal's.


@dataclass(frozen=True, eq=False)
class TopicTrial:
    """One type of crime, with and without topics.

    Attributes
    ----------
    type : str
    incidents : float
        In the test windows.
    density_auc : float
        The area under density's surveillance curve.
    gain : fastcrime.metrics.Difference
        What topics add to that. The intervals of all trials of a run hold together at 95% (Bonferroni).
    topics : pandas.DataFrame
        The ``words`` and ``weight`` of the topics with the largest weights, in the last window.
    density, with_topics : ndarray of shape (cells,)
        Both forecasts of the last window.
    level : float
        The confidence level of this trial's intervals.
    sentiment_gain : fastcrime.metrics.Difference or None
        What sentiment adds to the topics, with a 95% interval. Only in the first trial, and not if it is literal.
    gain_over_shuffled : fastcrime.metrics.Difference or None
        How far the topics score above shuffled ones. It is measured only if they beat density alone.
    """

    type: str
    incidents: float
    density_auc: float
    gain: Difference
    topics: pd.DataFrame
    density: Floats
    with_topics: Floats
    level: float = 0.95
    sentiment_gain: Difference | None = None
    gain_over_shuffled: Difference | None = None

    @property
    def verdict(self) -> str:
        """Better than both density alone and shuffled topics; worse than density alone; or similar."""
        if self.gain_over_shuffled is not None and self.gain_over_shuffled.verdict != "better":
            return "similar"
        return self.gain.verdict if abs(self.gain.estimate) >= LEAST_GAIN else "similar"


def describe_posts(study: Study, rows: int) -> Note:
    """Say how many of the file's `rows` the last window uses; raise if that is too few to find topics in."""
    posts, start = study.history.before(study.windows[-1].start).posts, study.windows[-1].start
    assert posts is not None
    used, generic = pooled(posts, study.history.area)
    if len(used) < LEAST_POSTS:
        raise InputError(
            f"Topics need {LEAST_POSTS} posts in the study area from before {start}, apart from repeats and "
            f"generic points, and {len(used)} of the {rows:,} are. Check the place and dates of `posts`.",
            "too_few_rows",
        )
    return Note(
        f"Of {rows:,} posts, the last window uses {len(used):,} in {used['square'].nunique():,} squares of 1000 m: "
        f"the latest 31 days of them before it, in the area, without repeats. {generic:,} were set aside as "
        "lying on generic points, such as the city's centre.",
        "posts_used",
    )


def compare_topics(
    study: Study, model: DensityAndTopics, done: Backtest
) -> tuple[tuple[TopicTrial, ...], list[Note]]:
    """Try what is being forecast, which `done` has tested, and then each of its commonest types alone."""
    types, history = _types_in(study), study.history
    testable = [name for name in types[:MOST_TYPES] if _can_be_tested(study, name)]
    level = 1 - 0.05 / (1 + len(testable))
    whole = topic_trial(", ".join(map(str, study.types)) or "all incidents", history, model, done, level)
    if (with_sentiment := model.with_sentiment().name) in done.expected:
        whole = replace(whole, sentiment_gain=done.gain(with_sentiment, model.name, "auc"))
    trials = [whole]
    for name in track(testable, "Topics for each type"):
        counts = study.counts[study.counts["type"] == name]
        alone = History.of(counts, history.area, history.covered, length=history.length, unit=history.unit)
        alone = replace(alone, posts=history.posts)
        tested = backtest(alone, [model.density, model], study.windows)
        trials.append(topic_trial(str(name), alone, model, tested, level))
    rare = len(types) - len(testable)
    note = Note(f"Types too rare for a test of topics of their own: {rare:,}.", "rare_types")
    return tuple(trials), [note] if rare else []


def topic_trial(
    name: str, history: History, model: DensityAndTopics, done: Backtest, level: float
) -> TopicTrial:
    """Judge `model`, which `done` has tested beside its density."""
    last, plain = done.windows[-1], model.density.name
    past = history.before(last.start)
    trial = TopicTrial(
        name,
        float(done.incidents.sum()),
        float(done.scores.loc[plain, "auc"]),
        done.gain(model.name, plain, "auc", level),
        model.fit(past).read(past, last)[1].head(TOP_TOPICS),
        done.expected[plain][-1].astype(float),
        done.expected[model.name][-1].astype(float),
        level,
    )
    if trial.verdict != "better":
        return trial
    shuffled = backtest(history, model.shuffled(past, SHUFFLES), done.windows).scores["auc"]
    above = float(done.scores.loc[model.name, "auc"] - shuffled.mean())
    # A prediction interval: if the words mean nothing, the real topics are just one more shuffle.
    margin = float(stdtrit(SHUFFLES - 1, (1 + level) / 2) * shuffled.std() * np.sqrt(1 + 1 / SHUFFLES))
    return replace(trial, gain_over_shuffled=Difference(above, above - margin, above + margin))


def _types_in(study: Study) -> list[str]:
    """The types in what is being forecast, commonest first; none if there is only one."""
    rows = study.counts["type"].value_counts() if "type" in study.counts else pd.Series()
    types = [name for name in rows.index[rows > 0] if not study.types or name in study.types]
    return types if len(types) > 1 else []


def _can_be_tested(study: Study, name: str) -> bool:
    day = study.counts.loc[study.counts["type"] == name, "day"]
    tested = sum(day.between(window.start, window.last_day).sum() for window in study.windows)
    return bool(min(tested, (day < study.windows[0].start).sum()) >= LEAST_INCIDENTS)
