"""The report of `fastcrime inspect`: findings first, then the charts, then the quality of the data."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcrime.io import Incidents
from fastcrime.messages.wording import counted, listed, percent
from fastcrime.report import charts, maps
from fastcrime.report.about import about_the_data, noun_of, on_projection, start_page
from fastcrime.report.blocks import Block, Format, show, table, usual_ranges
from fastcrime.report.overview_findings import findings, headline, on_spans, periods_of
from fastcrime.report.page import Page
from fastcrime.selection.aoristic import DEFAULT_HOURS

if TYPE_CHECKING:
    from fastcrime.overview import Change, Overview, Places, Trend

_MOST_TYPES, _TREND_TYPES = 15, 5
MONTHS_SHOWN_BY_DAY = 4


def overview_page(found: Overview, incidents: Incidents) -> Page:
    """Draw an overview of `incidents`.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.overview import overview
    >>> city = synthetic_city(500, days=20)
    >>> overview_page(overview(city), city).headline
    'The data holds 500 incidents from 1 Jan 2022 to 20 Jan 2022.'
    """
    things = noun_of(incidents) + "s"
    page = start_page(found, "Crime overview", headline(found, incidents), incidents)
    page.figures(*_key_figures(found, things))
    page.findings(*findings(found, incidents))
    if found.types is not None:
        page.section("What")
        page.add(_type_bars(found.types, things), _change_table(found.trend.change if found.trend else None))
    if found.trend:
        page.section("When")
        _trend(page, found.trend, things)
        page.add(_week(found, things))
    _where(page, found, things)
    if found.association is not None:
        page.section("What goes together")
        page.add(_association(found.association))
    _quality(page, found, incidents)
    placed = (
        (*found.places.placement.notes, on_projection(found.places.placement.projection))
        if found.places
        else ()
    )
    about_the_data(page, incidents, *found.selection.merged, *placed)
    return page


def _key_figures(found: Overview, things: str) -> list[tuple[str, str, str]]:
    types = "" if found.types is None else "of " + counted(len(found.types), "type")
    figures = [(things.capitalize(), show(found.offences), types)]
    if found.trend and (change := found.trend.change):
        figures.append(("Latest change", show(change.relative, "+.1%"), f"against {periods_of(change)[1]}"))
    if found.trend and found.trend.days is not None:
        figures.append(("A day", show(found.trend.days.mean()), "on average"))
    elif found.trend:
        figures.append(("A month", show(found.trend.months["offences"].mean()), "on average"))
    for label, lacking in (("With a place", found.without_place), ("With a date", found.without_date)):
        figures.append((label, percent(1 - lacking / found.rows), f"{counted(lacking, 'row')} without"))
    return figures


def _type_bars(types: pd.DataFrame, things: str) -> Block:
    counts = types["offences"].head(_MOST_TYPES)
    rest = types["offences"].iloc[_MOST_TYPES:]
    hidden = counts.index[types["hidden"].head(_MOST_TYPES)]
    caption = f"Not shown: {rest.sum():,} more, in {counted(len(rest), 'rarer type')}. " if len(rest) else ""
    caption += "Orange types often lack a place." if len(hidden) else ""
    return charts.bar(
        counts, f"{things.capitalize()} by type, whole period", highlight=hidden, caption=caption
    )


def _change_table(change: Change | None) -> Block | None:
    if change is None or change.by_type.empty:
        return None
    types = change.by_type.head(_MOST_TYPES - 3)
    rows = types[["earlier", "recent", "relative"]].rename_axis("Type")
    rows.columns = [*periods_of(change)[::-1], "Change"]
    rows["Usual range"] = usual_ranges(change.comparisons[0].by_type)
    caption = "Shaded changes are beyond the usual variation, allowing for the number of types."
    caption += " The commonest types are shown." if len(types) < len(change.by_type) else ""
    stressed = types.index[types["clear"]]
    return table(rows, "Latest change", formats={"Change": "+.0%"}, highlight=stressed, caption=caption)


def _trend(page: Page, trend: Trend, things: str) -> None:
    name, months = things.capitalize(), trend.months
    caption = f"All {things} count, with or without a place."
    if trend.days is not None and len(months) <= MONTHS_SHOWN_BY_DAY:
        days = trend.days.loc[trend.days.first_valid_index() : trend.days.last_valid_index()]
        page.add(charts.line(days.rename(name), f"{name} a day", caption=caption, height=260))
    if len(months) < 2:
        page.text("" if trend.days is not None else "The dates give only one month, so there is no trend.")
        return
    part = (months["status"] == "part").to_numpy()
    caption += " A hollow point is only part of a month." if part.any() else ""
    caption += " A break in the line is a missing month." if trend.months_that_are("missing") else ""
    page.add(charts.line(months["offences"].rename(name), f"{name} a month", partial=part, caption=caption))
    if trend.by_type.shape[1] > 1 and len(months) > MONTHS_SHOWN_BY_DAY:
        commonest = trend.by_type[trend.by_type.sum().nlargest(_TREND_TYPES).index]
        page.add(charts.line(commonest, "The commonest types, by month", partial=part))


def hour_grid(found: Overview) -> tuple[pd.DataFrame, str]:
    """The hours by weekday with their labels, and the chart's title."""
    assert found.hours is not None
    grid = found.hours.rename(columns="{:02}".format).rename_axis(index=None, columns=None)
    return grid, "Hour by weekday" + (", aoristic" if on_spans(found) else "")


def _week(found: Overview, things: str) -> Block | None:
    if found.hours is not None:
        stacks = found.time_stacks
        stacked = [stamp for stamp in stacks.index[stacks["suspicious"]] if stamp in DEFAULT_HOURS]
        caption = f"Mean {things} in the hour that starts at each time. {on_spans(found)}"
        caption += f" Unknown times swell the hour after {' and '.join(stacked)}." if stacked else ""
        return charts.heat_map(*hour_grid(found), numbers=False, caption=caption)
    if found.weekdays is not None:
        caption = f"The data gives no time of day. {on_spans(found)}"
        return charts.bar(found.weekdays, f"Mean {things} a day, by weekday", caption=caption)
    return None


def _map(places: Places, rows: int, things: str) -> Block:
    density = places.density
    # The faint rim of each kernel would outline single incidents and say nothing.
    faint = 0.15 / (density.grid.cell_m / 1000) ** 2
    values = np.where(density.per_km2 >= min(faint, density.per_km2.max() / 4), density.per_km2, np.nan)
    layer = maps.cells(f"{things.capitalize()} per km²", density.grid, places.placement.projection, values)
    mapped = places.placement.usable.sum()
    caption = (
        f"{mapped:,} of {counted(rows, 'row')} over the whole period, in cells of "
        f"{density.grid.cell_m:,.0f} m "
        f"smoothed over {density.bandwidth_m:,.0f} m. North is up."
    )
    view = maps.bulk_of(places.placement.points[places.placement.usable], places.placement.projection)
    return maps.layered(layer, title="Density", caption=caption, height=680, view=view)


def _where(page: Page, found: Overview, things: str) -> None:
    lists = [] if found.addresses is None else [_addresses(found.addresses)]
    if found.premises is not None:
        lists.append(charts.bar(found.premises["offences"], "Top premises"))
    if found.districts is not None:
        lists.append(charts.bar(found.districts["offences"], f"Top areas, by {found.districts.index.name}"))
    if found.places or lists:
        page.section("Where")
        page.add(_map(found.places, found.rows, things) if found.places else None)
        page.add(*lists[:2])
        page.add(*lists[2:])


def _addresses(addresses: pd.DataFrame) -> Block:
    counts, scattered = addresses["offences"], addresses["scattered"]
    names = listed([f"{name} ({count:,})" for name, count in counts[scattered].items()], 4)
    caption = f"Left out, as each covers places far apart: {names}." if names else ""
    return charts.bar(counts[~scattered], "Top addresses", caption=caption)


def _association(matrix: pd.DataFrame) -> Block:
    caption = (
        "0 means that one column says nothing about the other, and 1 that it settles it. A value near 1 "
        "usually marks two ways of writing the same thing. Corrected for small samples; it shows no cause."
    )
    return charts.heat_map(matrix, "Cramér's V between columns", format=".2f", limits=(0, 1), caption=caption)


def _quality(page: Page, found: Overview, incidents: Incidents) -> None:
    gaps = {"without_place": "place", "without_date": "date", "without_hour": "time of day"}
    totals = {name: getattr(found, name) for name in gaps}
    absent = {what: totals[name] for name, what in gaps.items()} | {"type": found.without_type}
    lacking = [f"No row has a {what}." for what, rows in absent.items() if rows == found.rows]
    lacking += [f"Without a {what}: {rows:,}." for what, rows in absent.items() if 0 < rows < found.rows]
    lacking += ["The dates give only the month."] if incidents.precision == "month" else []
    outside = found.trend.rows_outside if found.trend else 0
    page.section(
        "Data quality",
        f"Rows: {found.rows:,}. {' '.join(lacking) or 'Each has a place, a time and a type.'}"
        + (
            f" Left out of the trend, as strays in months that the data does not cover: {outside:,}."
            if outside
            else ""
        ),
    )
    # A gap in every row, or in none, has no pattern to show.
    shown = {name: f"No {what}" for name, what in gaps.items() if 0 < totals[name] < found.rows}
    if totals["without_hour"] == totals["without_date"]:
        shown.pop("without_hour", None)
    if shown and found.types is not None:
        page.add(_gaps_by_type(found.types, shown))
    if "without_place" in shown and found.trend and len(months := found.trend.months) > 1:
        shares = months["without_place"] / months["rows"].where(months["status"] != "missing")
        page.add(
            charts.line(shares.rename("No place"), "Rows without a place, by month", format=".1%", height=220)
        )
    page.add(_point_stacks(found.places) if found.places else None)
    page.add(_time_stacks(found.time_stacks))


def _gaps_by_type(types: pd.DataFrame, shown: dict[str, str]) -> Block:
    affected = types[types[list(shown)].any(axis=1)]
    affected = affected.sort_values(["hidden", next(iter(shown))], ascending=False, kind="stable")
    rows = pd.DataFrame({"Rows": affected["rows"]}).rename_axis("Type")
    for name, label in shown.items():
        rows[label], rows[f"{label}, share"] = affected[name], affected[name] / affected["rows"]
    formats = {f"{label}, share": percent for label in shown.values()}
    caption = "Types without a gap are not listed."
    hidden = types.index[types["hidden"]]
    return table(
        rows, "Gaps by type", formats=formats, highlight=hidden, caption=caption, limit=max(10, len(hidden))
    )


def _point_stacks(places: Places) -> Block | None:
    stacks = places.stacks
    if stacks.empty:
        return None
    rows = stacks[["address", "latitude", "longitude", "rows", "share"]].rename(columns=str.capitalize)
    caption = (
        f"{percent(places.shared_share).capitalize()} of located rows share their point with "
        "another, as happens when "
        "a publisher moves incidents to the nearest block. A tall stack may be a busy place, or the police "
        "station where reports were made."
    )
    doubtful = stacks.index[stacks["likely_placeholder"]]
    caption += " A shaded point probably stands for an unknown place." if len(doubtful) else ""
    formats: dict[str, Format] = {"Latitude": ".5f", "Longitude": ".5f", "Share": percent}
    return table(
        rows.dropna(axis=1, how="all"),
        "Stacks of points",
        formats=formats,
        highlight=doubtful,
        caption=caption,
    )


def _time_stacks(stacks: pd.DataFrame) -> Block | None:
    if stacks.empty:
        return None
    rows = stacks[["rows", "share", "expected"]].rename(columns=str.capitalize).rename_axis("Stamped")
    caption = (
        "Shaded stamps hold clearly more rows than expected, which points to rounded or unknown "
        "times. Midnight "
        "and noon are compared with the full hours beside them, and dates with other days."
    )
    formats: dict[str, Format] = {"Share": percent, "Expected": ",.0f"}
    return table(
        rows,
        "Stacks of times",
        formats=formats,
        highlight=stacks.index[stacks["suspicious"]],
        caption=caption,
    )
