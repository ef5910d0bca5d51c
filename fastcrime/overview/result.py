"""What `overview` returns."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from fastcrime.errors import Note
from fastcrime.io.files.writing import Writer
from fastcrime.io.saved import write_parquet
from fastcrime.overview.places import Places
from fastcrime.overview.trend import Trend
from fastcrime.report import Page, Result
from fastcrime.report.overview import overview_page
from fastcrime.report.overview_findings import summary, warnings
from fastcrime.report.overview_print import draw_overview, overview_sheet
from fastcrime.selection import Selection
from fastcrime.selection.aoristic import Peak

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CHANGE = (
    "recent_months",
    "earlier_months",
    "recent",
    "earlier",
    "relative",
    "relative_per_day",
    "clear",
    "by_type",
)


@dataclass(frozen=True, eq=False, repr=False)
class Overview(Result):
    """What is in a set of incidents. A part that the source cannot support is None.

    Attributes
    ----------
    rows, offences : int
        They differ where a row has a `count`, or an incident has several rows.
    without_place, without_date, without_hour, without_type : int
        Rows that lack each.
    types : pandas.DataFrame or None
        Commonest first: `offences`, their `share` of all, `rows`, the rows `without_place`,
        `without_date` and `without_hour`, and `hidden`: whether the type lacks places far more
        often than the rest, so that maps understate it.
    trend : Trend or None
    weekdays : pandas.Series or None
        Mean offences a day.
    hours : pandas.DataFrame or None
        Mean offences an hour, by weekday and hour. Like `weekdays`, it is aoristic where rows have a to time.
    hour_totals : pandas.DataFrame or None
        The same as totals, in the columns `weekday`, `hour` and `incidents`.
    peak : Peak
        The busiest hours and days, if they stand out.
    time_stacks : pandas.DataFrame
        For midnight, noon, full hours, the first of the month and 1 January: `rows`, their `share`,
        the rows `expected`, and whether that is `suspicious`.
    places : Places or None
    addresses, premises, districts : pandas.DataFrame or None
        The commonest, with `offences` and `share`. A `scattered` address is a name that is used in
        places over a kilometre apart, such as Main Street.
    association : pandas.DataFrame or None
        Bias-corrected Cramér's V between columns of categories, other than those that describe people.
    """

    command = "inspect"

    selection: Selection
    rows: int
    offences: int
    without_place: int
    without_date: int
    without_hour: int
    without_type: int
    types: pd.DataFrame | None
    trend: Trend | None
    weekdays: pd.Series | None
    hours: pd.DataFrame | None
    hour_totals: pd.DataFrame | None
    peak: Peak
    time_stacks: pd.DataFrame
    places: Places | None
    addresses: pd.DataFrame | None
    premises: pd.DataFrame | None
    districts: pd.DataFrame | None
    association: pd.DataFrame | None

    def _findings(self) -> str:
        return summary(self, self.selection.counted)

    def _warnings(self) -> list[Note]:
        return warnings(self, self.selection.counted)

    def _page(self) -> Page:
        return overview_page(self, self.selection.counted)

    def _draw(self, ax: "Axes") -> None:
        draw_overview(self, ax)

    def _sheet(self) -> "Figure":
        return overview_sheet(self, self._new_sheet)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {} if self.hour_totals is None else {"hours": self.hour_totals}

    def _exported_tables(self) -> dict[str, pd.DataFrame]:
        counts = {
            "types": self.types,
            "months": self.trend.months if self.trend else None,
            "addresses": self.addresses,
            "premises": self.premises,
            "areas": self.districts,
        }
        totals = pd.DataFrame({"rows": [self.rows], "offences": [self.offences]})
        tables = {name: table.reset_index() for name, table in counts.items() if table is not None}
        return tables | self.tables() or {"totals": totals}

    def metrics(self) -> dict[str, Any]:
        trend, places, incidents = self.trend, self.places, self.selection.counted
        figures = {
            name: value
            for name, value in vars(self).items()
            if name not in ("trend", "places", "hour_totals")
        }
        return (
            figures
            | super().metrics()
            | {
                "association": None if self.association is None else self.association.to_dict(),
                "months": trend.months if trend else [],
                "missing_months": trend.months_that_are("missing") if trend else [],
                "part_months": trend.months_that_are("part") if trend else [],
                "rows_outside_covered_months": trend.rows_outside if trend else 0,
                "change": {name: getattr(trend.change, name) for name in _CHANGE}
                if trend and trend.change
                else None,
                "point_stacks": places.stacks if places else [],
                "stray_rows": places.placement.stray.sum() if places else 0,
                "source": incidents.quality,
            }
        )

    def _other_files(self) -> dict[str, Writer]:
        return {"incidents.parquet": partial(write_parquet, self.selection.counted)}
