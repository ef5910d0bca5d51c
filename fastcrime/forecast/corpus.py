"""From posts to what each 1000 m square talks about, and with what sentiment."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime.errors import require
from fastcrime.forecast.area import StudyArea

SQUARE_M, POST_DAYS = 1000, 31  # After Gerber (2014).
# A post tagged only "New York" gets one coordinate for the whole city. By convention, no venue holds so many.
GENERIC_SHARE, GENERIC_POSTS = 0.02, 30
# A convention. Rarer words are noise to the model, and could point to one post in a report.
LEAST_POSTS_A_WORD, LEAST_SQUARES_A_WORD = 5, 3
GIBBS_SWEEPS, TOP_WORDS, PRIOR_POSTS = 200, 8, 5  # Conventions.

_NOT_WORDS = re.compile(r"(?:https?://|www\.)\S+|(?<!\S)\S*@\S+|<\w+>|&\w+;")
_WORD = re.compile(r"[^\W\d_][\w']*\w")


def tokens(text: str) -> list[str]:
    """Split a post into lower-case words, without links, names of users or English stop words.

    Examples
    --------
    >>> tokens("I'm at @joe's #Halloween party in Astoria https://example.org")
    ['halloween', 'party', 'astoria']
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    words = _WORD.findall(
        _NOT_WORDS.sub(" ", text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    )
    stems = (word.removesuffix("n't").partition("'")[0] for word in words)
    return [stem for stem in stems if len(stem) > 1 and stem not in ENGLISH_STOP_WORDS]


def square_of(points: Floats) -> NDArray[np.int64]:
    """A number for the square of each point, in metres."""
    column, row = np.floor(points / SQUARE_M).astype(np.int64).T
    return row * 2**20 + column


def pooled(posts: pd.DataFrame, area: StudyArea) -> tuple[pd.DataFrame, int]:
    """The ``square`` and ``text`` of the latest 31 days of posts in the area, and how many were generic."""
    points = area.projection.to_metres(posts["longitude"], posts["latitude"])
    posts = posts.assign(square=square_of(np.nan_to_num(points, nan=1e8)))
    posts = posts[posts["square"].isin(square_of(area.centres))]
    posts = posts[posts["time"] > posts["time"].max() - pd.Timedelta(days=POST_DAYS)]
    stack = posts.groupby(["longitude", "latitude"])["text"].transform("size")
    generic = stack >= max(GENERIC_POSTS, GENERIC_SHARE * len(posts))
    # Sorted, since the sampler's result depends on the order; and a machine's repeats count once.
    kept = posts.loc[~generic, ["square", "text"]].drop_duplicates().sort_values(["square", "text"])
    return kept, int(generic.sum())


@dataclass(frozen=True, eq=False)
class Topics:
    """The topics of the squares that have posts.

    Attributes
    ----------
    posts : pandas.DataFrame
        From `pooled`.
    squares : ndarray of int
    shares : ndarray of shape (squares, topics)
    words : tuple of tuple of str
        Each topic's commonest words.
    """

    posts: pd.DataFrame
    squares: NDArray[np.int64]
    shares: Floats
    words: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, posts: pd.DataFrame, topics: int, seed: int) -> "Topics":
        """Run LDA on `pooled` posts, one document a square. Without usable words there are no topics."""
        tomotopy = require("tomotopy", extra="text")
        documents = _documents(posts)
        if not documents:
            return cls(posts, np.zeros(0, np.int64), np.zeros((0, 0)), ())
        model = tomotopy.LDAModel(k=topics, seed=seed)
        for document in documents.values():
            model.add_doc(document)
        model.train(GIBBS_SWEEPS, workers=1)  # More workers would give other topics on each run.
        shares = np.array([document.get_topic_dist() for document in model.docs], np.float64)
        words = tuple(
            _top_words(model, topic, size) for topic, size in enumerate(model.get_count_by_topics())
        )
        return cls(posts, np.array(list(documents), np.int64), shares, words)

    @cached_property
    def sentiment(self) -> Floats:
        """Each square's mean VADER sentiment, from -1 to 1, shrunk towards the city's where posts are few."""
        vader = require("vaderSentiment.vaderSentiment", extra="text").SentimentIntensityAnalyzer()
        scores = self.posts["text"].map(lambda text: vader.polarity_scores(text)["compound"])
        sums = scores.groupby(self.posts["square"]).agg(["sum", "size"]).loc[self.squares]
        return ((sums["sum"] + PRIOR_POSTS * scores.mean()) / (sums["size"] + PRIOR_POSTS)).to_numpy()


def _documents(posts: pd.DataFrame) -> dict[int, list[str]]:
    said = [tokens(text) for text in posts["text"]]
    documents: dict[int, list[str]] = {}
    for square, words in zip(posts["square"], said, strict=True):
        documents.setdefault(square, []).extend(words)
    in_posts, in_squares = (
        Counter(chain.from_iterable(map(set, texts))) for texts in (said, documents.values())
    )
    known = {
        w for w, n in in_posts.items() if n >= LEAST_POSTS_A_WORD and in_squares[w] >= LEAST_SQUARES_A_WORD
    }
    return {square: kept for square, words in documents.items() if (kept := [w for w in words if w in known])}


def _top_words(model: Any, topic: int, size: int) -> tuple[str, ...]:
    """Only words that the topic holds: the prior gives every other word a small chance too."""
    whole = size + model.eta * len(model.used_vocabs)
    ranked = model.get_topic_words(topic, top_n=TOP_WORDS)
    return tuple(word for word, chance in ranked if chance * whole > model.eta + 0.5)
