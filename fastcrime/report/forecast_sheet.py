"""The patrol sheet of `fastcrime forecast`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcrime.report.colours import INK
from fastcrime.report.maps import bulk_of
from fastcrime.report.patrol_sheet import ON_SHEET, PatrolSheet, beat_column, shade_by_average
from fastcrime.report.place_names import locating
from fastcrime.report.print_table import Line

if TYPE_CHECKING:
    from fastcrime.forecast import Forecast


def expected_text(incidents: float) -> str:
    """An expected count, to as many digits as mean anything.

    Examples
    --------
    >>> [expected_text(count) for count in (0.0432, 1.02, 123.4)]
    ['0.043', '1.0', '123']
    """
    return f"{incidents:,.0f}" if incidents >= 9.95 else f"{incidents:#.2g}"


def sheet_of(result: "Forecast") -> PatrolSheet:
    """The cells that expect the most, under their ranks."""
    area, cells = result.study.latest.area, result.cells.head(ON_SHEET)
    rows = [row for _, row in cells.iterrows()]
    columns = {"Place": [locating(row, exact=True) for row in rows]}
    columns |= beat_column(result.beats, cells.get("beat"))
    columns["Expected"] = [
        [
            Line(expected_text(row["expected"]), "strong"),
            Line(f"{row['low']:,.0f} to {row['high']:,.0f}", "soft"),
        ]
        for row in rows
    ]
    columns["Past year"] = [[Line(f"{row['past_year']:,.0f}")] for row in rows]
    if "reason" in cells and result.streets is None:
        columns["Main reason"] = [[Line(row["reason"], "soft")] for row in rows]
    squares = area.projection.geometry_to_degrees(area.grid.polygons(area.cells[cells.index]))
    expected = result.cells["expected"].sort_index().to_numpy()
    times = area.on_grid(expected / expected.mean())
    caption = (
        f"Each place is a square of {area.grid.cell_m:g} m. Its count should fall in the range shown 9 times in 10. "
        "An address is named only if it has had five incidents, which may be of other types."
    )
    return PatrolSheet(
        pd.DataFrame({"geometry": squares, "colour": INK}, cells["rank"].to_numpy()),
        columns,
        partial(shade_by_average, "Forecast", area.grid, area.projection, times, np.isfinite(times)),
        bulk_of(area.centres, area.projection),
        caption,
        result.streets,
        result.beats,
        result.credits,
    )
