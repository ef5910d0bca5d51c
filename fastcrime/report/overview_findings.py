"""An overview in plain sentences: its headline, its findings, and what would mislead."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.errors import Note
from fastcrime.io import Incidents
from fastcrime.messages.wording import counted, listed, percent
from fastcrime.report.about import months_in_words, noun_of, period_of, source_of
from fastcrime.selection.aoristic import note_on_spans

if TYPE_CHECKING:
    from fastcrime.overview import Change, Overview

# Conventions: the fewest rows to speak of concentration, the share of rows with a fault that earns a warning, and
# the change under which the headline says "changed little".
_LEAST_FOR_A_PATTERN, _NOTABLE_SHARE, _LITTLE_CHANGE = 200, 0.05, 0.02


def periods_of(change: Change) -> tuple[str, str]:
    """The current and the earlier period in words."""
    periods = change.comparisons[0].periods
    if periods.key == "months" or all(it.is_whole_months for it in (periods.current, periods.earlier)):
        return months_in_words(change.recent_months), months_in_words(change.earlier_months)
    return str(periods.current), str(periods.earlier)


def on_spans(found: Overview) -> str:
    """The sentence that the hours are aoristic, if they are."""
    return note_on_spans(found.selection.incidents, found.selection.chosen) or ""


def summary(found: Overview, incidents: Incidents) -> str:
    """What the command prints."""
    gaps = f"Without a place: {found.without_place:,}. Without a date: {found.without_date:,}."
    return "\n".join(
        [
            f"{source_of(incidents)}. {gaps}",
            headline(found, incidents),
            *filter(None, [on_spans(found)]),
            *found.selection.merged,
        ]
    )


def headline(found: Overview, incidents: Incidents) -> str:
    """The latest change, or else how much there is."""
    noun, change = noun_of(incidents), found.trend.change if found.trend else None
    periods = "in {}, against {}".format(*periods_of(change)) if change else ""
    if change and change.clear and change.earlier and change.relative * change.relative_per_day > 0:
        moved = "rose" if change.relative > 0 else "fell"
        return f"Recorded {noun}s {moved} {percent(abs(change.relative))} {periods}."
    if change and change.year_on_year and not change.clear and abs(change.relative) < _LITTLE_CHANGE:
        return f"Recorded {noun}s changed little {periods}."
    total, period = counted(found.offences, noun), period_of(incidents)
    if found.trend is None:
        return f"The data holds {total}, without dates."
    when = "from" if " to " in period else "in" if incidents.precision == "month" else "on"
    mostly = ", mostly" if found.trend.rows_outside or found.without_date else ""
    return f"The data holds {total}{mostly} {when} {period}."


def findings(found: Overview, incidents: Incidents) -> list[str]:
    """What a reader should take away, the most important first."""
    noun = noun_of(incidents)
    said: list[str] = []
    if found.trend and found.trend.change:
        said += _change(found.trend.change, noun)
    if found.types is not None and len(found.types) > 1:
        top = [f"{name} ({percent(share)})" for name, share in found.types["share"].head(3).items()]
        said.append(f"The commonest types are {listed(top)}.")
    said += _rhythm(found)
    if found.rows >= _LEAST_FOR_A_PATTERN:
        said += _concentration(found, noun)
    return said


def _change(change: Change, noun: str) -> Iterator[str]:
    moved = "" if math.isnan(change.relative) else f": {_up_or_down(change.relative)}"
    if abs(change.relative - change.relative_per_day) > 0.01:
        moved += f", or {_up_or_down(change.relative_per_day)} a day"
    usual = "{usual_low:,} to {usual_high:,}".format(**change.comparisons[0].total)
    yield (
        f"{periods_of(change)[0]} had {counted(change.recent, noun)}, against {change.earlier:,} in "
        f"{periods_of(change)[1]}{moved}. The usual range is {usual}."
        + ("" if change.clear else " The usual variation could give a difference of that size.")
    )
    types = change.by_type[change.by_type["clear"]]
    difference = (types["recent"] - types["earlier"]).sort_values(kind="stable")
    ends = [("rise", difference[difference > 0].tail(1)), ("fall", difference[difference < 0].head(1))]
    parts = [
        f"the largest clear {word} was in {name} ({by:+,}, "
        + (_up_or_down(types["relative"][name]) if types["earlier"][name] else "from none")
        + ")"
        for word, end in ends
        for name, by in end.items()
    ]
    if parts and len(change.by_type) > 1:
        yield f"By number, {' and '.join(parts)}."


def _up_or_down(relative: float) -> str:
    return "unchanged" if relative == 0 else f"{'up' if relative > 0 else 'down'} {percent(abs(relative))}"


def _rhythm(found: Overview) -> list[str]:
    peak, parts = found.peak, []
    if peak.hours:
        parts.append(
            f"The busiest four hours are {peak.hours}, with {percent(peak.hours_share)} of the total."
        )
    if peak.days:
        parts.append(f"The week peaks on {peak.days}, with {percent(peak.days_share)} of the total.")
    if parts and on_spans(found):
        parts.append("These times are aoristic.")
    return [" ".join(parts)] if parts else []


def _concentration(found: Overview, noun: str) -> Iterator[str]:
    if found.places and not found.places.stacks["likely_placeholder"].any():
        density = found.places.density
        if (share := density.cells_with_half / max(density.occupied_cells, 1)) < 0.4:
            area = float(f"{density.cells_with_half * density.grid.cell_m**2 / 1e6:.3g}")
            yield (
                f"Half of the mapped {noun}s lie in {area:,g} km²: {percent(share)} of the "
                f"{density.grid.cell_m:,.0f} m cells that have any."
            )
    if found.premises is not None:
        yield (
            f"The commonest kind of premises is {found.premises.index[0]} "
            f"({percent(found.premises['share'].iloc[0])})."
        )


def warnings(found: Overview, incidents: Incidents) -> list[Note]:
    """What would mislead someone who took the charts at face value."""
    said = [*_place_warnings(found), *_time_warnings(found, incidents)]
    if found.types is None:
        said.append(
            ("no_type", "No column gives the crime type. If one does, name it with `columns={'type': NAME}`.")
        )
    elif found.without_type >= _NOTABLE_SHARE * found.rows:
        said.append(("no_type", f"{percent(found.without_type / found.rows)} of the rows have no type."))
    return [Note(text, code) for code, text in said]


def _place_warnings(found: Overview) -> Iterator[tuple[str, str]]:
    if found.places is None:
        yield "no_place", "No row has coordinates, so there is no map."
        return
    hidden = pd.DataFrame() if found.types is None else found.types[found.types["hidden"]]
    if len(hidden):
        lacking = hidden["without_place"] / hidden["rows"]
        if len(all_of := hidden[lacking == 1]):
            types = f"{listed([*map(str, all_of.index)])} ({all_of['rows'].sum():,} rows)"
            yield (
                "hidden_place",
                f"The place is withheld or missing for every row of {types}. Every map leaves them out.",
            )
        if len(some := lacking[lacking < 1].sort_values(ascending=False)):
            shares = listed([f"{percent(share)} of {name}" for name, share in some.items()], 4)
            yield "hidden_place", f"The place is often missing: for {shares}. Maps understate them."
    rest = found.without_place - (hidden["without_place"].sum() if len(hidden) else 0)
    if rest >= _NOTABLE_SHARE * found.rows:
        share = percent(found.without_place / found.rows)
        yield "no_place", f"{share} of the rows have no place. They are in the counts, but not on the map."
    if found.trend:
        months = found.trend.months.query("status != 'missing' and rows >= 30")
        lacking = months["without_place"] / months["rows"]
        if len(worse := lacking[lacking > lacking.quantile(0.5, "lower") + 0.2]):
            when = f"{months_in_words(worse.index)}: up to {percent(worse.max())}"
            yield "not_geocoded", f"Far more rows than usual have no place in {when}."


def _time_warnings(found: Overview, incidents: Incidents) -> Iterator[tuple[str, str]]:
    if (trend := found.trend) is None:
        remedy = "If a column gives it, name it with `columns={'time': NAME}`."
        yield "no_date", f"No row has a date, so there is no trend. {remedy}"
        return
    if missing := trend.months_that_are("missing"):
        yield "missing_day", f"The data lacks {months_in_words(missing)}. Crime then is unknown, not zero."
    if (part := trend.months_that_are("part")) and len(trend.months) > 1:
        yield (
            "part_period",
            f"The data covers {months_in_words(part)} only in part. A low count there is not a fall in crime.",
        )
    yield from ((note.code, note) for note in found.selection.calendar.notes)
    if found.without_date >= _NOTABLE_SHARE * found.rows:
        share = percent(found.without_date / found.rows)
        yield "no_date", f"{share} of the rows have no date, and are not in the trend."
    if hidden := incidents.quality.hidden_hour_types:
        yield (
            "hidden_hour",
            f"The time of day is withheld for {listed(hidden)}. The hourly chart leaves them out.",
        )
    stacks = found.time_stacks.query("suspicious").drop(index="on the hour", errors="ignore")
    large = stacks[(stacks["rows"] - stacks["expected"]) / stacks["rows"] * stacks["share"] >= 0.02]
    if shares := listed([f"{stamp} ({percent(share)} of rows)" for stamp, share in large["share"].items()]):
        cause = "That is usually what is written when the true time is unknown."
        yield "time_heaping", f"Times pile up on {shares}. {cause}"
