"""How much each other incident, or each mapped place, says about where the forecast type happens.

A domestic dispute marks a home and a shoplifting marks a shop, so they say different things about burglary.
An item's weight is a product of one factor for each of its marks (type, premise, ...). The factors are those
under which the weighted items best match the forecast type cell by cell, given that each neighbourhood has a
level of its own. Without that allowance they would describe rich and poor districts, not what is in a cell.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array

from fastcrime._engine.arrays import Floats
from fastcrime.forecast.area import StudyArea

ROUNDS, PRIOR_INCIDENTS, NEIGHBOURHOOD_CELLS = 14, 2.0, 4.0  # Chosen with the blend's other settings.
OVER_RELAXATION = 1.8  # EM is slow, and steps lengthened by less than a factor of two still converge.


@dataclass(frozen=True, eq=False)
class MarkWeights:
    """For each column of marks, a factor for each code; the last serves codes that were never seen."""

    factors: tuple[Floats, ...]

    @classmethod
    def fit(
        cls, area: StudyArea, target: Floats, cell: NDArray[np.int32], marks: NDArray[np.int32], count: Floats
    ) -> "MarkWeights":
        """Match the items, which have a `cell`, `marks` and a `count`, to the `target` count of each cell."""
        sizes = tuple(marks.max(axis=0, initial=0) + 2)
        factors = [np.ones(size) for size in sizes]
        if not len(cell) or not target.any():
            return cls(tuple(factors))
        kind, kinds = pd.factorize(np.ravel_multi_index(tuple(marks.T), sizes))
        codes = np.unravel_index(kinds, sizes)
        items = coo_array((count, (cell, kind)), shape=(len(area), len(kinds))).tocsr()
        totals, floor = np.bincount(kind, count), 0.02 * target.mean()
        weights = np.full(len(kinds), target.sum() / totals.sum())
        for _ in range(ROUNDS):
            around = area.smooth(
                np.column_stack([target, items @ weights]), NEIGHBOURHOOD_CELLS * area.grid.cell_m
            )
            exposure = ((around[:, 0] + floor) / (around[:, 1] + floor)) @ items
            for factor, code in zip(factors, codes, strict=True):
                attributed = (target / (items @ weights + floor)) @ items
                observed, expected = (
                    np.bincount(code, weights * part, len(factor)) for part in (attributed, exposure)
                )
                ratio = (observed + PRIOR_INCIDENTS / factor) / (expected + PRIOR_INCIDENTS)
                step = (ratio**OVER_RELAXATION).clip(0.5, 2)
                factor *= step
                weights *= step[code]
                weights *= target.sum() / (weights @ totals)
        return cls(tuple(factors))

    def weigh(self, marks: NDArray[np.int32]) -> Floats:
        """The weight of each item. Only their ratios mean anything."""
        weights = np.ones(len(marks))
        for factor, code in zip(self.factors, marks.T, strict=True):
            weights *= factor.take(code, mode="clip")
        return weights
