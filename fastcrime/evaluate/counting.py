"""From the rows of each zone and unit to a panel of counts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats, Mask
from fastcrime.errors import InputError
from fastcrime.evaluate.estimate import Panel
from fastcrime.evaluate.timeline import Timeline
from fastcrime.evaluate.zones import Units, Zone
from fastcrime.messages.wording import day_name
from fastcrime.selection import Selection
from fastcrime.selection.recording import SURE_ROWS

_STRAY_SHARE = 0.05  # Of its usual rows: what mistyping still gives a beat that has been abolished.


@dataclass(frozen=True)
class Rows:
    """Which rows are `treated`, in the `buffer`, and in any given `control` and `control_buffer`. None is in two."""

    treated: Mask
    buffer: Mask
    control: Mask | None
    control_buffer: Mask | None


def by_block(
    number: NDArray[np.integer], size: int, block: NDArray[np.intp], amounts: np.ndarray, blocks: int
) -> Floats:
    """Sums of shape (size, blocks). Rows whose number or block is -1 are left out."""
    rows = np.flatnonzero((number >= 0) & (block >= 0) & (amounts > 0))
    cell = number[rows].astype(np.intp) * blocks + block[rows]
    return np.bincount(cell, amounts[rows], size * blocks).astype(float).reshape(size, blocks)


def interruptions(rows: Floats) -> Mask:
    """The blocks in which a unit has next to no rows of any type, as when beats are redrawn."""
    usual = np.quantile(rows / rows.sum(axis=0).clip(1), 0.9, axis=1, keepdims=True) * rows.sum(axis=0)
    return (usual >= SURE_ROWS) & (rows < _STRAY_SHARE * usual)


def recorded_throughout(
    selection: Selection, treated: Zone, units: Units, timeline: Timeline
) -> tuple[Timeline, Mask]:
    """The timeline since the treated area has been recorded under its name, and the units recorded all that time."""
    block = timeline.blocks_of(selection.incidents.table["time"])
    gaps = interruptions(
        by_block(units.number, len(units.centres), block, selection.incidents.weights, timeline.size)
    )
    lost = np.flatnonzero(gaps[list(treated.members)].any(axis=0))
    if len(lost) and lost[-1] >= timeline.before:
        since = timeline.days[timeline.block == lost[lost >= timeline.before][0]][0]
        raise InputError(
            f"Next to no incident of any type is recorded under a value of `treated` from {day_name(since)}. If the "
            "areas were redrawn, give the treated area as polygons, or an earlier `end`.",
            "area_redrawn",
        )
    # The block after a gap is skipped too, since recording began again at some time within it.
    first = min(lost[-1] + 2, timeline.before) if len(lost) else 0
    return timeline.without_first(first), gaps[:, first:].sum(axis=1) == 0


def panel_of(
    selection: Selection, rows: Rows, units: Units, steady: Mask, timeline: Timeline
) -> tuple[Panel, Mask]:
    """The counts, and which units are in them: those that are `steady` and had offences before."""
    block, offences = (
        timeline.blocks_of(selection.incidents.table["time"]),
        selection.events.offences * selection.used,
    )
    zones = [mask for mask in vars(rows).values() if mask is not None]
    counts = by_block(np.select(zones, range(len(zones)), -1), len(zones), block, offences, timeline.size)
    rest = np.where(rows.treated | rows.buffer, -1, units.number)
    others = by_block(rest, len(units.centres), block, offences, timeline.size)
    had = counts[:, : timeline.before].sum(axis=1) > 0
    kept = steady & (others[:, : timeline.before].sum(axis=1) > 0)
    for parameter, lacking in (("treated", not had[0]), ("control", rows.control is not None and not had[2])):
        if lacking:
            raise InputError(
                f"No chosen offence lies in `{parameter}` alone before the operation.", "no_rows"
            )
    if rows.control is None and not kept.any():
        raise InputError(
            "No offence lies outside `treated` and its buffer, so there can be no control.", "no_rows"
        )
    # A control's buffer without offences can stand for nothing, so the control does.
    given = None if rows.control is None else counts[[2, 3 if had[3] else 2]]
    parts = others[kept], units.centres[kept], units.size, timeline.middles, timeline.before
    return Panel(counts[:2], given, *parts, units.pieces), kept
