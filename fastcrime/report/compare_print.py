"""A table of changes for paper: the workbook, and the weekly chart on Matplotlib axes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcrime.report import compare_findings as words
from fastcrime.report import print_charts
from fastcrime.report.colours import PALE
from fastcrime.report.compare import trend_title
from fastcrime.report.workbook import Worksheet
from fastcrime.selection.change import ALL
from fastcrime.stats.change import DOWN, UNCLEAR, UP

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastcrime.compare import ChangeTable

_PRINTED = {
    "area": "Area",
    "type": "Type",
    "current": "Current",
    "earlier": "Earlier",
    "change": "Change",
    "usual_low": "Usual low",
    "usual_high": "Usual high",
    "verdict": "Verdict",
}
_DATES = {
    "current_from": "From",
    "current_to": "To",
    "earlier_from": "Earlier from",
    "earlier_to": "Earlier to",
}
_FORMATS = dict.fromkeys(["Current", "Earlier", "Usual low", "Usual high"], "#,##0") | {
    "Change": "+0%;-0%;0%"
}
_FILLS = {UP: "#fbdcc2", DOWN: "#e2eef7", UNCLEAR: ""}


def change_worksheets(found: ChangeTable) -> dict[str, Worksheet]:
    """A sheet for each period. The dates stand in every row too, beyond what is printed."""
    sheets = {}
    for key, pairing in found.periods.items():
        rows, name = found.table[found.table["period"] == key], words.period_name(found, key).capitalize()
        areas = {area: words.area_name(found, area) for area in rows["area"].unique()}
        shown = rows.assign(area=rows["area"].map(areas), type=rows["type"].replace(ALL, "All types"))
        when = (
            f"{name}: {words.dates(found, pairing.current)}, against {words.dates(found, pairing.earlier)}."
        )
        sheets[name] = Worksheet(
            shown[[*_PRINTED, *_DATES]].rename(columns=_PRINTED | _DATES),
            notes=[when, words.HOW_TO_READ],
            formats=_FORMATS,
            frozen_columns=2,
            printed_columns=len(_PRINTED),
            bold=(rows["type"] == ALL).tolist(),
            fills=rows["verdict"].map(_FILLS).tolist(),
        )
    return sheets


def draw_trend(ax: Axes, found: ChangeTable, area: str, kind: str) -> None:
    """One row's counts by week, with the usual band behind them."""
    trend = found.trends[area, kind]
    print_charts.line(ax, trend["offences"], trend_title(found, area, kind))
    if trend["usual_high"].count():
        x = trend.index.to_timestamp() if isinstance(trend.index, pd.PeriodIndex) else trend.index
        ax.fill_between(
            x, trend["usual_low"], trend["usual_high"], color=PALE, linewidth=0, label="Usual band"
        )
        ax.set_ylim(0, 1.08 * np.nanmax(trend.to_numpy(), initial=1))
        if area == kind == ALL:
            ax.legend(loc="lower left", fontsize=8, frameon=False)
