"""The section of the hotspots page on emerging, persistent and cooling places."""

from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcrime.io.values import TEXT
from fastcrime.messages.wording import counted, listed
from fastcrime.report import colours, maps
from fastcrime.report.blocks import Block, table
from fastcrime.report.colours import Scale
from fastcrime.report.hotspots_findings import LISTED, of_city
from fastcrime.report.page import Page
from fastcrime.report.place_names import name_of
from fastcrime.report.sparkline import Sparkline

if TYPE_CHECKING:
    from fastcrime.hotspots import Hotspots
    from fastcrime.hotspots.emerging import Patterns
    from fastcrime.hotspots.result import CityMap

EMERGING, PERSISTENT, ON_AND_OFF, COOLING = "emerging", "persistent", "on and off", "cooling"
INTENSIFYING = "intensifying"
_SCALE = Scale.categories(
    [ON_AND_OFF, PERSISTENT, COOLING, EMERGING], ("#e3cf9a", "#8d82a3", colours.BLUE, colours.RED)
)
_CHANGES, _RINGS_ACROSS = Scale.categories([COOLING, EMERGING], (colours.BLUE, colours.RED)), 20
_WORDS = {
    "new": "New: hot for the first time",
    "consecutive": "Consecutive: hot in recent periods only",
    "intensifying": "Intensifying: share rising",
    "persistent": "Persistent: steadily hot",
    "diminishing": "Diminishing: share falling",
    "historical": "Historical: no longer hot",
    "sporadic": "Sporadic: on and off",
    "oscillating": "Oscillating: hot, once cold",
}
_LINE = "Over time"
_FORMATS = {"Before": ",.1f", "Expected": ",.1f"}


def group_of(classes: pd.DataFrame) -> pd.Series:
    """Each `pattern` and `trend` as one of four words, or "" for a place without a pattern."""
    pattern, trend = classes["pattern"], classes["trend"].where(classes["hot_periods"] > 0)
    on_and_off = pattern.isin(["sporadic", "oscillating"])
    groups = {
        EMERGING: pattern.isin(["new", "consecutive", "intensifying"])
        | (on_and_off & trend.isin(["rising"])),
        COOLING: pattern.isin(["diminishing", "historical"]) | trend.isin(["falling"]),
        PERSISTENT: pattern.isin(["persistent"]),
        ON_AND_OFF: on_and_off,
    }
    return pd.Series(np.select(list(groups.values()), list(groups), ""), classes.index, TEXT)


def one_word(classes: pd.DataFrame) -> pd.Series:
    """What a briefing calls each place. One that was always hot must not read as if it had just emerged."""
    return (
        group_of(classes).replace(ON_AND_OFF, "").mask(classes["pattern"].isin([INTENSIFYING]), INTENSIFYING)
    )


def on_patterns(found: "Hotspots") -> str:
    """How the top places of the largest city fared over time and where else is newly hot, or why it is not known."""
    patterns = found.cities[0].patterns
    if patterns.note:
        return patterns.note
    words, parts = one_word(patterns.places.head(LISTED)), []
    for word in (EMERGING, INTENSIFYING, COOLING, PERSISTENT):
        if ranks := [str(rank) for rank in words.index[words == word]]:
            numbers = "" if word == PERSISTENT else f" ({'nos.' if ranks[1:] else 'no.'} {listed(ranks)})"
            parts.append(f"{len(ranks)} {'are' if ranks[1:] else 'is'} {word}{numbers}")
    if parts and (words == "").any():
        parts.append(
            "the rest have no clear pattern" if (words == "").sum() > 1 else "1 has no clear pattern"
        )
    top = (
        f"Of the top {counted(len(words), 'place')}, followed over {len(patterns.periods)} periods of "
        f"{patterns.periods.each}, {listed(parts) or 'none has a clear pattern'}."
    )
    said = [top] if len(words) else []
    if len(new := patterns.changes[patterns.changes["pattern"].isin(["new", "consecutive"])]):
        said.append(f"Lately hot for the first time, anywhere on the map: {'; '.join(_names(new)[:3])}.")
    return " ".join(said)


def _names(places: pd.DataFrame) -> list[str]:
    return [name_of(row, exact="main_address" not in row) for _, row in places.iterrows()]


def patterns_section(page: Page, found: "Hotspots") -> None:
    """Add, for each city, the classes of the top places, their map, and the cells that changed most."""
    for number, one in enumerate(found.cities, 1):
        patterns, title = one.patterns, f"Emerging and cooling{of_city(found, number)}"
        if patterns.note:
            page.section(title, patterns.note)
            continue
        page.section(
            title,
            f"Places are followed over {len(patterns.periods)} periods of {patterns.periods.each}, from "
            f"{patterns.periods}. The latest period is {patterns.periods.periods[-1]}. Trends are in a place's share "
            "of all the incidents. So if crime falls everywhere, no place is cooling, and one that stays level "
            "is rising.",
        )
        names = found.places.filter(["address", "main_address", "crossing", "latitude", "longitude"])
        top = patterns.places.head(LISTED).join(names)
        caption = (
            "The blue line shows the incidents in each period, on a scale from zero. The grey line shows what the "
            "place would have had if it had moved in step with the whole map. Before is the mean of the earlier "
            "periods. Expected is what it would have had in the latest period at its earlier share. With few "
            "incidents in a period, even a top place may show no pattern."
        )
        page.add(
            _table(top.rename_axis("Rank"), patterns.place_offences, patterns, "The top places", caption)
        )
        changes = patterns.changes.set_axis(
            pd.Index([*ascii_uppercase[: len(patterns.changes)]], name="Ring")
        )
        page.add(_map(one, changes))
        caption = (
            "These patches of the map changed most, whether or not they are top places. The counts are for a square "
            f"{3 * one.surface.grid.cell_m:,g} m across. cells.geojson has every cell's pattern."
        )
        page.add(_table(changes, patterns.change_offences, patterns, "The largest changes", caption))


def _in_words(classes: pd.DataFrame) -> pd.Series:
    pattern, trend = classes["pattern"], classes["trend"]
    words = pattern.map(_WORDS).astype(TEXT).fillna("No clear pattern")
    words = words.mask(pattern.isin(["none"]) & trend.isin(["falling"]), "Hot before")
    further = ~trend.isin(["none"]) & ~pattern.isin(["intensifying", "diminishing", "persistent"])
    return words.mask(further, words + "; share " + trend)


def _table(
    classes: pd.DataFrame, offences: np.ndarray, patterns: "Patterns", title: str, caption: str
) -> Block | None:
    if classes.empty:
        return None
    offences = offences[: len(classes)]
    rows = pd.DataFrame(
        {
            "Place": pd.Series(_names(classes), classes.index),
            "Pattern": _in_words(classes),
            _LINE: np.arange(len(classes)).astype(object),
            "Periods hot": classes["hot_periods"],
            "Before": offences[:, :-1].mean(axis=1),
            "Expected": offences[:, :-1].sum(axis=1) * patterns.offences[-1] / patterns.offences[:-1].sum(),
            "Latest": offences[:, -1].astype(np.int64),
        }
    )

    def line(row: int) -> Sparkline:
        return Sparkline(offences[row], patterns.offences * offences[row].sum() / patterns.offences.sum())

    emerging = classes.index[group_of(classes) == EMERGING]
    return table(rows, title, formats=_FORMATS | {_LINE: line}, highlight=emerging, caption=caption)


def _map(one: "CityMap", changes: pd.DataFrame) -> Block | None:
    surface, cells = one.surface, one.patterns.cells
    group = group_of(cells)
    if (marked := cells[group != ""]).empty:
        return None
    values = np.full(surface.grid.size, None, object)
    values[marked.index] = group[marked.index]
    hover = pd.DataFrame({"Pattern": _in_words(marked), "Periods hot": marked["hot_periods"]})
    centres = surface.grid.centres_of(cells.index)
    return maps.layered(
        maps.land("Study area", centres, surface.projection, surface.grid.cell_m),
        maps.cells("Cells", surface.grid, surface.projection, values, scale=_SCALE, hover=hover),
        # At the scale of a city, a letter hides the cells under it.
        maps.circles(
            "Largest changes",
            changes["longitude"],
            changes["latitude"],
            radius_m=np.ptp(centres, axis=0).max() / _RINGS_ACROSS / 2,
            values=group_of(changes),
            scale=_CHANGES,
        ),
        maps.numbers("Letters", changes["longitude"], changes["latitude"], changes.index),
        title="Where hot spots came and went",
        caption="An emerging cell has lately become hot, or is hot and rising. A cooling one is no longer hot, or is "
        "falling. The rings mark the rows of the table below, and their size means nothing.",
        view=maps.bulk_of(centres, surface.projection),
    )
