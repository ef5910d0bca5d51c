"""The report of `fastcrime evaluate`: what was prevented, what moved, and the chart of before and after."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcrime.messages.wording import counted, day_name, listed
from fastcrime.report import charts, print_charts
from fastcrime.report import evaluate_findings as words
from fastcrime.report.about import about_the_data, noun_of, start_page
from fastcrime.report.blocks import Block, show, table
from fastcrime.report.colours import GREY
from fastcrime.report.page import Page
from fastcrime.stats.change import UNCLEAR

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastcrime.evaluate import Evaluation

_RECORDED, _EXPECTED, _OPERATION = "Recorded", "Expected from the controls", "The operation"
_MOST_NAMED = 30


def evaluate_page(found: Evaluation) -> Page:
    """Draw the evaluation of an operation."""
    incidents, warnings = found.selection.counted, found.warnings
    page = start_page(found, "Did the operation work", words.headline(found))
    names = _names(found)
    page.figures(
        *(
            (
                f"{names[area]}: {row['verdict']}",
                show(row["effect"], "+,.0f"),
                f"likely {words.interval(row)}",
            )
            for area, row in found.effects.iloc[0 if found.buffer_m else 1 :].iterrows()
        )
    )
    page.findings(*words.findings(found))
    for area, height in zip(found.effects.index[:-1], (280, 190), strict=False):
        title, rates = _rates(found, area)
        page.add(
            charts.line(rates, title, dashed=[_EXPECTED], stretch=(_OPERATION, *_ends(found)), height=height)
        )
    page.section("The figures")
    page.add(_effects(found))
    page.add(_counts(found))
    page.note(*_method(found), title="How this was judged")
    assumed = [note for note in (*found.notes, *found.selection.notes) if note not in warnings]
    about_the_data(page, incidents, *assumed)
    return page


def _names(found: Evaluation) -> dict[str, str]:
    return {
        "treated": "Treated area",
        "buffer": f"The {found.buffer_m:,.0f} m around it",
        "net": "Both together" if found.buffer_m else "Treated area",
        "control": "Controls",
        "control buffer": "Around the controls",
    }


def _ends(found: Evaluation) -> tuple[pd.Timestamp, pd.Timestamp]:
    return found.during.days[0], found.during.days[-1]


def _rates(found: Evaluation, area: str) -> tuple[str, pd.DataFrame]:
    """A chart's title, and its two lines. Blocks differ in length, so these are rates."""
    series, incidents = found.series, found.selection.incidents
    by_month = incidents.precision == "month"
    days = 365 / 12 if by_month else 4 * (len(found.selection.criteria.weekdays) or 7)
    first, last = (pd.DatetimeIndex(series[end]) for end in ("first_day", "last_day"))
    rates = series[[area, f"{area}_expected"]].div(series["days"].replace(0, np.nan) / days, axis=0).round(1)
    rates = rates.set_axis([_RECORDED, _EXPECTED], axis=1).set_axis(first + (last - first) / 2)
    where = found.treated if area == "treated" else f"the {found.buffer_m:,.0f} m around it"
    return (
        f"{noun_of(incidents).capitalize()}s in {where}, {'a month' if by_month else 'per four weeks'}",
        rates,
    )


def draw_series(ax: Axes, found: Evaluation, area: str) -> None:
    """An area's offences before and during the operation, beside those expected."""
    title, rates = _rates(found, area)
    print_charts.line(ax, rates[_RECORDED], title)
    ax.lines[0].set_label(_RECORDED)
    ax.plot(rates.index, rates[_EXPECTED], color=GREY, linestyle="--", label=_EXPECTED)
    ax.axvspan(*_ends(found), color=charts.TINT, linewidth=0, zorder=0, label=_OPERATION)
    ax.set_ylim(0, 1.2 * np.nanmax(rates.to_numpy(), initial=1))
    ax.legend(loc="upper left", fontsize=8, frameon=False, ncols=3)


def _effects(found: Evaluation) -> Block:
    effects = found.effects.iloc[0 if found.buffer_m else 1 :].rename(index=_names(found)).rename_axis("Area")
    rows = effects[["observed", "expected", "effect", "change"]]
    rows = rows.set_axis([_RECORDED, "Expected", "Difference", "Change"], axis=1)
    rows = rows.assign(
        **{"Likely difference": effects.apply(words.interval, axis=1)}, Verdict=effects["verdict"]
    )
    return table(
        rows,
        f"During the operation, {found.during}",
        formats={"Expected": ",.0f", "Difference": "+,.0f", "Change": "+.0%"},
        highlight=effects.index[effects["verdict"] != UNCLEAR],
        caption="The likely range holds the true difference 19 times in 20.",
    )


def _counts(found: Evaluation) -> Block:
    counts, textbook = found.counts.rename(index=_names(found)).rename_axis("Area"), found.textbook
    rows = counts[["before", "during"]].rename(columns=str.capitalize)
    rows["Change"] = rows["During"] / rows["Before"].replace(0, np.nan) - 1
    first, last = (day_name(counts[end].iloc[0]) for end in ("before_from", "before_to"))
    caption = (
        f"Before is {first} to {last}. The textbook test of these counts, with controls of another size scaled to "
        f"fit, gives {show(textbook.effect, '+,.0f')} ({words.interval(vars(textbook))}). It often finds effects "
        "where nothing was done, so the verdict does not rest on it."
    )
    return table(rows, "Before and during", formats={"Change": "+.0%"}, caption=caption)


def _method(found: Evaluation) -> list[str]:
    before = found.series[~found.series["during"]]
    return [
        f"The expected count is the controls' count, times the ratio of the area to its controls from {found.history}. "
        f"The last half-year has {before['weight'].tail(6).sum():.0%} of the weight in that ratio. This allows for "
        "regression to the mean: a bad spell often passes without any operation.",
        f"The same method was tried in {counted(found.placebo_runs, 'placebo run')}, on similar areas or earlier "
        "dates without an operation. Their errors give the likely range.",
        f"Controls: {listed(list(found.matched), _MOST_NAMED)}." if len(found.matched) else "",
        "Anything else that began there at that time counts as the operation. So does a change in what is "
        "recorded: more police find more drugs and weapons.",
    ]
