"""Near repeats in the latest year: one Knox table for all the incidents, and a line for each type."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastcrime.errors import InputError, Note
from fastcrime.messages.wording import day_name
from fastcrime.progress import track
from fastcrime.selection import Selection
from fastcrime.selection.knox import (
    LEAST_EVENTS_A_TYPE,
    LEAST_RATIO,
    MOST_TYPES,
    KnoxTable,
    dated_events,
    family_p,
    knox_table,
)

# Over longer spans, slow shifts in where crime happens would pass for near repeats.
SPAN_DAYS = 365
NEAR_M, SOON_DAYS = 200, 14  # A block or two, and a fortnight: the usual bands in studies of burglary.


@dataclass(frozen=True)
class NearRepeats:
    """Whether incidents follow each other nearby.

    Attributes
    ----------
    table : KnoxTable or None
    by_type : pandas.DataFrame
        For the commonest types: `events`, and the `observed` and `expected` pairs within 200 m and 1 to 14
        days, their `ratio` and `p`. `marked` says that the ratio is 1.2 or more, and passes at 1% among all the types.
    note : str
        The period tested, or why there is no table.
    """

    table: KnoxTable | None
    by_type: pd.DataFrame
    note: Note


def find_near_repeats(mapped: Selection, permutations: int, seed: int) -> NearRepeats:
    """Test the rows that are on the map. Where that cannot be done, the note says why."""
    by_type = pd.DataFrame(columns=["events", "observed", "expected", "ratio", "p"]).rename_axis("type")
    incidents = mapped.incidents
    try:
        incidents.require("A near-repeat (Knox) table", time="day")
        last = incidents.last_day or incidents.table["time"].max()
        year = mapped.without(other_year=~incidents.within(last - pd.Timedelta(days=SPAN_DAYS - 1), last))
        rows, points, days = dated_events(year)
        table = knox_table(points, days, permutations=permutations, seed=seed)
    except InputError as error:
        return NearRepeats(None, by_type.assign(marked=False), Note(str(error), error.code))
    kinds = incidents.table.reindex(columns=["type"])["type"].iloc[rows]
    sizes, scores = kinds.value_counts().head(MOST_TYPES), []
    for name in track(sizes.index[sizes >= LEAST_EVENTS_A_TYPE], "Near repeats by type"):
        own = (kinds == name).to_numpy()
        knox = knox_table(
            points[own],
            days[own],
            distances_m=NEAR_M,
            days=(0, SOON_DAYS),
            permutations=permutations,
            seed=seed,
        )
        by_type.loc[name] = knox.events, *knox.to_frame().iloc[1, 2:6]
        scores.append(knox.scores[0, 1])
    by_type = by_type.infer_objects().astype({"events": int, "observed": int})
    # Stricter than the table, so that the two together keep to about 5%.
    p = family_p(np.array(scores)) if scores else 1.0
    by_type["marked"] = (by_type["ratio"] >= LEAST_RATIO) & (p <= 0.01)
    first, last = incidents.table["time"].iloc[rows].agg(["min", "max"])
    note = f"The Knox test covers {table.events:,} incidents from {day_name(first)} to {day_name(last)}."
    return NearRepeats(table, by_type.sort_values("ratio", ascending=False), Note(note, "period"))
