"""What a hotspot analysis found, in sentences."""

from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.messages.wording import counted, percent

if TYPE_CHECKING:
    from fastcrime.hotspots import Comparison, Hotspots

_LEAST_POINTS = 10


def summary(found: "Hotspots") -> str:
    """What the command prints."""
    warnings = [f"Warning: {warning}" for warning in found.selection.warnings]
    changes = [*map(on_change, found.change.comparisons)] or found.change.notes[:1]
    untested = [] if found.near_repeats.table else [found.near_repeats.note]
    return "\n".join([*warnings, headline(found), on_settings(found), *changes, *untested, *found.notes])


def headline(found: "Hotspots") -> str:
    """How concentrated the incidents are."""
    clusters = found.clusters
    if clusters.empty and (points := len(pd.unique(found.selection.points @ [1, 1j]))) < _LEAST_POINTS:
        return f"The mapped incidents all lie on {counted(points, 'point')}: too few to tell hotspots from the rest."
    if clusters.empty:
        return f"No cluster of {found.min_cluster_size} or more incidents stands out from the rest."
    area = clusters["area_km2"].sum() / found.surface.area_km2
    return (
        f"{counted(len(clusters), 'hotspot')} on {percent(area)} of the study area "
        f"hold{'s' * (len(clusters) == 1)} {percent(clusters['share'].sum())} of the mapped incidents."
    )


def on_settings(found: "Hotspots") -> str:
    """The cell size and the bandwidth, and why."""
    surface, choice = found.surface, found.surface.choice
    said = (
        f"Cells are {surface.grid.cell_m:,g} m; the {kernel(found)}'s bandwidth is {surface.bandwidth_m:,g} m"
    )
    if choice is None:
        return f"{said}, as asked."
    held_out = "the latest incidents" if choice.by_time else "a random fifth (the dates allow no later part)"
    end = ", and the narrowest that these cells can show" if choice.bandwidth == choice.tried[0] else ""
    return f"{said}: the best of {len(choice.tried)} at predicting {held_out} from the rest{end}."


def kernel(found: "Hotspots") -> str:
    """The kernel, by name."""
    return "Gaussian kernel" if found.surface.kernel == "gaussian" else "quartic kernel"


def on_change(comparison: "Comparison") -> str:
    """The total of one comparison."""
    total, periods = comparison.total, comparison.periods
    change = f"{total['change']:+.1%}"
    if unequal(comparison):
        change += f", or {total['daily_change']:+.1%} a day"
    verdict = total["verdict"] + (" by more than chance" if total["verdict"] in ("up", "down") else "")
    counts = f"{periods.name.capitalize()}: {total['current']:,} against {total['earlier']:,}"
    return f"{counts} ({change}); {verdict}." if total["earlier"] else f"{counts}; {verdict}."


def on_addresses(found: "Hotspots") -> str:
    """How few addresses hold half of the incidents."""
    half, addresses = found.addresses.holding_half, found.addresses.addresses
    return (
        f"Half of the mapped incidents are at {half:,} of the {addresses:,} addresses that have any "
        f"({percent(half / addresses)})."
    )


def on_near_repeats(found: "Hotspots") -> str:
    """The type that repeats nearby the most, if any does."""
    rows = found.near_repeats.by_type
    # The strongest of several types is picked, so it must pass a stricter test, as far as the shuffles allow.
    strict = max(0.05 / max(len(rows), 1), 0.01)
    clear = rows[(rows["p"] <= strict) & (rows["observed"] >= 10)]
    if clear.empty:
        return ""
    return (
        f"{clear.index[0]} repeats nearby{' the most' * (len(rows) > 1)}: {clear['ratio'].iloc[0]:.2f} times "
        "as many pairs within 200 m and 1 to 14 days as by chance."
    )


def unequal(comparison: "Comparison") -> bool:
    """Whether the periods differ in length enough to mislead."""
    return abs(comparison.periods.exposure - 1) > 0.01
