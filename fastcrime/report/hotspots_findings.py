"""What a hotspot analysis found, in sentences."""

from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.messages.wording import counted, listed, percent
from fastcrime.report.patrol_sheet import ON_SHEET
from fastcrime.report.place_names import around, noun

if TYPE_CHECKING:
    from fastcrime.hotspots import Comparison, Hotspots
    from fastcrime.hotspots.near_repeats import NearRepeats
    from fastcrime.hotspots.surface import Surface

LISTED = 20  # The places that fit a page.
_LEAST_POINTS = 10  # Distinct ones. With fewer, a file may give areas and not places; a convention.
_WIDE_RADIUS_M = 500  # From here up, an address alone would understate a place.


def summary(found: "Hotspots", *more: str) -> str:
    """What the command prints, with `more` findings after those on places."""
    absent = [note for note in found.change.notes if note.code == "no_comparison"]
    changes = [*([*map(on_change, found.change.comparisons)] or absent[:1]), *found.selection.calendar.notes]
    untested = [] if found.near_repeats.table else [found.near_repeats.note]
    settings = [on_settings(one.surface) for one in found.cities if found.areas is None]
    if len(settings) > 1:
        settings = [f"City {number}: {line}" for number, line in enumerate(settings, 1)]
    lines = (
        headline(found),
        on_concentration(found),
        on_hit_rate(found),
        *more,
        *changes,
        on_near_repeats(found),
        *untested,
        *settings,
    )
    return "\n".join(filter(None, [*lines, *found.notes]))


def headline(found: "Hotspots") -> str:
    """What the places on the patrol sheet had, the busiest of them, and any that is new."""
    chosen = found.selection
    total = chosen.events.offences[chosen.used].sum()
    everything = f"{total:,} {noun(chosen, total)}"
    if (areas := found.areas) is not None:
        name = areas["area"].iloc[0] if "area" in areas else "The busiest area"
        share = percent(areas["share"].iloc[0])
        return f"{name} has {share} of the {everything}, the most of {len(areas):,} areas."
    top = found.places[found.places["city"] == 1].head(ON_SHEET)
    if top.empty:
        return f"No place stands out among the {everything}: no two lie close together."
    least = min(_LEAST_POINTS, total / 2)
    if found.clusters.empty and (points := len(pd.unique(chosen.points @ [1, 1j]))) < least:
        return f"The mapped incidents all lie on {counted(points, 'point')}: too few to tell hotspots from the rest."
    return " ".join(filter(None, [_on_top(found, top, everything), _on_new(found, top)]))


def _on_top(found: "Hotspots", top: pd.DataFrame, everything: str) -> str:
    first = top.iloc[0]
    where, most = around(first), f"{first['incidents']:,}"
    if where and found.radius_m and found.radius_m >= _WIDE_RADIUS_M:
        where = f", {found.radius_m / 500:g} km across and{where[1:]}"
    if not top["beyond_chance"].any():
        return f"No place stands out: the busiest{where} had {most} of the {everything}, which may be chance."
    if len(top) == 1:
        return f"One place{where} had {most} of the {everything}."
    share = percent(top["share"].sum())
    return f"The top {len(top)} places had {share} of the {everything}. The busiest{where} had {most}."


def _on_new(found: "Hotspots", top: pd.DataFrame) -> str:
    if found.latest_week is None or not (new := [*map(str, top.index[top["new"].to_numpy(bool)])]):
        return ""
    which = f"Nos. {listed(new, ON_SHEET)} are" if new[1:] else f"No. {new[0]} is"
    return f"{which} new since the {found.latest_week.unit} before."


def on_concentration(found: "Hotspots") -> str:
    """How much of the crime all the hotspots hold, on how much of the land."""
    if (clusters := found.clusters).empty:
        return ""
    area = percent(min(1, clusters["area_km2"].sum() / found.area_km2))
    where = f" in {len(found.cities)} cities" if len(found.cities) > 1 else ""
    if len(clusters) > LISTED:
        top = percent(clusters["share"].head(LISTED).sum())
        return (
            f"The top {LISTED} of {len(clusters):,} hotspots{where} hold {top} of the "
            f"mapped incidents. All {len(clusters):,} hold {percent(clusters['share'].sum())}, "
            f"on {area} of the study area."
        )
    return (
        f"{counted(len(clusters), 'hotspot')} on {area} of the study area{where} "
        f"{'holds' if len(clusters) == 1 else 'hold'} {percent(clusters['share'].sum())} of the mapped incidents."
    )


def on_hit_rate(found: "Hotspots") -> str:
    """What such a list caught in the past."""
    if (past := found.hit_rate) is None:
        return ""
    period = "month" if found.selection.incidents.precision == "month" else f"{past.period_days} days"
    where = " of the largest city" if len(found.cities) > 1 else ""
    return (
        f"In a backtest on {counted(past.periods, 'earlier date')}, the top {counted(past.places, 'place')}{where} "
        f"caught {percent(past.caught / past.offences)} of the incidents of the next {period} "
        f"({past.caught:,} of {past.offences:,}), on {percent(past.land_share)} of the study area."
    )


def on_settings(surface: "Surface") -> str:
    """The cell size and the bandwidth, and why."""
    choice, kernel = surface.choice, "Gaussian" if surface.kernel == "gaussian" else "quartic"
    cell_m, bandwidth_m = surface.grid.cell_m, surface.bandwidth_m
    said = f"Cells are {cell_m:,g} m wide, and the {kernel} kernel's bandwidth is {bandwidth_m:,g} m"
    if choice is None:
        return f"{said}." if surface.coarse else f"{said}, as asked."
    held_out = "the latest incidents" if choice.by_time else "a random fifth of the incidents"
    end = " These cells allow none narrower." if choice.bandwidth == choice.tried[0] else ""
    return f"{said}. Of {len(choice.tried)} bandwidths, it best predicted {held_out} from the rest.{end}"


def of_city(found: "Hotspots", number: int) -> str:
    """What a title adds where the file has several cities."""
    return f", in city {number}" if len(found.cities) > 1 else ""


def on_change(comparison: "Comparison") -> str:
    """The total of one comparison."""
    total, periods = comparison.total, comparison.periods
    change = f"{total['change']:+.1%}"
    if unequal(comparison):
        change += f", or {total['daily_change']:+.1%} a day"
    verdict = total["verdict"]
    counts = f"{periods.name.capitalize()}: {total['current']:,} against {total['earlier']:,}"
    usual = f"usual range {total['usual_low']:,} to {total['usual_high']:,}"
    return (
        f"{counts} ({change}; {usual}): {verdict}." if total["earlier"] else f"{counts} ({usual}): {verdict}."
    )


def on_addresses(found: "Hotspots") -> str:
    """How few addresses hold half of the incidents."""
    if found.areas is not None:
        return ""
    half, addresses = found.addresses.holding_half, found.addresses.addresses
    return (
        f"Half of the mapped incidents are at {half:,} of the {addresses:,} addresses that have any "
        f"({percent(half / addresses)})."
    )


def repeating_types(repeats: "NearRepeats") -> pd.DataFrame:
    """The types that are worth a headline, the strongest first."""
    return repeats.by_type[repeats.by_type["marked"] & (repeats.by_type["observed"] >= 10)]


def on_near_repeats(found: "Hotspots") -> str:
    """The type that repeats nearby the most, if any does."""
    clear = repeating_types(found.near_repeats)
    if clear.empty:
        return ""
    return (
        f"{clear.index[0]} {'has the strongest' if len(clear) > 1 else 'has'} near repeats: "
        f"{clear['ratio'].iloc[0]:.2f} times as many pairs of incidents within 200 m and 1 to 14 days as chance gives."
    )


def unequal(comparison: "Comparison") -> bool:
    """Whether the periods differ by over 1% in the days that count, so that the plain change would mislead."""
    plain, daily = 1 + comparison.total[["change", "daily_change"]]
    return abs(plain - daily) > 0.01 * daily
