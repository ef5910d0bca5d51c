"""The parts that reports share: what the data is, and where a flagged area falls."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcrime.io.recognise.subjects import area_name, district_column
from fastcrime.messages.notes import has_code
from fastcrime.messages.wording import counted, from_to, listed
from fastcrime.report import charts
from fastcrime.report.blocks import Block, show, table
from fastcrime.report.page import Page

if TYPE_CHECKING:
    from fastcrime.geo import Projection
    from fastcrime.io import Incidents
    from fastcrime.report.result import Result

_MOST_DISTRICTS = 15


def noun_of(incidents: "Incidents") -> str:
    """What is being counted."""
    return "offence" if "count" in incidents.table else "incident"


def months_in_words(months: Sequence[pd.Period]) -> str:
    """Months, with each unbroken run as its two ends."""
    runs = [[m for _, m in run] for _, run in groupby(enumerate(months), lambda at: at[1].ordinal - at[0])]
    if len(runs) == 1 and len(months) == 12 and months[0].month == 1:
        return str(months[0].year)
    return listed([from_to(show(run[0]), show(run[-1])) for run in runs])


def period_of(incidents: "Incidents") -> str:
    """The dates that the incidents cover, in words; empty if they have none."""
    first, last = incidents.first_day, incidents.last_day
    if first is None or last is None:
        return ""
    if incidents.precision == "month":
        first, last = first.to_period("M"), last.to_period("M")
    return from_to(show(first), show(last))


def source_of(incidents: "Incidents") -> str:
    """A subtitle: the publisher or the files, the period and the number of rows."""
    quality = incidents.quality
    files = quality.files[0].name if len(quality.files) == 1 else f"{len(quality.files)} files"
    parts = quality.publisher or files, period_of(incidents), counted(len(incidents), "row")
    return " \N{MIDDLE DOT} ".join(part for part in parts if part)


def start_page(result: "Result", title: str, headline: str, incidents: "Incidents | None" = None) -> Page:
    """A job's page, with its source and its warnings. The source is by default the result's chosen incidents."""
    page = Page(title, headline, source_of(result.selection.counted if incidents is None else incidents))
    page.warning(*result.warnings, title="Read first")
    return page


def how_read(incidents: "Incidents") -> list[str]:
    """A line on the columns that were taken, and one on any shift of the clock."""
    quality = incidents.quality
    taken = dict(quality.columns)
    taken["place"] = tuple(dict.fromkeys((*taken.get("longitude", ()), *taken.get("latitude", ()))))
    taken["incident"] = tuple(filter(None, [quality.incident_column]))
    parts = [
        f"{role} = {' + '.join(names)}"
        for role in ("time", "time_end", "reported", "place", "type", "count", "incident")
        if (names := [name for name in taken.get(role, ()) if name != "no_clock"])
    ]
    clock = " ".join(note for note in quality.notes if note.code in ("time_zone", "local_time"))
    return list(filter(None, [f"Columns taken: {'; '.join(parts)}." if parts else "", clock]))


def on_projection(projection: "Projection") -> str:
    """The note that says on which plane distances are measured."""
    return f"Distances use a {projection.description}."


def about_the_data(page: Page, incidents: "Incidents", *notes: str) -> None:
    """Add the closing section: what was read and assumed, followed by the job's own `notes`."""
    quality, rows = incidents.quality, len(incidents)
    read = f"Read {counted(quality.rows, 'row')} from {counted(len(quality.files), 'file')}."
    used = f"This report draws on {rows:,} of them." if rows != quality.rows else ""
    period = f"They cover {period_of(incidents)}." if period_of(incidents) else ""
    lacking = (
        f"Without a place: {(~incidents.located).sum():,}. Without a date: {(~incidents.dated).sum():,}."
    )
    page.section("About the data", " ".join(part for part in (read, used, period, lacking) if part))
    assumed = [note for note in notes if not has_code([note], "credit")]  # The page shows credits apart.
    page.note(*quality.notes, *assumed, title="What was assumed")

    files = pd.DataFrame([(file.name, file.rows) for file in quality.files], columns=["File", "Rows"])
    columns = pd.DataFrame(
        [(ours, ", ".join(theirs)) for ours, theirs in quality.columns.items()],
        columns=["Meaning", "Column in the file"],
    )
    page.add(table(files, "Files read", limit=8), table(columns, "Columns used") if len(columns) else None)
    if quality.passed_over:
        passed = [(file.name, file.reason) for file in quality.passed_over]
        page.add(table(pd.DataFrame(passed, columns=["File", "Why"]), "Files passed over", limit=12))


def spread_over_districts(
    incidents: "Incidents", place: ArrayLike, flagged: ArrayLike, *, unit: str = "cells"
) -> Block | None:
    """How the flagged places spread over districts, beside how the incidents do.

    Parameters
    ----------
    incidents : Incidents
    place : array of int, shape (len(incidents),)
        The cell, cluster or segment of each incident, or -1.
    flagged : array of int
        The numbers of the flagged places. Each belongs to the district of most of its incidents.
    unit : str
        What the places are, in the plural.

    Returns
    -------
    Block or None
        None if the incidents name no districts, or no flagged place holds one.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> city = synthetic_city(500)
    >>> spread_over_districts(city, np.arange(500), [3, 4]).kind
    'bars'
    """
    name = district_column(incidents)
    if name is None:
        return None
    rows = pd.DataFrame({"area": incidents.table[name], "place": np.asarray(place), "n": incidents.weights})
    chosen = np.unique(np.asarray(flagged))
    inside = rows[rows["place"].isin(chosen)].groupby(["place", "area"], observed=True)["n"].sum()
    if inside.empty:
        return None
    homes = inside.sort_values(kind="stable").reset_index().drop_duplicates("place", keep="last")["area"]
    everywhere = rows.groupby("area", observed=True)["n"].sum()
    first = f"Share of flagged {unit}"
    shares = pd.DataFrame(
        {first: homes.value_counts(normalize=True), "Share of all incidents": everywhere / everywhere.sum()}
    )
    shares = shares.fillna(0).sort_values(list(shares), ascending=False).head(_MOST_DISTRICTS)
    shares.index = [area_name(name, area) for area in shares.index]
    caption = (
        f"{shares.index[0]} has {shares.iloc[0, 0]:.0%} of the flagged {unit} and {shares.iloc[0, 1]:.0%} "
        "of the incidents. Attention that follows this map would fall as the first bars do."
    )
    if len(shares) < len(everywhere):
        caption += f" Shown: the first {len(shares)} of {len(everywhere):,} areas."
    if unplaced := len(chosen) - len(homes):
        caption += (
            f" Left out, since no incident gives their district: {unplaced:,} of {len(chosen):,} {unit}."
        )
    return charts.bar(shares, f"Where the flagged {unit} fall, by {name}", format=".0%", caption=caption)
