"""From rows to events: what each row adds to a figure, and what it weighs in a test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Indices, Integers, Mask
from fastcrime.io import Incidents
from fastcrime.io.repeats.incident_numbers import columns_named, linked_rows

# Rows that share a clock time and a point are copies if there are 5 times as many as rounding explains. Then
# four in five of them are. Under 5 such rows could move no verdict.
_TIMES_ROUNDING, _LEAST_REPEATS = 5, 5
_DEFAULT_MINUTES = 0, 1, 12 * 60, 12 * 60 + 1  # What is written when the time is unknown.


@dataclass(frozen=True, eq=False)
class EventCounts:
    """Arrays with an item for each row. One row of an event carries its amount, and the others have 0.

    Attributes
    ----------
    number : ndarray of int
        The rows of one incident share it.
    offences, offences_by_type : ndarray of int
        What to show: 1 for an incident, or its largest `count`; once in all, or once under each of its types.
        The chosen rows of an incident count apart from its others.
    evidence, evidence_by_type : ndarray of int
        What to test: the same, less likely duplicates (rows without a number that repeat a time and a point).
    aggregated : bool
        Whether the table holds totals, in which a `count` of 7 is seven separate incidents.
    """

    number: Indices
    offences: Integers
    offences_by_type: Integers
    evidence: Integers
    evidence_by_type: Integers
    aggregated: bool

    @classmethod
    def of(
        cls, incidents: Incidents, of_type: Mask, matched: Mask, placed: Mask, dated: Mask, exact: Mask
    ) -> "EventCounts":
        """Count rows, of which some are `placed` and `dated` well enough to stand for their incident.

        The chosen rows are those `of_type` that the other filters `matched`.
        Only rows on an `exact` point can be taken for copies of one another.
        """
        table, number = incidents.table, event_numbers(incidents)
        weights = incidents.weights * ~incidents.superseded
        this, first = _clock_repeats(incidents, exact & (weights > 0))
        unit = number.copy()
        unit[this] = first
        kind = table["type"].cat.codes.to_numpy() if "type" in table else np.zeros(len(table), np.int8)
        ranking = table["time"].to_numpy(), ~dated, ~placed
        parts = of_type & matched, 2 * kind.astype(np.int32) + matched
        shown, tested = (
            [_once(group, apart, weights, ranking) for apart in parts] for group in (number, unit)
        )
        return cls(number, shown[0], shown[1], tested[0], tested[1], _is_aggregated(incidents))

    @property
    def is_event(self) -> Mask:
        """One row of each event, whatever its `count`: what a group needs five of to be named or stored."""
        return self.evidence > 0

    @property
    def independent(self) -> Integers:
        """The independent events in each row: one at most, unless the table holds totals."""
        return self.evidence if self.aggregated else np.minimum(self.evidence, 1)


def event_numbers(incidents: Incidents) -> Indices:
    """For each row, the first row of its incident."""
    table, quality, number = incidents.table, incidents.quality, np.arange(len(incidents))
    if quality.incident_column and quality.incident_column in table:
        this, first = linked_rows(
            table, quality.incident_column, quality.agency_column, quality.monthly_numbers
        )
        number[this] = first
    return number


def _once(
    group: Indices, apart: NDArray[np.generic], weights: Integers, ranking: tuple[np.ndarray, ...]
) -> Integers:
    """Give each group's largest weight to its best-ranked row, or among equals to its last."""
    if not (joined := group != np.arange(len(group))).any():
        return weights
    joined[group[joined]] = True
    rows = np.flatnonzero(joined & (weights > 0))
    rows = rows[np.lexsort([-rows, *(key[rows] for key in (*ranking, apart, group))])]
    starts = np.flatnonzero(
        np.append(True, (np.diff(group[rows]) != 0) | (apart[rows][1:] != apart[rows][:-1]))
    )
    once = np.where(joined, 0, weights)
    if len(rows):
        once[rows[starts]] = np.maximum.reduceat(weights[rows], starts)
    return once


def _clock_repeats(incidents: Incidents, exact: Mask) -> tuple[Indices, Indices]:
    """Rows without a number that repeat an earlier one's clock time and point far beyond chance, and that row."""
    table, none = incidents.table, np.empty(0, np.intp)
    numbered = table[[*filter(None, [incidents.quality.incident_column]), *columns_named(table, "incident")]]
    rows = np.flatnonzero(exact & numbered.isna().all(axis=1).to_numpy() & incidents.timed)
    minute = table["time"].to_numpy()[rows].astype("M8[m]").view(np.int64)
    real = ~np.isin(minute % (24 * 60), _DEFAULT_MINUTES)
    if len(rows := rows[real]) < 2:
        return none, none
    time = pd.factorize(minute[real])[0]
    point = pd.factorize(table["longitude"].to_numpy()[rows] + 1j * table["latitude"].to_numpy()[rows])[0]
    both = pd.factorize(time * len(rows) + point)[0]
    same_time, same_point, same_both = (
        np.bincount(key) @ (np.bincount(key) - 1.0) for key in (time, point, both)
    )
    first = rows[np.unique(both, return_index=True)[1]][both]
    by_chance = same_time * same_point / (len(rows) * (len(rows) - 1.0))
    if (rows != first).sum() < _LEAST_REPEATS or same_both < _TIMES_ROUNDING * by_chance:
        return none, none
    return rows[rows != first], first[rows != first]


def _is_aggregated(incidents: Incidents) -> bool:
    """Whether each period has one row for each kind and place, with counts that vary and are often over 1."""
    table = incidents.table
    if "count" not in table or incidents.precision == "minute" or incidents.quality.incident_column:
        return False
    if table["count"].nunique() < 2 or (table["count"] > 1).mean() < 0.2:
        return False
    # Any column that is nearly all different numbers the rows, or is another measure.
    keys = [
        name for name in table if name not in ("time", "count") and 2 * table[name].nunique() <= len(table)
    ]
    if table["longitude"].nunique() > len(table) / 2:
        return False
    return not table.duplicated(["time", *keys]).any()
