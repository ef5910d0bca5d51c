"""Near repeats in the latest year: one Knox table for all the incidents, and a line for each type."""

from dataclasses import dataclass, replace

import pandas as pd

from fastcrime.errors import InputError
from fastcrime.hotspots.knox import KnoxTable, knox_table
from fastcrime.io import Incidents
from fastcrime.messages.wording import day_name
from fastcrime.progress import track

# Over longer spans, slow shifts in where crime happens would pass for near repeats.
SPAN_DAYS = 365
NEAR_M, SOON_DAYS = 200, 14
MOST_TYPES, LEAST_EVENTS = 10, 50


@dataclass(frozen=True)
class NearRepeats:
    """Whether incidents follow each other nearby.

    Attributes
    ----------
    table : KnoxTable or None
    by_type : pandas.DataFrame
        For the commonest types: `events`, and the `observed` and `expected` pairs within 200 m and 1 to 14
        days, their `ratio` and `p`.
    note : str
        The period tested, or why there is no table.
    """

    table: KnoxTable | None
    by_type: pd.DataFrame
    note: str


def find_near_repeats(incidents: Incidents, permutations: int, seed: int) -> NearRepeats:
    """Test the located `incidents`. Where that cannot be done, the note says why."""
    by_type = pd.DataFrame(columns=["events", "observed", "expected", "ratio", "p"]).rename_axis("type")
    needed = ["time", "longitude", "latitude", "type", incidents.quality.incident_column]
    incidents = replace(incidents, table=incidents.table.filter(needed))
    try:
        incidents.require("A near-repeat (Knox) table", time="day")
        last = incidents.last_day or incidents.table["time"].max()
        incidents = incidents.between(last - pd.Timedelta(days=SPAN_DAYS - 1), last)
        table = knox_table(incidents, permutations=permutations, seed=seed)
    except InputError as error:
        return NearRepeats(None, by_type, str(error))
    kinds = incidents.table.get("type", pd.Series())
    rows = kinds.value_counts().head(MOST_TYPES)
    for name in track(rows.index[rows >= LEAST_EVENTS], "Near repeats by type"):
        one = incidents.subset(kinds == name)
        knox = knox_table(one, distances_m=NEAR_M, days=(0, SOON_DAYS), permutations=permutations, seed=seed)
        by_type.loc[name] = knox.events, *knox.to_frame().iloc[1, 2:]
    by_type = by_type.infer_objects().astype({"events": int, "observed": int})
    first, last = incidents.table["time"].agg(["min", "max"])
    note = f"Tested on {table.events:,} events from {day_name(first)} to {day_name(last)}."
    return NearRepeats(table, by_type.sort_values("ratio", ascending=False), note)
