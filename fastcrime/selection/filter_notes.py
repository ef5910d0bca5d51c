"""What the filters leave out that a reader may have meant them to take."""

from collections.abc import Mapping

import numpy as np

from fastcrime._engine.arrays import Mask
from fastcrime.errors import Note
from fastcrime.io import Incidents
from fastcrime.io.matching import similar_values
from fastcrime.messages.wording import counted, listed
from fastcrime.selection.filters import MINUTES_A_DAY, Criteria, minutes_of_day


def notes_on_filters(
    incidents: Incidents,
    types: tuple[str, ...],
    criteria: Criteria,
    faults: Mapping[str, Mask],
    current: Mask,
) -> list[Note]:
    """Sentences on similar types, on rows whose hour is unknown or uncertain, and on nights across two days."""
    table, notes = incidents.table, []
    rest = current & ~(faults["outside_boundary"] | faults["other_value"] | faults["other_weekday"])
    if types:
        rows = table["type"][rest & faults["other_type"] & ~faults["other_hour"]].value_counts()
        if similar := similar_values(types, rows.index[rows > 0]):
            named = listed([f"{name} ({counted(rows[name], 'row')})" for name in similar], 5)
            notes.append(Note(f"Similar types that were left out: {named}.", "similar_types", "types"))
    if criteria.hours is None:
        return notes
    start, stop = criteria.hours
    left_out = rest & ~faults["other_type"] & faults["other_hour"]
    if unknown := (left_out & ~incidents.timed).sum():
        notes.append(
            Note(f"Left out for want of a time of day: {counted(unknown, 'row')}.", "no_hour", "hours")
        )
    if "time_end" in table:
        wait = (start - minutes_of_day(table["time"])) % MINUTES_A_DAY
        length = ((table["time_end"] - table["time"]) / np.timedelta64(1, "m")).to_numpy()
        if reaching := (left_out & incidents.timed & (length > wait)).sum():
            text = "The filter on hours goes by the from time. Left out, though their spans reach into those hours"
            text += f": {counted(reaching, 'row')}."
            notes.append(Note(text, "span_into_hours", "hours"))
    if criteria.weekdays and 0 < stop < start:
        text = "An hour after midnight counts under its own weekday: Sunday 02:00 is not Saturday."
        notes.append(Note(text, "night_across_days", "weekdays"))
    return notes
