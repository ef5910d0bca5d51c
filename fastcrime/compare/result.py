"""What `compare` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from fastcrime.errors import Note
from fastcrime.io.files.writing import Writer
from fastcrime.report import Page, Result
from fastcrime.report import compare_findings as findings
from fastcrime.report.compare import compare_page
from fastcrime.report.compare_print import change_worksheets, draw_trend
from fastcrime.report.workbook import Worksheet
from fastcrime.report.writers import as_layer
from fastcrime.selection import Selection
from fastcrime.selection.areas import Areas
from fastcrime.selection.change import ALL
from fastcrime.selection.periods import Pairing

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure


@dataclass(frozen=True, eq=False, repr=False)
class ChangeTable(Result):
    """Every area by every type, in each period against an earlier one.

    Attributes
    ----------
    table : pandas.DataFrame
        As in compare.csv: `area` and `type` ("all" for totals), `period`, the `current` and `earlier` offences,
        `usual_low`, `usual_high`, the `verdict`, the dates, and the other columns of a
        `fastcrime.hotspots.Comparison`.
    periods : dict of str to Pairing
        By their names in the table: "7d", "28d" and "year", or "month" and "year", and any that `last` adds.
    main : str
        The period that the page leads with.
    leading : pandas.DataFrame
        The few rows of `table` that the page tells first.
    trends : dict of (area, type) to pandas.DataFrame
        For the total and for each of those rows: `offences`, `usual_low` and `usual_high` by week, under its last
        day, or by month.
    areas : Areas or None
    notes : tuple of Note
    """

    command = "compare"

    selection: Selection
    table: pd.DataFrame
    periods: dict[str, Pairing]
    main: str
    leading: pd.DataFrame
    trends: dict[tuple[str, str], pd.DataFrame]
    areas: Areas | None
    notes: tuple[Note, ...]

    @property
    def totals(self) -> pd.DataFrame:
        """The row of all areas and all types, by period."""
        return self.table[(self.table["area"] == ALL) & (self.table["type"] == ALL)].set_index("period")

    def _findings(self) -> str:
        return findings.summary(self)

    def _warnings(self) -> list[Note]:
        return findings.warnings(self)

    def _page(self) -> Page:
        return compare_page(self)

    def _draw(self, ax: "Axes") -> None:
        draw_trend(ax, self, ALL, ALL)

    def _fill(self, body: "SubFigure") -> None:
        others = list(self.trends)[1:5]
        grid = body.add_gridspec(3, 2, height_ratios=(1.3, 1, 1))
        self._draw(body.add_subplot(grid[0, :]))
        for at, row in enumerate(others):
            draw_trend(body.add_subplot(grid[2 + at]), self, *row)

    def metrics(self) -> dict[str, Any]:
        verdicts = self.table.groupby("period", sort=False)["verdict"].value_counts()
        return super().metrics() | {
            "totals": self.totals.drop(columns=["area", "type", "against_city"]),
            "leading": self.leading,
            "verdicts": {period: verdicts[period] for period in self.periods},
            "area_column": self.areas.column if self.areas else None,
            "notes": self.notes,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"compare": self.table}

    def layers(self) -> dict[str, "GeoDataFrame"]:
        if self.areas is None or self.areas.layer is None:
            return {}
        rows = self.table[self.table["type"] == ALL].set_index(["period", "area"])
        columns = {
            f"{name}_{period}": rows.loc[period, name]
            .reindex(self.areas.names, fill_value=nothing)
            .to_numpy()
            for period in self.periods
            for name, nothing in (("current", 0), ("earlier", 0), ("verdict", findings.UNCLEAR))
        }
        table = pd.DataFrame({"area": self.areas.names, **columns})
        return {"areas": as_layer(table, self.areas.layer.geometry.to_numpy())}

    def _other_files(self) -> dict[str, Writer]:
        return {"compare.xlsx": self._workbook}

    def _worksheets(self) -> dict[str, Worksheet]:
        return change_worksheets(self)
