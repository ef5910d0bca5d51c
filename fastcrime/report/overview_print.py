"""The charts of `fastcrime inspect` for paper and notebooks."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.report import print_charts
from fastcrime.report.about import noun_of
from fastcrime.report.overview import MONTHS_SHOWN_BY_DAY, hour_grid
from fastcrime.report.overview_findings import findings, headline

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

    from fastcrime.overview import Overview

_MOST_BARS = 10


def draw_overview(found: "Overview", ax: "Axes") -> None:
    """The trend, or without dates the types."""
    _charts(found)[0](ax)


def overview_sheet(found: "Overview", new_sheet: Callable[..., tuple["Figure", "SubFigure"]]) -> "Figure":
    """The findings and warnings above the trend, the week and the types."""
    incidents, charts = found.selection.counted, _charts(found)
    figure, body = new_sheet(headline(found, incidents), findings(found, incidents))
    # Apart, since the names of types need a wider margin than the other charts.
    for part, draw in zip(body.subfigures(len(charts), 1, squeeze=False).flat, charts, strict=True):
        draw(part.add_subplot())
    return figure


def _charts(found: "Overview") -> list[Callable[["Axes"], None]]:
    name, trend = f"{noun_of(found.selection.counted).capitalize()}s", found.trend
    charts: list[Callable[[Axes], None]] = []
    if trend and trend.days is not None and len(trend.months) <= MONTHS_SHOWN_BY_DAY:
        days = trend.days.loc[trend.days.first_valid_index() : trend.days.last_valid_index()]
        charts.append(partial(print_charts.line, values=days, title=f"{name} a day"))
    elif trend and len(trend.months) > 1:
        part = trend.months["status"] == "part"
        title = f"{name} a month" + (" (hollow: part of a month)" if part.any() else "")
        charts.append(partial(print_charts.line, values=trend.months["offences"], title=title, partial=part))
    if found.hours is not None:
        grid, title = hour_grid(found)
        charts.append(partial(print_charts.heat_map, values=grid, title=f"{title}: the mean in each hour"))
    lists = {"types": found.types, "areas": found.districts, "premises": found.premises}
    for kind, counts in lists.items():
        if counts is not None and len(counts) > 1:
            return [
                *charts,
                partial(print_charts.bars, values=counts["offences"].head(_MOST_BARS), title=f"Top {kind}"),
            ]
    return charts or [partial(print_charts.bars, values=pd.Series({"All": found.offences}), title=name)]
