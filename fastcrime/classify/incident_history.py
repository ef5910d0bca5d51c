"""The history in a boosted model of format version 1, which is every incident that it learned from."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastcrime.classify.archive import Fields
from fastcrime.classify.encoding import MOST_METRES, Encoding, Examples
from fastcrime.classify.neighbour_features import (
    MOST_KINDS,
    NOWHERE,
    NeighbourFeatures,
    counted_by,
    labels_of,
    restore_circles,
    with_four_hours,
)
from fastcrime.classify.site_counts import SMOOTHING
from fastcrime.features.shares import NeighbourShares

_MOST_DAYS = 3_000_000  # A limit on a loaded file.


@dataclass(frozen=True)
class IncidentHistory(NeighbourFeatures):
    """Counts the neighbours of a row among the `past` incidents themselves."""

    past: Examples

    def state(self) -> dict[str, Any]:
        circles, rarer = (list(counter.circles) for counter in self.counters)
        return {
            "circles": [asdict(circle) for circle in circles],
            "rarer_circles": [asdict(circle) for circle in rarer],
            "day": self.past.days,
            "kind": self.past.kind,
            "weight": self.past.weight,
            "columns": {
                name: self.past.frame[name].fillna(NOWHERE).to_numpy(np.int32)
                for name in counted_by(circles + rarer)
            },
        }

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding, n_classes: int) -> "IncidentHistory":
        circles, rarer = (restore_circles(fields, name, encoding) for name in ("circles", "rarer_circles"))
        day = fields.array("day", np.int64, (None,), -_MOST_DAYS, _MOST_DAYS)
        frame, columns = pd.DataFrame({"time": day.astype("M8[D]")}), fields.part("columns")
        for name in counted_by(circles + rarer):
            if name in ("x", "y"):
                metres = columns.array(name, np.int32, day.shape, NOWHERE, MOST_METRES)
                frame[name] = np.where(metres == NOWHERE, np.nan, metres)
            else:
                frame[name] = columns.array(name, np.int32, day.shape, -1, encoding.sizes[name] - 1)
        kind = fields.array("kind", np.int32, day.shape, 0, MOST_KINDS)
        weight = fields.array("weight", np.int64, day.shape, 1)
        past = Examples(frame, kind, weight, np.ones(len(day), bool), n_classes, encoding.sizes)
        counters = tuple(
            NeighbourShares(its, smoothing=SMOOTHING).fit(with_four_hours(frame), label, weight)
            for its, label in zip((circles, rarer), labels_of(past), strict=True)
        )
        return cls(counters, encoding.sizes, n_classes, past)

    def _own_values(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[self._plain]
