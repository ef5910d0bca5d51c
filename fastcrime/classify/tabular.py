"""The studies' models, which see a row's own inputs as categories and nothing of its neighbours."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastcrime.classify import classical
from fastcrime.classify.archive import LARGEST_WEIGHT, Fields
from fastcrime.classify.bayes import selected_inputs
from fastcrime.classify.encoding import Encoding, Examples
from fastcrime.classify.learner import Settings, with_all_classes
from fastcrime.io.disclosure import LEAST_EVENTS, snapped
from fastcrime.naive_bayes import MultinomialNB
from fastcrime.neural import MLP, EntityEmbedding, Weights

_MOST_LAYERS, _MOST_UNITS = 8, 4096  # Limits on a loaded file.
# These, and each model's `most_offences`, are conventions that keep a fit short.
_MOST_LEVELS, _BANDS, _MOST_ROWS_SEEN = 400, 32, 4_000_000
_NETWORK = {"hidden": (128, 128), "dropout": 0.2, "learning_rate": 2e-3, "batch_size": 512, "patience": 2}


@dataclass(frozen=True)
class DesignColumns:
    """The columns of codes, each cut off at its `size`, and the `edges` of the bands of ``x`` and ``y``."""

    sizes: dict[str, int]
    edges: dict[str, NDArray[np.float64]]

    @classmethod
    def fit(cls, examples: Examples, names: list[str], *, bands: bool) -> "DesignColumns":
        axes = [axis for axis in ("x", "y") if bands and axis in examples.frame]
        edges = {axis: _edges(examples.frame[axis][examples.is_event].dropna().to_numpy()) for axis in axes}
        return cls({name: min(examples.sizes[name], _MOST_LEVELS) for name in names}, edges)

    @property
    def widths(self) -> list[int]:
        """The first column is the same for every row, so that there is one even if no input was selected."""
        return [1, *self.sizes.values(), *(len(edges) + 1 for edges in self.edges.values())]

    def codes(self, frame: pd.DataFrame) -> NDArray[np.int64]:
        columns = [frame[name].where(frame[name] < size, -1) for name, size in self.sizes.items()]
        for axis, edges in self.edges.items():
            columns.append(np.where(frame[axis].isna(), -1, edges.searchsorted(frame[axis])))
        return np.column_stack([np.zeros(len(frame), np.int64), *columns])

    def one_hot(self, frame: pd.DataFrame) -> csr_array:
        codes = self.codes(frame)
        known = codes >= 0
        columns = (codes + np.cumsum([0, *self.widths[:-1]]))[known].astype(np.int32)
        starts = np.append(0, known.sum(axis=1).cumsum()).astype(np.int32)
        return csr_array((np.ones(len(columns)), columns, starts), (len(frame), sum(self.widths)))

    def state(self) -> dict[str, Any]:
        columns = [{"name": name, "size": size} for name, size in self.sizes.items()]
        return {"columns": columns, "edges": self.edges}

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding) -> "DesignColumns":
        sizes = {
            (name := part.text("name")): part.integer("size", 1, encoding.sizes[name])
            for part in fields.parts("columns", 100)
        }
        edges = fields.part("edges")
        axes = [axis for axis in ("x", "y") if encoding.plane and edges.has(axis)]
        return cls(sizes, {axis: edges.array(axis, np.float64, (None,)) for axis in axes})


def _edges(metres: NDArray[np.float64]) -> NDArray[np.float64]:
    """Points of the grid that part these events into about equal bands, each of five or more."""
    metres, edges, below = np.sort(metres), [], 0
    for edge in snapped(metres[np.arange(1, _BANDS) * len(metres) // _BANDS] if len(metres) else []):
        upto = int(metres.searchsorted(edge, side="right"))
        if min(upto - below, len(metres) - upto) >= LEAST_EVENTS:
            edges.append(edge)
            below = upto
    return np.array(edges, np.float64)


@dataclass(frozen=True)
class _Task:
    """What a model trains on. While settings are being chosen, `later` holds ``X_val`` and ``y_val``."""

    X: Any
    y: NDArray[np.int32]
    later: dict[str, Any]
    settings: Settings
    seed: int


@dataclass(frozen=True)
class Tabular:
    """`fitted` is `Weights`, which can be saved, or else an estimator. Its classes are those `seen`."""

    holds_incidents: ClassVar[bool] = False
    savable: ClassVar[bool] = True
    most_offences: ClassVar[int] = 500_000
    selects: ClassVar[bool] = False
    embeds: ClassVar[bool] = False

    layout: DesignColumns
    fitted: Any
    seen: NDArray[np.int32]
    n_classes: int

    @classmethod
    def tune(cls, past: Examples, validation: Examples, seed: int) -> tuple[Settings, NDArray[np.float64]]:
        settings: dict[str, Any] = {"inputs": selected_inputs(past)} if cls.selects else {}
        if past.weight.sum() + validation.weight.sum() > cls.most_offences:
            settings["offences_sampled"] = cls.most_offences
        model, found = cls._trained(past, settings, seed, validation)
        return {**settings, **found}, model.predict(validation.frame)

    @classmethod
    def fit(cls, examples: Examples, settings: Settings, seed: int) -> Self:
        return cls._trained(examples, settings, seed)[0]

    def predict(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        apply = self.fitted.probabilities if isinstance(self.fitted, Weights) else self.fitted.predict_proba
        return with_all_classes(apply(self._inputs(self.layout, frame)), self.seen, self.n_classes)

    def codes_used(self, sizes: dict[str, int]) -> dict[str, int]:
        return self.layout.sizes

    def state(self) -> dict[str, Any]:
        arrays = {name: [{"values": array} for array in part] for name, part in asdict(self.fitted).items()}
        return {"layout": self.layout.state(), "seen": self.seen, **arrays}

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding, n_classes: int) -> Self:
        def arrays(name: str, most: int, *shape: None) -> tuple[NDArray[np.float32], ...]:
            parts, limit = fields.parts(name, most), LARGEST_WEIGHT
            return tuple(part.array("values", np.float32, shape, -limit, limit) for part in parts)

        layout = DesignColumns.restore(fields.part("layout"), encoding)
        seen = fields.array("seen", np.int32, (None,), 0, n_classes - 1)
        tables = arrays("embeddings", 110, None, None)
        weights = Weights(
            arrays("matrices", _MOST_LAYERS, None, None), arrays("biases", _MOST_LAYERS, None), tables
        )
        if cls.embeds:
            fits = len(tables) == len(layout.widths) and all(t.size and t.shape[1] <= 100 for t in tables)
        else:
            fits = not tables and len(weights.matrices[0]) == sum(layout.widths)
        units = [len(bias) for bias in weights.biases]
        if not (fits and 0 < len(set(seen)) == len(seen) == units[-1] and max(units) <= _MOST_UNITS):
            raise ValueError("its weights do not fit its inputs and classes")
        return cls(layout, weights, seen, n_classes)

    @classmethod
    def _inputs(cls, layout: DesignColumns, frame: pd.DataFrame) -> Any:
        return layout.codes(frame) if cls.embeds else layout.one_hot(frame)

    @classmethod
    def _trained(
        cls, examples: Examples, settings: Settings, seed: int, validation: Examples | None = None
    ) -> tuple[Self, Settings]:
        rows = examples.one_by_one(cls.most_offences)
        layout = DesignColumns.fit(rows, settings.get("inputs", list(rows.sizes)), bands=not cls.selects)
        later = (
            {"X_val": cls._inputs(layout, validation.frame), "y_val": validation.label} if validation else {}
        )
        fitted, found = cls._train(_Task(cls._inputs(layout, rows.frame), rows.label, later, settings, seed))
        return cls(layout, fitted, np.unique(rows.label), examples.n_classes), found

    @classmethod
    def _train(cls, task: _Task) -> tuple[Any, Settings]:
        """Give what is `fitted`, and any settings that the later rows chose."""
        raise NotImplementedError


def _linear(coefficients: NDArray[np.float64], intercepts: NDArray[np.float64]) -> Weights:
    return Weights((coefficients.T.astype(np.float32),), (intercepts.astype(np.float32),))


class Logistic(Tabular):
    most_offences = 300_000

    @classmethod
    def _train(cls, task: _Task) -> tuple[Any, Settings]:
        model = classical.logistic_regression().fit(task.X, task.y)
        first = len(model.classes_) - len(model.coef_)  # Of two classes, the first has no weights.
        return _linear(np.pad(model.coef_, ((first, 0), (0, 0))), np.pad(model.intercept_, (first, 0))), {}


class Multinomial(Tabular):
    most_offences, selects = 5_000_000, True

    @classmethod
    def _train(cls, task: _Task) -> tuple[Any, Settings]:
        model = MultinomialNB().fit(task.X, task.y)
        return _linear(model.feature_log_prob_, model.class_log_prior_), {}


class Forest(Tabular):
    most_offences, savable = 100_000, False

    @classmethod
    def _train(cls, task: _Task) -> tuple[Any, Settings]:
        return classical.random_forest(task.seed).fit(task.X, task.y), {}


class SupportVectors(Forest):
    @classmethod
    def _train(cls, task: _Task) -> tuple[Any, Settings]:
        return classical.KernelSVM(random_state=task.seed).fit(task.X, task.y), {}


class Ensemble(Forest):
    @classmethod
    def _train(cls, task: _Task) -> tuple[Any, Settings]:
        # The members are fitted in this process, where BLAS is on one thread.
        return classical.ensemble(task.seed).set_params(n_jobs=1).fit(task.X, task.y), {}


class Perceptron(Tabular):
    @classmethod
    def _train(cls, task: _Task) -> tuple[Any, Settings]:
        epochs = task.settings.get("epochs", min(100, _MOST_ROWS_SEEN // len(task.y)))
        network = (EntityEmbedding if cls.embeds else MLP)(
            max_epochs=epochs, validation_fraction=0, random_state=task.seed
        )
        network.set_params(**_NETWORK).fit(task.X, task.y, **task.later)
        return network.weights_, {"epochs": int(network.best_epoch_)}


class Embedding(Perceptron):
    embeds = True
