"""Forecast past windows as they would have been forecast then, and score the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray

from fastcrime import metrics
from fastcrime._engine.arrays import Floats
from fastcrime._engine.blas import serial_blas
from fastcrime.errors import InputError
from fastcrime.forecast.history import History
from fastcrime.forecast.models import Model, Predictor
from fastcrime.model_selection import Window
from fastcrime.progress import track

# A convention, five windows of 28 days: weights change slowly, and maps are redrawn for every window.
REFIT_DAYS = 140
MAX_FORECASTS = 20_000_000  # Cells times windows: 80 MB a model.
# Short windows that follow each other err alike, so an interval takes long runs of them as its units (batch means).
MOST_RUNS = 13
COVERAGES = {"1%": 0.01, "5%": 0.05}
CURVE = np.unique(np.concatenate([np.arange(40) / 400, np.arange(10, 101) / 100]))  # Shares of the area.


@dataclass(frozen=True, eq=False)
class Backtest:
    """What each model forecast for each window, and what happened.

    Attributes
    ----------
    windows : tuple of Window
    observed : ndarray of shape (windows, cells)
    expected : mapping from a model's name to an ndarray of that shape
    """

    windows: tuple[Window, ...]
    observed: NDArray[np.float32]
    expected: Mapping[str, NDArray[np.float32]]

    @cached_property
    def incidents(self) -> Floats:
        """The incidents of each window."""
        return self.observed.sum(axis=1, dtype=np.float64)

    @cached_property
    def by_window(self) -> pd.DataFrame:
        """Scores for each model and window: ``hit_rate_1%``, ``hit_rate_5%``, ``auc`` and ``deviance``."""
        rows = {}
        for name, expected in self.expected.items():
            for at, window in enumerate(self.windows):
                watched, caught = metrics.surveillance_curve(self.observed[at], expected[at])
                rows[name, pd.Timestamp(window.start)] = {
                    "incidents": self.incidents[at],
                    "expected": expected[at].sum(dtype=np.float64),
                    **{
                        f"hit_rate_{key}": np.interp(share, watched, caught)
                        for key, share in COVERAGES.items()
                    },
                    "auc": np.trapezoid(caught, watched),
                    "deviance": metrics.poisson_deviance(self.observed[at], expected[at]),
                }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["model", "start"])

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each model, over all windows' incidents together: hit rate, PAI, PEI, AUC and deviance."""
        best = self._curve(self.observed)
        columns = {}
        for key, share in COVERAGES.items():
            caught = self._pooled(f"hit_rate_{key}")
            columns[f"hit_rate_{key}"], columns[f"pai_{key}"] = caught, caught / share
            columns[f"pei_{key}"] = caught / np.interp(share, CURVE, best)
        deviance = self.by_window["deviance"].groupby("model", sort=False).mean()
        return pd.DataFrame({**columns, "auc": self._pooled("auc"), "deviance": deviance})

    def gain(
        self, model: str, baseline: str, score: str = "hit_rate_5%", level: float = 0.95
    ) -> metrics.Difference:
        """How much higher `model` scored than `baseline`, with an interval at this `level`."""
        scores, n = self.by_window[score], len(self.windows)
        run = np.arange(n) * MOST_RUNS // n
        incidents = pd.Series(self.incidents).groupby(run).sum()
        gained = ((scores[model] - scores[baseline]) * self.incidents).groupby(run).sum()
        return metrics.Difference.of(gained / incidents, incidents, level)

    def curves(self) -> pd.DataFrame:
        """The surveillance curves: the share of incidents caught, by share of area, for each model."""
        return pd.DataFrame({name: self._curve(maps) for name, maps in self.expected.items()}, index=CURVE)

    def calibration(self, model: str) -> metrics.Calibration:
        """Expected against observed incidents, from the model's quietest cells to its busiest."""
        return metrics.calibration(self.observed, self.expected[model])

    def _pooled(self, score: str) -> pd.Series:
        caught = self.by_window[score] * self.by_window["incidents"]
        return caught.groupby("model", sort=False).sum() / self.incidents.sum()

    def _curve(self, maps: NDArray[np.float32]) -> Floats:
        busy = np.flatnonzero(self.incidents)
        curves = [np.interp(CURVE, *metrics.surveillance_curve(self.observed[at], maps[at])) for at in busy]
        return np.average(curves, axis=0, weights=self.incidents[busy])


def backtest(history: History, models: Sequence[Model], windows: Sequence[Window]) -> Backtest:
    """Forecast each window with each model, from what was known when it began.

    Models are refitted every 140 days. The runs between refits are independent, and go through
    ``joblib.Parallel``, so ``joblib.parallel_config`` decides where they are worked.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.forecast import PastCounts, prepare
    >>> study = prepare(synthetic_city(3_000, days=140), cell_m=400)
    >>> backtest(study.history, [PastCounts()], study.windows).observed.shape[0]
    2
    """
    names = [model.name for model in models]
    if len(set(names)) < len(names):
        raise InputError(f"Each of the `models` needs a name of its own, and these are {names}.")
    if len(windows) * len(history.area) > MAX_FORECASTS:
        raise InputError(
            f"{len(windows):,} windows of {len(history.area):,} cells pass the limit of {MAX_FORECASTS:,} "
            "forecasts in a backtest. Use a later `test_from`, more `days` or a larger `cell_m`.",
            "over_limit",
        )
    runs: list[list[Window]] = []
    for window in windows:
        if not runs or Window(runs[-1][0].start, window.start).days >= REFIT_DAYS:
            runs.append([])
        runs[-1].append(window)
    jobs = [delayed(forecast_run)(history, model, run) for model in models for run in runs]
    maps = np.concatenate(Parallel()(track(jobs, "Backtesting")))
    observed = np.array([history.counts(window.start, window.stop) for window in windows], np.float32)
    return Backtest(tuple(windows), observed, dict(zip(names, np.split(maps, len(names)), strict=True)))


@serial_blas()  # It may run in another process.
def forecast_run(history: History, model: Model, windows: Sequence[Window]) -> NDArray[np.float32]:
    """Fit `model` before the first window, then forecast each; of shape (windows, cells)."""
    fitted = model.fit(history.before(windows[0].start))
    return np.array([forecast_window(history, fitted, model.name, window) for window in windows], np.float32)


def forecast_window(history: History, fitted: Predictor, name: str, window: Window) -> Floats:
    """Ask for one forecast, and check that it is one."""
    expected = np.asarray(fitted.predict(history.before(window.start), window), dtype=np.float64)
    if expected.shape != (len(history.area),) or not ((expected >= 0) & (expected < np.inf)).all():
        raise InputError(
            f"The model {name!r} must give {len(history.area):,} expected counts, one for each cell, finite "
            f"and not negative. It gave an array of shape {expected.shape}.",
            parameter="models",
        )
    return expected
