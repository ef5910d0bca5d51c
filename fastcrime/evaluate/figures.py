"""An estimate as tables."""

import numpy as np
import pandas as pd

from fastcrime._engine.arrays import Mask
from fastcrime.evaluate.counting import Rows
from fastcrime.evaluate.estimate import Estimate, Panel
from fastcrime.evaluate.textbook import Displacement, weighted_displacement
from fastcrime.evaluate.timeline import Timeline
from fastcrime.selection import Selection
from fastcrime.selection.calendar import Period
from fastcrime.stats.change import DOWN, UNCLEAR, UP

# A convention: the textbook test scales a control only if its count is beyond this factor of its area's.
_LIKE_SIZE = 2


def effects(found: Estimate, buffered: bool) -> pd.DataFrame:
    """A row for the treated area, for any buffer, and for their net sum."""
    low, high = found.observed - found.most, found.observed - found.least
    table = pd.DataFrame(
        {
            "area": ["treated", "buffer", "net"],
            "observed": found.observed.astype(np.int64),
            "expected": found.expected,
            "effect": found.observed - found.expected,
            "low": low,
            "high": high,
            "change": found.observed / np.where(found.expected > 0, found.expected, np.nan) - 1,
            "verdict": np.select([high < 0, low > 0], [DOWN, UP], UNCLEAR),
        }
    ).set_index("area")
    return table if buffered else table.drop("buffer")


def before_and_after(
    selection: Selection, rows: Rows, controls: Mask, timeline: Timeline
) -> tuple[pd.DataFrame, Displacement]:
    """The four areas' offences during the operation and in as long a time before, and the textbook test of them."""
    time, offences = selection.incidents.table["time"], selection.events.offences * selection.used
    history, during = timeline.history, timeline.during
    if timeline.by_month:
        earlier = history[timeline.block[: len(history)] >= 2 * timeline.before - timeline.size]
    else:
        earlier = history[-len(during) :]
    periods = [Period(days).holds(time) for days in (earlier, during, history)]
    ring = np.zeros(len(time), bool) if rows.control_buffer is None else rows.control_buffer
    own_buffer = offences[ring].any()
    zones = rows.treated, controls, rows.buffer, ring if own_buffer else controls
    before, after, past = np.array([[offences[zone & period].sum() for zone in zones] for period in periods])
    sizes = past[::2] / past[1::2].clip(1)
    sizes[
        (sizes >= 1 / _LIKE_SIZE) & (sizes <= _LIKE_SIZE) & np.array([rows.control is not None, own_buffer])
    ] = 1
    length = len(during) / len(earlier) if len(during) > len(history) else 1
    textbook = weighted_displacement(before, after, np.outer([length, 1], [1, sizes[0], 1, sizes[1]]))
    table = pd.DataFrame(
        {"area": ["treated", "control", "buffer", "control buffer"], "before": before, "during": after}
    ).assign(before_from=earlier[0].date(), before_to=earlier[-1].date())
    return table[[True, True, rows.buffer.any(), own_buffer]].set_index("area"), textbook


def series(
    selection: Selection, panel: Panel, found: Estimate, timeline: Timeline, buffered: bool
) -> pd.DataFrame:
    """For each block: its days, its weight in the baseline, and each area's offences beside its scaled control's."""
    days = pd.Series(timeline.days).groupby(timeline.block)
    table = pd.DataFrame(
        {
            "first_day": days.min().dt.date,
            "last_day": days.max().dt.date,
            "days": np.bincount(timeline.block, selection.criteria.on_days(timeline.days)).astype(np.int64),
            "during": np.arange(timeline.size) >= timeline.before,
            "weight": np.pad(found.weights, (0, timeline.size - timeline.before)),
        }
    )
    for at, name in enumerate(["treated", "buffer"][: 1 + buffered]):
        table[name] = panel.treated[at].astype(np.int64)
        table[f"{name}_expected"] = found.ratios[at] * found.controls[at]
    return table
