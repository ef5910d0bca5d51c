"""A year's backtest of burglary, by the blend and by LightGBM on smoothed counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks import inputs
from benchmarks.case import Case, Rival

if TYPE_CHECKING:
    from fastcrime.forecast import History, Study
    from fastcrime.model_selection import Window

HALF_LIVES_DAYS = (14, 90, 730)
BANDWIDTHS_M = (150, 400, 1200)
OTHER_TYPES = 4
EMPTY_CELLS_KEPT = 0.1


@dataclass(frozen=True)
class Boosted:
    """LightGBM with a Poisson loss on 72 counts: 6 groups of types, 3 half-lives, and raw or at 3 distances.

    It trains on the last 26 windows, with a weighted tenth of the empty cells.
    """

    name: str = "LightGBM"
    types: tuple[int, ...] = ()
    trees: Any = None

    def fit(self, past: "History") -> "Boosted":
        import lightgbm

        types = tuple(np.argsort(-np.bincount(past.others.marks[:, 0]))[:OTHER_TYPES])
        windows, rng = past.windows()[1:][-26:], np.random.default_rng(0)
        X, y = [], []
        for window, features in zip(windows, _smoothed(past, types, [w.start for w in windows]), strict=True):
            counts = past.counts(window.start, window.stop)
            kept = (counts > 0) | (rng.random(len(counts)) < EMPTY_CELLS_KEPT)
            X.append(features[kept])
            y.append(counts[kept])
        label = np.concatenate(y)
        rows = lightgbm.Dataset(np.vstack(X), label, weight=np.where(label > 0, 1, 1 / EMPTY_CELLS_KEPT))
        settings = {"objective": "poisson", "learning_rate": 0.06, "num_leaves": 12, "min_data_in_leaf": 200}
        settings |= {"feature_fraction": 0.4, "max_bin": 63, "verbose": -1}
        return Boosted(types=types, trees=lightgbm.train(settings, rows, 200))

    def predict(self, past: "History", window: "Window") -> np.ndarray:
        return self.trees.predict(next(_smoothed(past, self.types, [window.start])))


def _smoothed(past: "History", types: tuple[int, ...], origins: list[np.datetime64]) -> Any:
    groups = [past.events, past.others, *(past.others[past.others.marks[:, 0] == code] for code in types)]
    counts, then = np.zeros((len(past.area), len(groups), len(HALF_LIVES_DAYS))), past.covered[0]
    for origin in origins:
        counts *= 0.5 ** ((origin - then).astype(int) / np.array(HALF_LIVES_DAYS))
        for g, group in enumerate(groups):
            new = group.between(then, origin)
            for h, half_life in enumerate(HALF_LIVES_DAYS):
                fading = np.exp2((new.day - origin).astype(int) / half_life)
                counts[:, g, h] += np.bincount(new.cell, new.count * fading, len(past.area))
        maps, then = counts.reshape(len(past.area), -1), origin
        maps = maps / maps.mean(axis=0).clip(1e-12)
        yield np.hstack([maps, *(past.area.smooth(maps, metres) for metres in BANDWIDTHS_M)])


def burglaries(rows: int | None) -> "Study":
    from fastcrime.forecast import prepare
    from fastcrime.io import Incidents

    table = inputs.chicago()
    table = table.iloc[:: len(table) // (rows or len(table))]
    return prepare(Incidents.from_table(table), types="burglary", cell_m=200 if rows is None else 600)


def _area_under_curve(study: "Study", model: Any) -> float:
    from fastcrime.forecast import backtest

    return backtest(study.history, [model], study.windows).scores["auc"].iloc[0]


def with_blend(study: "Study") -> float:
    from fastcrime.forecast import Blend

    return _area_under_curve(study, Blend())


def with_lightgbm(study: "Study") -> float:
    return _area_under_curve(study, Boosted())


def agree(ours: float, theirs: float) -> None:
    """The models differ, so speed counts only if ours forecasts at least as well."""
    assert ours >= theirs > 0.5


CASES = [
    Case(
        "Forecast backtest, Chicago burglary",
        burglaries,
        with_blend,
        agree,
        (Rival("LightGBM", with_lightgbm),),
        twinned=False,
    )
]
