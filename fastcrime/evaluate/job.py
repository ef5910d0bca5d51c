"""The evaluate job."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastcrime._engine.arrays import Mask
from fastcrime.errors import InputError, Note
from fastcrime.evaluate import figures
from fastcrime.evaluate.counting import Rows, panel_of, recorded_throughout
from fastcrime.evaluate.estimate import TooFewRunsError, estimate
from fastcrime.evaluate.result import Evaluation
from fastcrime.evaluate.timeline import LEAST_HISTORY_DAYS, Timeline, days_during
from fastcrime.evaluate.zones import Place, Units, Zone, buffer_of, units_beside, zone_of
from fastcrime.io.arguments import DateLike, days_named
from fastcrime.io.recognise.subjects import names_areas
from fastcrime.messages.wording import counted, day_name
from fastcrime.progress import stage
from fastcrime.selection import Data, Filters, Selection, select
from fastcrime.selection.calendar import Period
from fastcrime.selection.rows import Need

MOST_BUFFER_M = 5_000


def evaluate(
    incidents: Data,
    *,
    treated: Place,
    start: DateLike,
    end: DateLike | None = None,
    control: "Place | None" = None,
    buffer_m: float = 200,
    types: str | Iterable[str] | None = None,
    **filters: Unpack[Filters],
) -> Evaluation:
    """Estimate how many offences an operation prevented in its area, less any that moved to the streets around it.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Of the whole city and of every type, from at least 52 weeks before `start`. More history is better.
    treated : str, path, mapping, polygons, or a list of them
        Values of one column, as in "Beat=411,412" or ``{"Beat": [411, 412]}``; or polygons, as a GIS file, a
        GeoDataFrame or a shapely geometry in degrees.
    start, end : date
        The operation's first and last day. By default it runs to the end of the data.
    control : as `treated`, optional
        By default, the areas most like the treated in their earlier counts and trend.
    buffer_m : float
        The width of the ring in which displaced offences are looked for. 0 for none.
    types : str or iterable of str, optional
        Count only these.
    **filters
        As for `fastcrime.select`. With `last`, only that part of the operation is judged.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> found = evaluate(synthetic_city(20_000), treated="district=District E", start="2023-07")
    >>> found.low < 0 < found.high, found.verdict
    (True, 'no clear change')
    """
    if not 0 <= buffer_m <= MOST_BUFFER_M:
        raise InputError(f"`buffer_m` must be from 0 to {MOST_BUFFER_M:,} metres, not {buffer_m!r}.")
    first, last = days_named(start, "start")[0], None if end is None else days_named(end, "end")[1]
    selection = select(incidents, types=types, **filters)
    selection.incidents.require("Judging an operation", time="month")
    with stage("Finding the areas"):
        site = _Site.of(selection, treated, control, float(buffer_m))
        units = units_beside(selection, site.treated)
    timeline, steady, notes = _timeline(selection, site, units, first, last)
    needs: tuple[Need, ...] = "count", "event", "day"
    selection = selection.needing(*needs, "place") if site.treated.shape else selection.needing(*needs)
    selection = selection.without(other_day=timeline.blocks_of(selection.incidents.table["time"]) < 0)
    with stage("Running placebos"):
        panel, kept = panel_of(selection, site.rows, units, steady, timeline)
        try:
            found = estimate(panel)
        except TooFewRunsError as error:
            why = "With so few other areas, it is tried on earlier dates. Add earlier incidents, or more of the city."
            raise timeline.too_short(error.blocks * (365 // 12 if timeline.by_month else 28), why) from None
    matched = np.flatnonzero(kept)[found.matched]
    controls = site.rows.control
    if controls is None:
        controls = np.isin(units.number, matched) & ~site.rows.treated & ~site.rows.buffer
    counts, textbook = figures.before_and_after(selection, site.rows, controls, timeline)
    return Evaluation(
        selection=selection,
        treated=site.treated.name,
        control=site.control.name if site.control else _matched_name(site.treated, units, len(matched)),
        matched=_matched_areas(site.treated, matched),
        history=Period(timeline.history),
        during=Period(timeline.during),
        buffer_m=site.buffer_m,
        effects=figures.effects(found, bool(site.buffer_m)),
        counts=counts,
        textbook=textbook,
        series=figures.series(selection, panel, found, timeline, bool(site.buffer_m)),
        placebo_runs=len(found.placebos),
        independent_runs=found.independent,
        shapes=site.shapes,
        notes=(*site.notes, *notes),
    )


@dataclass(frozen=True)
class _Site:
    """The zones of an operation, kept apart: a row is treated before it is in the buffer, and that before a control."""

    treated: Zone
    control: Zone | None
    rows: Rows
    buffer_m: float
    shapes: dict[str, Any]
    notes: list[Note]

    @classmethod
    def of(cls, selection: Selection, treated: Place, control: "Place | None", buffer_m: float) -> "_Site":
        zone = zone_of(selection, treated, "treated")
        other = None if control is None else zone_of(selection, control, "control")
        notes, none, chosen = [], np.zeros(len(zone.rows), bool), selection.chosen
        placed = selection.having("place") & (not selection.on_area_centres)
        if buffer_m and 2 * (zone.rows & chosen & placed).sum() < (zone.rows & chosen).sum():
            text = "Most of these offences have no exact place, so any that only moved next door count as prevented."
            notes.append(Note(text, "no_buffer"))
            buffer_m = 0.0

        def around(zone: Zone) -> tuple[Mask, Any]:
            return buffer_of(selection, zone, buffer_m) if buffer_m and placed.any() else (none, None)

        buffer, ring = around(zone)
        shapes, rows = {"treated": zone.shape, "buffer": ring}, Rows(zone.rows, buffer, None, None)
        if other:
            free = ~zone.rows & ~buffer
            rows = Rows(zone.rows, buffer, other.rows & free, around(other)[0] & free)
            shapes["control"] = other.shape
            if shared := (other.rows & ~free & chosen).sum():
                text = f"Rows left out of the control, since they are in the treated area or its buffer: {shared:,}."
                notes.append(Note(text, "control_overlap"))
        return cls(
            zone, other, rows, buffer_m, {name: it for name, it in shapes.items() if it is not None}, notes
        )


def _timeline(
    selection: Selection, site: _Site, units: Units, start: date, end: date | None
) -> tuple[Timeline, Mask, list[Note]]:
    calendar, by_month = selection.calendar, selection.incidents.precision == "month"
    sound = selection.mappable_days if site.buffer_m or site.shapes else calendar.complete
    usable = calendar.recorded.difference(calendar.whole.difference(sound))
    during, notes = days_during(usable[usable <= sound.max()], start, end, selection.period, by_month)
    whole = Timeline.of(usable, start, during, by_month)
    if len(whole.history) < LEAST_HISTORY_DAYS:
        raise whole.too_short(LEAST_HISTORY_DAYS)
    timeline, steady = recorded_throughout(selection, site.treated, units, whole)
    if timeline.before < whole.before:
        text = f"A part of the treated area has been recorded under its name only since {day_name(timeline.days[0])}."
        if len(timeline.history) < LEAST_HISTORY_DAYS:
            raise timeline.too_short(LEAST_HISTORY_DAYS, f"{text} Give `treated` as polygons.")
        notes.append(Note(f"{text} Its history starts then.", "area_redrawn"))
    return timeline, steady, notes


def _matched_name(treated: Zone, units: Units, matched: int) -> str:
    if treated.areas is None:
        return f"{counted(matched, 'matched square')} of {units.side_m:,.0f} m"
    return counted(matched, "matched area")


def _matched_areas(treated: Zone, matched: np.ndarray) -> pd.Index:
    areas = treated.areas
    if areas is None or not names_areas(areas.column):
        return pd.Index([], object)
    return pd.Index([areas.title(areas.names[at]) for at in np.sort(matched)], object)
