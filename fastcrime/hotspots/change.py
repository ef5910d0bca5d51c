"""What rose and fell, and whether by more than chance."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fastcrime.errors import InputError
from fastcrime.hotspots.periods import Pairing, pair_periods
from fastcrime.io import Incidents
from fastcrime.io.recognise.subjects import district_column
from fastcrime.significance import clumping, poisson_test, q_values

ALPHA = 0.05
UP, DOWN, UNCLEAR = "up", "down", "no clear change"
NOT_GIVEN = "(not given)"


@dataclass(frozen=True)
class Comparison:
    """Offences in a period against an earlier one.

    Each table has the columns `current`, `earlier`, `change` (0.2 is up 20%), `daily_change` (the same for
    each day, which differs if the periods do in length), `p`, `q` (`p` adjusted for the number of rows)
    and `verdict`: "up", "down" or "no clear change".

    Attributes
    ----------
    periods : Pairing
        Its `name`, and the days of its `current` and `earlier` periods.
    total : pandas.Series
        The same figures for all offences.
    by_type, by_area : pandas.DataFrame
        Empty if the source has no such column.
    clumping : float
        The tests divide counts by this, since the rows of one incident are one piece of evidence.
    """

    periods: Pairing
    total: pd.Series
    by_type: pd.DataFrame
    by_area: pd.DataFrame
    clumping: float


@dataclass(frozen=True)
class Change:
    """The comparisons that the dates allow, and `notes` on those that they do not."""

    comparisons: tuple[Comparison, ...]
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """Every comparison's total, types and areas as rows of one table."""
        parts = [
            rows.rename_axis("name")
            .reset_index()
            .assign(comparison=one.periods.name, by=rows.index.name or "")
            for one in self.comparisons
            for rows in (one.total.to_frame("all").T.infer_objects(), one.by_type, one.by_area)
            if len(rows)
        ]
        columns = [
            "comparison",
            "by",
            "name",
            "current",
            "earlier",
            "change",
            "daily_change",
            "p",
            "q",
            "verdict",
        ]
        return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)


def compare_periods(
    incidents: Incidents, *, types: str | Iterable[str] | None = None, area: str | None = None
) -> Change:
    """Set the last 28 days and the year to date against their earlier periods.

    The last 28 days (the last month, where the source gives only months) are compared with those before
    and with those a year earlier. Rows without a place count. Missing days are left out of both periods.

    Parameters
    ----------
    incidents : Incidents
        Of every type, since it takes them all to tell a missing day from a quiet one.
    types : str or iterable of str, optional
        Count only these.
    area : str, optional
        The column of areas. By default the source's districts, or the like.

    Examples
    --------
    >>> months = pd.DataFrame({"time": ["2024-07-01"] * 10 + ["2024-08-01"] * 12})
    >>> total = compare_periods(Incidents.from_table(months, precision="month")).comparisons[0].total
    >>> f"{total['change']:+.0%}, {total['verdict']}"
    '+20%, no clear change'
    """
    incidents.require("Comparing periods", time="month")
    pairings, notes = pair_periods(incidents)
    chosen, area = incidents.of_type(types), area_column(incidents, area)
    return Change(tuple(compare(chosen, periods, area) for periods in pairings), tuple(notes))


def compare(incidents: Incidents, periods: Pairing, area: str | None) -> Comparison:
    """Count and test one pair of periods."""
    table, weights = incidents.table, incidents.weights
    current, earlier = periods.current.holds(table["time"]), periods.earlier.holds(table["time"])
    counts = pd.DataFrame({"current": weights * current, "earlier": weights * earlier})[current | earlier]
    exposure = len(periods.current.days) / len(periods.earlier.days)
    column = incidents.quality.incident_column
    incident = table[column][current | earlier] if column in table else None
    excess = clumping(incident, np.ones(len(counts), np.int64))

    def by(column: str | None) -> pd.DataFrame:
        if column not in table:
            return judged(counts.iloc[:0], exposure, excess)
        sums = counts.groupby(table[column][current | earlier], observed=True, dropna=False).sum()
        sums.index = pd.Index([_label(value) for value in sums.index], name=column)
        return judged(
            sums.sort_values(["current", "earlier"], ascending=False, kind="stable"), exposure, excess
        )

    total = judged(counts.sum().to_frame().T, exposure, excess).iloc[0]
    return Comparison(periods, total, by("type"), by(area), excess)


def judged(counts: pd.DataFrame, exposure: float, excess: float) -> pd.DataFrame:
    """Add the change, its p-value and a verdict to rows of `current` and `earlier` counts."""
    current, earlier = counts["current"], counts["earlier"]
    p = poisson_test((current / excess).round(), (earlier / excess).round(), exposure)
    q = q_values(p)
    ratio = current / earlier.where(earlier > 0)
    verdict = np.where(q > ALPHA, UNCLEAR, np.where(current > earlier * exposure, UP, DOWN))
    return counts.assign(change=ratio - 1, daily_change=ratio / exposure - 1, p=p, q=q, verdict=verdict)


def area_column(incidents: Incidents, wanted: str | None) -> str | None:
    """The column called `wanted`, whatever its letter case; by default the coarsest that names areas."""
    if wanted is None:
        return district_column(incidents)
    for name in incidents.table:
        if str(name).casefold().split() == wanted.casefold().split():
            return name
    raise InputError(f"--area {wanted!r} is not a column. There are: {', '.join(map(str, incidents.table))}.")


def _label(value: Any) -> str:
    if pd.isna(value):
        return NOT_GIVEN
    return f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)
