"""Density plus the topics of geotagged posts, in a logistic model, after Gerber (2014).

With about as many topics as squares, topic shares can name a square, and a model could gain by remembering
its crime without reading a word. So the penalty on topics is chosen on squares that the fit has not seen.
"""

from dataclasses import dataclass, field, replace
from hashlib import sha256

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from fastcrime.errors import InputError
from fastcrime.forecast.area import Floats
from fastcrime.forecast.corpus import Topics, pooled, square_of
from fastcrime.forecast.history import History
from fastcrime.forecast.models import KernelDensity, spread
from fastcrime.model_selection import Window

MAX_TOPICS, LABEL_DAYS, FOLDS = 2_000, 91, 4  # Conventions.
PENALTIES = (1e5, 1e4, 1e3, 1e2, 1e1)
LEAST_EVIDENCE = 2.0  # The held-out log-likelihood that a weaker penalty must gain: a likelihood ratio of 7.


@dataclass(frozen=True, eq=False)
class DensityAndTopics:
    """Logistic regression on a cell's density and its square's topic shares and sentiment.

    Topics and weights are learned afresh for each window, from the latest 31 days of earlier posts.

    Parameters
    ----------
    topics : int, default 500
    seed : int
        The same seed gives the same topics on one machine.

    Examples
    --------
    >>> DensityAndTopics(topics=50).name
    'density and topics'
    """

    topics: int = 500
    seed: int = 0
    name: str = "density and topics"
    density: KernelDensity = field(default_factory=KernelDensity)
    # By digest of the posts: crime types share them, and so do windows after the last post.
    _learned: dict[bytes, Topics] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not 2 <= self.topics <= MAX_TOPICS:
            raise InputError(f"`topics` must be from 2 to {MAX_TOPICS:,}, not {self.topics!r}.")

    def fit(self, past: History) -> "DensityAndTopics":
        """Choose the bandwidth, just as density alone does."""
        return replace(self, density=self.density.fit(past))

    def predict(self, past: History, window: Window) -> Floats:
        """Give the expected incidents in each cell."""
        return self.read(past, window)[0]

    def read(self, past: History, window: Window) -> tuple[Floats, pd.DataFrame]:
        """Give the expected incidents, and a table of each topic's ``words`` and ``weight``, largest first.

        A weight is the change in log odds for one standard deviation of the topic's share over the squares.
        """
        topics, density = self._topics(past), self.density.predict(past, window)
        windows = [earlier for earlier in past.windows() if earlier.start > past.covered[0]]
        windows = windows[-max(1, min(LABEL_DAYS // window.days, len(windows) // 2)) :]
        if not len(topics.squares) or not windows:
            return density, pd.DataFrame({"words": [], "weight": []})
        squares, square = np.unique(square_of(past.area.centres), return_inverse=True)
        features = _features(topics, squares)
        positive = np.mean([past.counts(earlier.start, earlier.stop) > 0 for earlier in windows], axis=0)
        before = self.density.predict(past.before(windows[0].start), windows[0])
        problem = _CellRegression(np.log(before / before.mean()), square, features, positive, len(windows))
        weights = problem.solve(problem.best_penalty())
        log_odds = replace(problem, density=np.log(density / density.mean())).log_odds(weights)
        table = pd.DataFrame(
            {
                "words": [*map(", ".join, topics.words), "(sentiment)"],
                "weight": weights[2:] * features.std(axis=0),
            }
        )
        table = table[table["words"] != ""].sort_values("weight", key=abs, ascending=False, ignore_index=True)
        return spread(np.logaddexp(0, log_odds), density.sum()), table

    def _topics(self, past: History) -> Topics:
        if past.posts is None:
            raise InputError("Topics need posts. Give `posts`.")
        posts = pooled(past.posts, past.area)[0]
        rows = pd.util.hash_pandas_object(posts, index=False).to_numpy()
        key = sha256(rows.tobytes() + f"{self.topics} {self.seed}".encode()).digest()
        if key not in self._learned:
            self._learned[key] = Topics.of(posts, self.topics, self.seed)
        return self._learned[key]


def _features(topics: Topics, squares: NDArray[np.int64]) -> Floats:
    """Centred shares, then sentiment. A square without posts is average in all of them."""
    known = np.column_stack([topics.shares, topics.sentiment])
    known -= known.mean(axis=0)
    # One scale for all topics, so that a nearly empty topic is not blown up to the size of a real one.
    known /= np.sqrt(known.var(axis=0).sum()) or 1
    features = np.zeros((len(squares), known.shape[1]))
    features[squares.searchsorted(topics.squares)] = known
    return features


@dataclass(frozen=True, eq=False)
class _CellRegression:
    """Cells with incidents in a share `positive` of `trials` windows. Weights: intercept, density, features.

    Features are held once for a square, not for each of its cells, and only they are penalised.
    """

    density: Floats
    square: NDArray[np.intp]
    features: Floats
    positive: Floats
    trials: int

    def log_odds(self, weights: Floats) -> Floats:
        return weights[0] + weights[1] * self.density + (self.features @ weights[2:])[self.square]

    def loss(self, weights: Floats, penalty: float = 0.0) -> tuple[float, Floats]:
        odds = self.log_odds(weights)
        error = self.trials * (expit(odds) - self.positive)
        by_square = np.bincount(self.square, error, len(self.features))
        slope = np.concatenate([[error.sum(), error @ self.density], by_square @ self.features])
        loss = self.trials * (np.logaddexp(0, odds) - self.positive * odds).sum()
        return loss + penalty / 2 * weights[2:] @ weights[2:], slope + penalty * np.append(
            [0, 0], weights[2:]
        )

    def solve(self, penalty: float) -> Floats:
        start = np.zeros(2 + self.features.shape[1])
        start[:2] = np.log((self.positive.sum() + 0.5) / len(self.positive)), 1
        # In units of each weight's likely error, the search takes a few steps instead of hundreds.
        events = self.trials * self.positive.sum() + 1
        scale = np.append([events] * 2, np.full(len(start) - 2, penalty + events / 50)) ** -0.5

        def scaled_loss(steps: Floats) -> tuple[float, Floats]:
            loss, slope = self.loss(start + steps * scale, penalty)
            return loss, slope * scale

        found = minimize(
            scaled_loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options={"gtol": 1e-2}
        )
        return start + found.x * scale

    def best_penalty(self) -> float:
        fold = np.random.default_rng(0).permutation(len(self.features))[self.square] % FOLDS
        pairs = [
            (self._part(fold != k), self._part(fold == k)) for k in range(FOLDS) if 0 < np.mean(fold == k) < 1
        ]
        losses = np.array([sum(test.loss(train.solve(p))[0] for train, test in pairs) for p in PENALTIES])
        return PENALTIES[losses.argmin() if losses[0] - losses.min() > LEAST_EVIDENCE else 0]

    def _part(self, cells: NDArray[np.bool_]) -> "_CellRegression":
        return replace(
            self, density=self.density[cells], square=self.square[cells], positive=self.positive[cells]
        )
