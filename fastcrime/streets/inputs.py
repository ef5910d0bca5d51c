"""The inputs of the models, made one snapshot at a time so that memory does not grow with the periods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import InputError, require
from fastcrime.streets.lag_features import LagFeatures
from fastcrime.streets.snapshots import Snapshots
from fastcrime.streets.split import Split
from fastcrime.streets.surroundings import weather_by_period

if TYPE_CHECKING:
    from torch_geometric.data import Data

Rows = NDArray[np.float32]

_MOST_CELLS, _MOST_OF_A_CLASS = 8_000_000, 400_000  # Bound memory: segment-periods drawn from, and kept.
_SCALED_FROM = 6  # The snapshots that give the scale; a convention.
_EXTREME = 8.0  # The standard deviations to clip at; a convention.


@dataclass(frozen=True)
class Sample:
    """Training rows. `weight` is the number of segment-periods that each stands for."""

    rows: Rows
    label: NDArray[np.bool_]
    weight: NDArray[np.float64]

    def balanced(self, most: int, seed: int) -> "Sample":
        """At most `most` rows, weighted so that both classes count the same."""
        rng, picked = np.random.default_rng(seed), []
        for members in (np.flatnonzero(~self.label), np.flatnonzero(self.label)):
            picked.append(rng.choice(members, min(len(members), most // 2), replace=False))
        weight = np.concatenate([self.weight[rows] / self.weight[rows].sum() for rows in picked])
        rows = np.concatenate(picked)
        return Sample(self.rows[rows], self.label[rows], weight * len(rows) / 2)


class Inputs:
    """What a model knows of each segment at the end of each snapshot, scaled by the training part.

    Parameters
    ----------
    snapshots : Snapshots
    split : Split
    places : pandas.DataFrame, optional
        Counts, a row for each segment, as from `count_places`.
    values : pandas.DataFrame, optional
        Other numbers, a row for each segment, as from `area_values`.
    weather : pandas.DataFrame, optional
        Numbers indexed by date. A snapshot gets its own means, never those of the period to predict.
    history : bool
        Whether past incidents are inputs. The study's own inputs have none.

    Attributes
    ----------
    names : list of str
    time_varying : bool
        Whether the inputs differ from one snapshot to the next.
    """

    def __init__(
        self,
        snapshots: Snapshots,
        split: Split,
        *,
        places: pd.DataFrame | None = None,
        values: pd.DataFrame | None = None,
        weather: pd.DataFrame | None = None,
        history: bool = True,
    ) -> None:
        self.snapshots, self.split = snapshots, split
        graph = snapshots.graph
        self._fixed = {"length": np.log1p(graph.length_m)}
        if history:
            degree = graph.adjacency.sum(axis=1)
            self._fixed["adjacent segments"] = np.minimum(degree, 12)
            mean_length_m = graph.adjacency @ graph.length_m / np.maximum(degree, 1)
            self._fixed["adjacent length"] = np.log1p(mean_length_m)
        for kind, parameter, table in (("places", "places", places), ("area", "values", values)):
            if table is not None and len(table) != len(graph):
                raise InputError(f"`{parameter}` has {len(table):,} rows for {len(graph):,} segments.")
            for name, column in () if table is None else table.astype(float).items():
                self._fixed[f"{kind}: {name}"] = np.log1p(column) if kind == "places" else column
        self._weather = None if weather is None else weather_by_period(snapshots, weather)
        self._history = LagFeatures(snapshots, len(split.training)) if history else None
        self.time_varying = history or weather is not None

        targets = self.lessons
        picks = np.unique(np.linspace(0, len(targets) - 1, _SCALED_FROM).astype(int))
        table = pd.concat(self._unscaled([targets[at] - 1 for at in picks]))
        if self._weather is not None:  # Its few values are cheap to take from every snapshot.
            weather = self._weather.iloc[: len(split.training)]
            table[list(weather)] = np.resize(weather.to_numpy(), (len(table), weather.shape[1]))
        self.names = list(table)
        self._centre = table.mean().to_numpy(np.float32)
        spread = table.std(ddof=0).to_numpy(np.float32)
        # A column that training never saw change has no effect, and stays zero.
        self._spread = np.where(spread > 1e-5 * (1 + np.abs(self._centre)), spread, np.float32(np.inf))

    @property
    def idle(self) -> list[str]:
        """The places, area values and weather that never vary in training, and so have no effect."""
        names = [name for name, spread in zip(self.names, self._spread, strict=True) if np.isinf(spread)]
        return [name for name in names if name.startswith(("places: ", "area: ", "weather: "))]

    @property
    def lessons(self) -> range:
        """The snapshots whose labels are learned. The first have too little history to resemble the later."""
        training = self.split.training
        return training[max(1, len(training) // 5 if self._history else 0) :]

    @property
    def ahead(self) -> range:
        """The periods that models score: validation, test, and the one after the last snapshot."""
        return range(self.split.validation.start, len(self.snapshots.periods) + 1)

    def after(self, snapshots: Sequence[int]) -> Iterator[Rows]:
        """The inputs at the end of each of these snapshots, in rising order: shape (segments, inputs)."""
        for table in self._unscaled(snapshots):
            rows = (table.to_numpy(np.float32) - self._centre) / self._spread
            yield np.nan_to_num(rows, copy=False).clip(-_EXTREME, _EXTREME)

    def _unscaled(self, snapshots: Sequence[int]) -> Iterator[pd.DataFrame]:
        pasts = self._history.after(set(snapshots)) if self._history else ({} for _ in snapshots)
        for snapshot, past in zip(snapshots, pasts, strict=True):
            weather = {} if self._weather is None else self._weather.iloc[snapshot].to_dict()
            columns = {name: np.asarray(column) for name, column in self._fixed.items()} | past | weather
            yield pd.DataFrame(columns, dtype=np.float32)

    @cached_property
    def sample(self) -> Sample:
        """The training rows."""
        return self.sample_of(self.lessons)

    def sample_of(self, targets: range) -> Sample:
        """Rows that predict these snapshots, thinned evenly where there are very many."""
        positive, n_segments = (self.snapshots.counts > 0)[targets], len(self.snapshots.graph)
        if not self.time_varying:  # All periods of a segment are then two rows: with and without an incident.
            times = positive.sum(axis=0)
            weight = np.append(len(targets) - times, times).astype(float)
            rows, label = np.tile(next(self.after([0])), (2, 1)), np.repeat([False, True], n_segments)
            return Sample(rows[weight > 0], label[weight > 0], weight[weight > 0])
        rng = np.random.default_rng(0)
        picks = np.sort(rng.permutation(len(targets))[: max(12, _MOST_CELLS // n_segments)])
        positives = positive[picks].sum()
        sizes = np.maximum([len(picks) * n_segments - positives, positives], 1)
        chance = np.minimum(1, _MOST_OF_A_CLASS / sizes)
        parts = []
        for at, rows in zip(picks, self.after([targets[at] - 1 for at in picks]), strict=True):
            label = positive[[at]].toarray()[0]
            kept = rng.random(n_segments) < chance[label.astype(int)]
            parts.append((rows[kept], label[kept]))
        rows, label = (np.concatenate(part) for part in zip(*parts, strict=True))
        return Sample(rows, label, 1 / chance[label.astype(int)])

    def to_pyg(self) -> Iterator["Data"]:
        """The snapshots as PyTorch Geometric data, one after another.

        Each has `x` (segments, inputs), known at the end of its `period`; `edge_index`; `pos`, in metres;
        `counts`, its own offences; `y`, 1 where the next snapshot has an incident; and `part`, the part
        that this next snapshot belongs to. The last has no `y`, and its part is "forecast".
        """
        torch, data = require("torch", extra="neural"), require("torch_geometric.data", extra="neural")
        snapshots, graph = self.snapshots, self.snapshots.graph
        edge_index, pos = torch.from_numpy(graph.edge_index), torch.from_numpy(graph.middles).float()
        parts = {at: name for name, part in vars(self.split).items() for at in part}
        for at, rows in enumerate(self.after(range(len(snapshots.periods)))):
            following = snapshots.labels(range(at + 1, at + 2))
            yield data.Data(
                x=torch.from_numpy(np.ascontiguousarray(rows)),
                edge_index=edge_index,
                y=torch.from_numpy(following[0]).long() if len(following) else None,
                pos=pos,
                counts=torch.from_numpy(snapshots.counts[[at]].toarray()[0]),
                period=str(snapshots.periods[at]),
                part=parts.get(at + 1, "forecast"),
            )
