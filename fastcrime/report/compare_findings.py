"""A table of changes in plain sentences."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from fastcrime.errors import Note
from fastcrime.messages.wording import counted, percent
from fastcrime.report.about import months_in_words, noun_of
from fastcrime.report.blocks import show
from fastcrime.selection.areas import NOT_GIVEN, OUTSIDE
from fastcrime.selection.change import ALL
from fastcrime.stats.change import DOWN, UNCLEAR, UP

if TYPE_CHECKING:
    from fastcrime.compare import ChangeTable
    from fastcrime.selection.calendar import Period

ARROWS = {UP: "\N{BLACK UP-POINTING TRIANGLE}", DOWN: "\N{BLACK DOWN-POINTING TRIANGLE}", UNCLEAR: ""}
HOW_TO_READ = (
    "The usual range holds the count 19 times in 20 if nothing has changed since the earlier period. "
    "Up and down also allow for the number of rows, so a count just outside its range may be no clear change."
)
# What a reader must not miss. The other notes stand under "What was assumed".
_LOUD = (
    *("months_only", "no_comparison", "missing_day", "still_filling", "missing_agency"),
    *("misspelt_type", "area_without_shape"),
)
_WATCHED_P, _MOST_WATCHED = 0.01, 3  # Conventions.
_NOTABLE_SHARE = 0.05  # Of the offences that lack an area; a convention.


def period_name(found: ChangeTable, period: str) -> str:
    """As in "last 28 days" or "year to date"."""
    return found.periods[period].name.partition(" against ")[0]


def dates(found: ChangeTable, period: Period) -> str:
    """Its days, or its months if the source gives no more."""
    return months_in_words(period.months) if found.selection.incidents.precision == "month" else str(period)


def area_name(found: ChangeTable, area: str) -> str:
    """As in "District 7"."""
    return "All areas" if area == ALL or found.areas is None else found.areas.title(area)


def subject(found: ChangeTable, area: str, kind: str) -> str:
    """What a row counts, as in "Burglary in District 7"."""
    types = found.selection.types
    what = f"{noun_of(found.selection.incidents)}s" if kind == ALL else kind
    what = str(types[0]) if kind == ALL and len(types) == 1 else what
    where = (
        "" if area == ALL else " outside the areas" if area == OUTSIDE else f" in {area_name(found, area)}"
    )
    return what[:1].upper() + what[1:] + where


def change_of(row: Any) -> str:
    """The change in percent. Where the periods' lengths turn it round, that of the daily rate."""
    if pd.isna(row.change):
        return "from 0" if row.current else ""
    turned = row.verdict != UNCLEAR and (row.change > 0) != (row.verdict == UP)
    return f"{show(row.daily_change, '+.0%')} a day" if turned else show(row.change, "+.0%")


def _moved(found: ChangeTable, row: Any) -> str:
    verb, size = "rose" if row.verdict == UP else "fell", change_of(row).lstrip("+-")
    return f"{subject(found, row.area, row.type)} {verb} {size} in the {period_name(found, row.period)}"


def _counts(row: Any) -> str:
    return f"{row.current:,} against {row.earlier:,} (usual range {row.usual_low:,} to {row.usual_high:,})"


def headline(found: ChangeTable) -> str:
    """The first of the recent changes, or else that there is none."""
    recent = found.leading[(found.leading["period"] != "year") | (found.main == "year")]
    for row in recent.head(1).itertuples():
        return f"{_moved(found, row)}."
    total, noun = found.totals.loc[found.main], noun_of(found.selection.incidents)
    return (
        f"No clear change in the {period_name(found, found.main)}: {counted(total['current'], noun)}, "
        f"against {total['earlier']:,} before."
    )


def changes(found: ChangeTable) -> list[str]:
    """A sentence for each leading change, and one on how many more there are."""
    said = [
        f"{ARROWS[row.verdict]} {_moved(found, row)}: {_counts(row)}." for row in found.leading.itertuples()
    ]
    table = found.table
    if table["type"].nunique() == 2:
        table = table[table["type"] == ALL]
    if (clear := (table["verdict"] != UNCLEAR).sum()) > len(said):
        said.append(f"In all, {clear:,} of {len(table):,} rows are up or down. The workbook has every row.")
    return said


def to_watch(found: ChangeTable) -> list[str]:
    """Sentences on the recent counts that lie far above their usual range, and yet are no clear change."""
    table = found.table[found.table["period"] != "year"]
    table = table[table["type"] == ALL] if table["type"].nunique() == 2 else table
    named = (table["area"] != NOT_GIVEN) & (table["type"] != NOT_GIVEN)
    high = table[named & (table["current"] > table["usual_high"]) & (table["p"] <= _WATCHED_P)]
    high = high.sort_values("p", kind="stable")
    clear = (high["verdict"] != UNCLEAR).groupby([high["area"], high["type"]]).transform("any")
    return [
        f"{subject(found, row.area, row.type)}, {period_name(found, row.period)}: {_counts(row)}."
        for row in high[~clear].drop_duplicates(["area", "type"]).head(_MOST_WATCHED).itertuples()
    ]


def warnings(found: ChangeTable) -> list[Note]:
    """What would mislead someone who took the table at face value."""
    said = [note for note in found.notes if note.code in _LOUD]
    rows = found.table[(found.table["type"] == ALL) & (found.table["period"] == found.main)].set_index("area")
    if NOT_GIVEN in rows.index:
        shares = rows.loc[NOT_GIVEN, ["current", "earlier"]] / rows.loc[ALL, ["current", "earlier"]].clip(
            lower=1
        )
        if shares.max() >= _NOTABLE_SHARE:
            text = (
                f"The area is not known for {percent(shares['current'])} of the {period_name(found, found.main)}, "
                f"and for {percent(shares['earlier'])} before. The areas' counts are that much too low."
            )
            said.append(Note(text, "no_area"))
    return said


def summary(found: ChangeTable) -> str:
    """What the command prints."""
    totals = [
        f"{period_name(found, row.Index).capitalize()} ({dates(found, found.periods[row.Index].current)}): "
        f"{_counts(row)}; {row.verdict}."
        for row in found.totals.itertuples()
    ]
    plain = [sentence.lstrip("".join(ARROWS.values()) + " ") for sentence in changes(found)]
    return "\n".join([headline(found), *totals, *plain])
