"""What rose and fell, and whether by more than chance."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fastcrime.errors import Note
from fastcrime.io.recognise.subjects import area_label
from fastcrime.messages.wording import day_name
from fastcrime.selection.areas import NOT_GIVEN, Areas, areas_of, by_column
from fastcrime.selection.period_counts import PeriodCounts, reports_known_by
from fastcrime.selection.periods import Pairing, pair_periods
from fastcrime.selection.rows import Data, Selection
from fastcrime.selection.selecting import select
from fastcrime.stats.change import UNCLEAR

ALL = "all"
_FIGURES = (
    "current",
    "earlier",
    "change",
    "daily_change",
    "p",
    "q",
    "verdict",
    "usual_low",
    "usual_high",
    "against_city",
)


@dataclass(frozen=True)
class Comparison:
    """Offences in a period against an earlier one.

    Each table has the columns `current`, `earlier`, `change` (0.2 is up 20%), `daily_change` (the same for
    each day, which differs if the periods do in length), `p`, `q` (`p` adjusted for the number of rows)
    and `verdict`: "up", "down" or "no clear change". From `usual_low` to `usual_high` are the current counts
    that the usual variation would give 19 times in 20. For areas, `against_city` is the verdict on the area's
    change against that of all the others.

    Attributes
    ----------
    periods : Pairing
        Its `name`, and the days of its `current` and `earlier` periods.
    total : pandas.Series
        The same figures for all offences.
    by_type, by_area : pandas.DataFrame
        Empty if the source has no such column.
    clumping : float
        The dispersion of the total: its variance over that of a Poisson count.
    """

    periods: Pairing
    total: pd.Series
    by_type: pd.DataFrame
    by_area: pd.DataFrame
    clumping: float


@dataclass(frozen=True)
class Change:
    """The `comparisons` that the dates allow, and `notes` on those that they do not.

    The other attributes describe the first comparison, which is of the latest period.
    """

    comparisons: tuple[Comparison, ...]
    notes: tuple[Note, ...] = ()

    @property
    def recent_months(self) -> tuple[pd.Period, ...]:
        """The months of the current period."""
        return self.comparisons[0].periods.current.months

    @property
    def earlier_months(self) -> tuple[pd.Period, ...]:
        """The months of the earlier period."""
        return self.comparisons[0].periods.earlier.months

    @property
    def year_on_year(self) -> bool:
        """Whether the two periods share their season."""
        return self.recent_months[0] - 12 == self.earlier_months[0]

    @property
    def recent(self) -> int:
        """The offences of the current period."""
        return int(self.comparisons[0].total["current"])

    @property
    def earlier(self) -> int:
        """The offences of the earlier period."""
        return int(self.comparisons[0].total["earlier"])

    @property
    def relative(self) -> float:
        """0.2 for a rise of 20%. NaN if there were none before."""
        return float(self.comparisons[0].total["change"])

    @property
    def relative_per_day(self) -> float:
        """The same, allowing for the lengths of the two periods."""
        return float(self.comparisons[0].total["daily_change"])

    @property
    def clear(self) -> bool:
        """Whether the verdict is up or down."""
        return self.comparisons[0].total["verdict"] != UNCLEAR

    @property
    def by_type(self) -> pd.DataFrame:
        """`earlier`, `recent`, `relative` and `clear` for each type."""
        rows = self.comparisons[0].by_type.drop(index=NOT_GIVEN, errors="ignore").sort_index()
        rows = rows.sort_values("current", ascending=False, kind="stable")
        names = {"earlier": "earlier", "current": "recent", "change": "relative"}
        return rows[list(names)].rename(columns=names).assign(clear=rows["verdict"] != UNCLEAR)

    def to_frame(self) -> pd.DataFrame:
        """Every comparison's total, types and areas as rows of one table."""
        parts = [
            rows.rename_axis("name")
            .reset_index()
            .assign(comparison=one.periods.name, by=rows.index.name or "")
            for one in self.comparisons
            for rows in (one.total.to_frame(ALL).T.infer_objects(), one.by_type, one.by_area)
            if len(rows)
        ]
        columns = ["comparison", "by", "name", *_FIGURES]
        return (
            pd.concat(parts, ignore_index=True).reindex(columns=columns)
            if parts
            else pd.DataFrame(columns=columns)
        )


def compare_periods(
    incidents: Data, *, types: str | Iterable[str] | None = None, area: str | None = None
) -> Change:
    """Set the last 28 days and the year to date against their earlier periods.

    The last 28 days (the last month, where the source gives only months) are compared with those before
    and with those a year earlier. Rows without a place count. Missing days are left out of both periods,
    and an incident counts once.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Incidents of every type: a missing day is told from a quiet one by all of them.
    types : str or iterable of str, optional
        Count only these.
    area : str, optional
        The column of areas. By default the source's districts, or the like.

    Examples
    --------
    >>> from fastcrime.io import Incidents
    >>> months = pd.DataFrame({"time": ["2024-07-01"] * 10 + ["2024-08-01"] * 12})
    >>> total = compare_periods(Incidents.from_table(months, precision="month")).comparisons[0].total
    >>> f"{total['change']:+.0%}, {total['verdict']}"
    '+20%, no clear change'
    """
    selection = select(incidents, types=types)
    selection.incidents.require("Comparing periods", time="month")
    return latest_change(*latest_counts(selection), areas_of(selection, area))


def latest_counts(selection: Selection) -> tuple[list[PeriodCounts], list[Note]]:
    """The counts behind each comparison that the dates allow, and notes on the others."""
    pairings, notes = pair_periods(selection)
    notes += on_reporting_age(selection) if pairings else []
    return [PeriodCounts(selection, periods) for periods in pairings], notes


def latest_change(counted: list[PeriodCounts], notes: list[Note], areas: Areas | None) -> Change:
    """Test what `latest_counts` gave."""
    return Change(tuple(_tested(counts, areas) for counts in counted), tuple(notes))


def on_reporting_age(selection: Selection) -> list[Note]:
    """The note that late reports are allowed for, if the source has report dates."""
    if not (known := reports_known_by(selection.incidents)):
        return []
    text = (
        f"Reports run to {day_name(known)}. An earlier period counts only what was reported by the same age."
    )
    return [Note(text, "reporting_age")]


def compare(selection: Selection, periods: Pairing, area: str | None = None) -> Comparison:
    """Count and test one pair of periods."""
    return _tested(PeriodCounts(selection, periods), by_column(selection.incidents, area) if area else None)


def _tested(counts: PeriodCounts, areas: Areas | None) -> Comparison:
    selection, (total, dispersion) = counts.selection, counts.judge_total(counts.of_total())
    by_type = by_area = total.iloc[:0]
    if "type" in (table := selection.incidents.table):
        kind, types = pd.factorize(table["type"], sort=True, use_na_sentinel=False)
        rows = counts.judge(counted := counts.of_types(kind, len(types)))
        by_type = _named(rows[counted.tested], list(map(_label, types)), "type")
    if areas:
        names, number = areas.with_rest(selection)
        counted = counts.of_areas(number, len(names))
        rows = counts.judge_areas(counted, len(names), last_unknown=names[-1] == NOT_GIVEN)
        by_area = _named(rows[counted.tested], names, areas.column)
    if len(selection.types) == 1 and len(by_type):  # It is then judged as it is among the other types.
        total = by_type
    return Comparison(counts.periods, total.iloc[0].rename(None), by_type, by_area, dispersion)


def _named(rows: pd.DataFrame, names: list[str], column: str) -> pd.DataFrame:
    rows = rows.set_axis(pd.Index([names[number] for number in rows.index], name=column))
    return rows.sort_values(["current", "earlier"], ascending=False, kind="stable")


def _label(value: Any) -> str:
    return NOT_GIVEN if pd.isna(value) else area_label(value)
