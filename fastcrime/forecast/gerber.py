"""Density plus the topics of geotagged posts, in a logistic model, after Gerber (2014).

With about as many topics as squares, topic shares can name a square, and a model could gain by remembering
its crime without reading a word. So the penalty on topics is chosen on squares that the fit has not seen.
`LiteralTopics` is the model without that safeguard.
"""

from dataclasses import KW_ONLY, dataclass, field, replace
from hashlib import sha256

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from fastcrime._engine.arrays import Floats
from fastcrime.errors import InputError
from fastcrime.forecast.corpus import POST_DAYS, Topics, pooled, square_of
from fastcrime.forecast.history import History
from fastcrime.forecast.models import KernelDensity, spread
from fastcrime.model_selection import Window

MAX_TOPICS, LABEL_DAYS, FOLDS = 2_000, 91, 4  # Conventions.
STRATUM_SQUARES = 10  # A convention: topics are shuffled among so many squares, in order of their posts.
PENALTIES = (1e5, 1e4, 1e3, 1e2, 1e1)  # Of the ridge. The first leaves the topics next to no weight.
LEAST_EVIDENCE = 2.0  # The held-out log-likelihood that a weaker penalty must gain: a likelihood ratio of 7.


@dataclass(frozen=True, eq=False)
class DensityAndTopics:
    """Logistic regression on a cell's density and its square's topic shares.

    Topics and weights are learned afresh for each window, from the latest 31 days of earlier posts.

    Parameters
    ----------
    topics : int, default 500
    seed : int
        The same seed gives the same topics on one machine.
    sentiment : bool, default False
        Add the mean sentiment of the square's posts, which Gerber proposed and did not test.

    Examples
    --------
    >>> DensityAndTopics(topics=50).name
    'density and topics'
    """

    topics: int = 500
    seed: int = 0
    name: str = "density and topics"
    density: KernelDensity = field(default_factory=KernelDensity)
    _: KW_ONLY
    sentiment: bool = False
    # By digest of the posts: crime types share them, and so do windows after the last post.
    _learned: dict[bytes, Topics] = field(default_factory=dict, repr=False)
    # For each square of the area, the one whose topics it gets; by default its own.
    _order: NDArray[np.intp] | slice = field(default_factory=lambda: slice(None), repr=False)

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
        squares, square = np.unique(square_of(past.area.centres), return_inverse=True)
        if not len(topics.squares) or not self._can_learn(past):
            return density, pd.DataFrame({"words": [], "weight": []})
        words, known = list(map(", ".join, topics.words)), topics.shares
        if self.sentiment:
            words, known = [*words, "(sentiment)"], np.column_stack([known, topics.sentiment])
        features = np.zeros((len(squares), len(words)))
        features[squares.searchsorted(topics.squares)] = self._scaled(known)
        weights, log_odds = self._regress(past, density / density.mean(), square, features[self._order])
        table = pd.DataFrame({"words": words, "weight": weights[2:] * features.std(axis=0)})
        table = table[table["words"] != ""].sort_values("weight", key=abs, ascending=False, ignore_index=True)
        return spread(np.logaddexp(0, log_odds), density.sum()), table

    def with_sentiment(self) -> "DensityAndTopics":
        """The same model with sentiment too. The two share their topics, which are learned once."""
        return replace(self, sentiment=True, name=f"{self.name}, with sentiment")

    def shuffled(self, past: History, copies: int) -> list["DensityAndTopics"]:
        """Copies in which squares with about as many posts in `past` swap topics, the same way in every window."""
        rng, squares = np.random.default_rng(self.seed), np.unique(square_of(past.area.centres))
        posts = np.bincount(squares.searchsorted(_posts_of(past)["square"]), minlength=len(squares))
        by_posts = np.lexsort((rng.random(len(squares)), -posts))
        strata, models = np.array_split(by_posts, max(1, len(squares) // STRATUM_SQUARES)), []
        for copy in range(copies):
            order = np.empty_like(by_posts)
            order[by_posts] = np.concatenate([rng.permutation(stratum) for stratum in strata])
            models.append(replace(self, name=f"{self.name}, shuffle {copy + 1}", _order=order))
        return models

    def _can_learn(self, past: History) -> bool:
        return bool(_label_windows(past))

    def _scaled(self, known: Floats) -> Floats:
        """Centred, so that a square without posts, which gets zeros, is average."""
        centred = known - known.mean(axis=0)
        # One scale for all topics, so that a nearly empty topic is not blown up to the size of a real one.
        return centred / (np.sqrt(centred.var(axis=0).sum()) or 1)

    def _regress(
        self, past: History, density: Floats, square: NDArray[np.intp], features: Floats
    ) -> tuple[Floats, Floats]:
        """Learn the latest windows from the density before them. Give the weights, and each cell's log odds."""
        windows = _label_windows(past)
        positive = np.mean([past.counts(earlier.start, earlier.stop) > 0 for earlier in windows], axis=0)
        before = self.density.predict(past.before(windows[0].start), windows[0])
        trials = np.full(len(square), float(len(windows)))
        problem = _CellRegression(np.log(before / before.mean()), square, features, positive, trials)
        weights = problem.solve(problem.best_penalty())
        return weights, replace(problem, density=np.log(density)).log_odds(weights)

    def _topics(self, past: History) -> Topics:
        posts = _posts_of(past)
        rows = pd.util.hash_pandas_object(posts, index=False).to_numpy()
        key = sha256(rows.tobytes() + f"{self.topics} {self.seed}".encode()).digest()
        if key not in self._learned:
            self._learned[key] = Topics.of(posts, self.topics, self.seed)
        return self._learned[key]


@dataclass(frozen=True, eq=False)
class LiteralTopics(DensityAndTopics):
    """The plain model, for comparison with Gerber's results. The parameters are those of `DensityAndTopics`.

    The latest 31 days give both the density and the labels: each incident is a positive row, and each cell a
    negative one. Density and topic shares go in as they are, with scikit-learn's default penalty on the shares.
    So the topics can gain by telling squares apart, whatever their words mean.

    Examples
    --------
    >>> LiteralTopics().density.name
    'density, 31 days'
    """

    name: str = "density and topics, literal"
    density: KernelDensity = field(
        default_factory=lambda: KernelDensity(days=POST_DAYS, name="density, 31 days")
    )

    def _can_learn(self, past: History) -> bool:
        return bool(self._incidents(past).any())

    def _scaled(self, known: Floats) -> Floats:
        return known

    def _regress(
        self, past: History, density: Floats, square: NDArray[np.intp], features: Floats
    ) -> tuple[Floats, Floats]:
        rows = 1 + self._incidents(past)
        problem = _CellRegression(density, square, features, 1 - 1 / rows, rows)
        weights = problem.solve(penalty=1.0, slope=0.0)
        return weights, problem.log_odds(weights)

    def _incidents(self, past: History) -> Floats:
        return past.counts(past.latest(self.density.days)[0])


def _posts_of(past: History) -> pd.DataFrame:
    if past.posts is None:
        raise InputError("Topics need posts. Give `posts`.")
    return pooled(past.posts, past.area)[0]


def _label_windows(past: History) -> list[Window]:
    """The windows of the latest 91 days, or the later half of all if that is fewer."""
    windows = [earlier for earlier in past.windows() if earlier.start > past.covered[0]]
    return windows[-max(1, min(LABEL_DAYS // windows[-1].days, len(windows) // 2)) :] if windows else []


@dataclass(frozen=True, eq=False)
class _CellRegression:
    """Cells with a share `positive` of their `trials` positive. Weights: intercept, density, features.

    Features are held once for a square, not for each of its cells, and only they are penalised.
    """

    density: Floats
    square: NDArray[np.intp]
    features: Floats
    positive: Floats
    trials: Floats

    def log_odds(self, weights: Floats) -> Floats:
        return weights[0] + weights[1] * self.density + (self.features @ weights[2:])[self.square]

    def loss(self, weights: Floats, penalty: float = 0.0) -> tuple[float, Floats]:
        odds = self.log_odds(weights)
        error = self.trials * (expit(odds) - self.positive)
        by_square = np.bincount(self.square, error, len(self.features))
        slope = np.concatenate([[error.sum(), error @ self.density], by_square @ self.features])
        loss = self.trials @ (np.logaddexp(0, odds) - self.positive * odds)
        penalised = np.append([0, 0], weights[2:])
        return float(loss + penalty / 2 * weights[2:] @ weights[2:]), slope + penalty * penalised

    def solve(self, penalty: float, slope: float = 1.0) -> Floats:
        """The best weights. The search starts from this `slope` on density."""
        start = np.zeros(2 + self.features.shape[1])
        start[:2] = np.log((self.positive.sum() + 0.5) / len(self.positive)), slope
        # In units of each weight's likely error, the search takes a few steps instead of hundreds.
        events = self.trials @ self.positive + 1
        scale = np.append([events] * 2, np.full(len(start) - 2, penalty + events / 50)) ** -0.5

        def scaled_loss(steps: Floats) -> tuple[float, Floats]:
            loss, gradient = self.loss(start + steps * scale, penalty)
            return loss, gradient * scale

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
        return _CellRegression(
            self.density[cells], self.square[cells], self.features, self.positive[cells], self.trials[cells]
        )
