"""What an officer is told of each place: where it is, and what happens there and when.

Nothing is said of fewer than five events.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.io.context.streets import StreetLines
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.io.values import TEXT
from fastcrime.selection import Selection
from fastcrime.selection.aoristic import peak_times
from fastcrime.selection.areas import Areas
from fastcrime.selection.calendar import Period
from fastcrime.selection.labels import addresses_in, beats_at, commonest, crossings_near, leading
from fastcrime.selection.landmarks import Surroundings

_YEAR_DAYS = 364  # Whole weeks.
_MOST_PREMISES = 2  # What fits a line.


def described(
    selection: Selection,
    places: pd.DataFrame,
    ever: NDArray[np.intp],
    top: NDArray[np.bool_],
    beats: Areas | None,
    streets: StreetLines | None,
) -> pd.DataFrame:
    """Further columns for the `places`, which are numbered from 0. Some are filled only for those at the `top`.

    `ever` has the number for each chosen row of the selection in any period, and -1 for the others.
    """
    place = np.where(selection.used, ever, -1)
    table, inside = selection.incidents.table, place >= 0
    is_event = inside & selection.events.is_event
    main = addresses_in(selection, np.where(inside, place, len(places)), selection.used).reindex(places.index)
    events = np.bincount(place[is_event], minlength=len(places))
    enough = top & (events >= LEAST_EVENTS)
    rows = table[["longitude", "latitude"]][is_event & np.append(enough, False)[place]]
    middles = rows.groupby(place[rows.index]).median().combine_first(places.loc[top, list(rows)])
    unnamed = middles.join(places["geometry"])[main["name"][middles.index].isna()]
    columns = {
        "main_address": main["name"],
        "commonest_type": commonest(table.filter(["type"])[inside], "type", place[inside]),
        "address": main["name"].fillna(_landmarks(selection, unnamed)),
        "at_address": main["rows"].astype("Int64"),
    }
    if streets is not None:
        columns["crossing"] = crossings_near(streets, middles)
    if beats is not None:
        columns["beat"] = beats_at(beats, place, places)
    for column, name in (("premise", "premises"), ("type", "offences")):
        if column in table:
            found = leading(
                table[column].array[is_event], place[is_event], least=LEAST_EVENTS, most=_MOST_PREMISES
            )
            shares = (found["rows"] / events[found.index]).map(" ({:.0%})".format).astype(TEXT)
            columns[name] = (found["name"] + shares).groupby(level=0).agg("; ".join).astype(TEXT)
    known = pd.DataFrame({name: values.reindex(places.index) for name, values in columns.items()})
    return known.join(_peak_columns(selection, ever, top))


def _landmarks(selection: Selection, places: pd.DataFrame) -> pd.Series:
    """In each place, the address nearest its middle that has five events there of any type and date."""
    if places.empty or selection.addresses.isna().all():
        return pd.Series(dtype=TEXT)
    names = Surroundings.of(selection, places).landmarks()
    return names.set_axis(places.index[names.index])


def _peak_columns(selection: Selection, ever: NDArray[np.intp], top: NDArray[np.bool_]) -> pd.DataFrame:
    """The peaks of the mapped period, or for a place where a short period shows none, those of the past year."""
    if selection.incidents.precision not in ("minute", "day"):
        return pd.DataFrame()
    peaks = _peaks(selection, np.where(selection.used, ever, -1), top)
    if (period := selection.period) is None or len(period.days) >= _YEAR_DAYS:
        return peaks
    year = Period(pd.date_range(end=period.days[-1], periods=_YEAR_DAYS))
    unclear = peaks.isna().all(axis=1).to_numpy()
    longer = _peaks(
        selection, np.where(year.holds(selection.incidents.table["time"]), ever, -1), top & unclear
    )
    return peaks.fillna(longer).assign(peak_of_past_year=longer.notna().any(axis=1))


def _peaks(selection: Selection, place: NDArray[np.intp], top: NDArray[np.bool_]) -> pd.DataFrame:
    """The peak hours and days of the `top` places, each with its share of their events."""
    events = np.bincount(place + 1, selection.events.is_event, len(top) + 1)[1:]
    wanted = np.flatnonzero(top & (events >= LEAST_EVENTS))
    peaks = peak_times(selection, pd.Index(wanted).get_indexer(place), len(wanted)) if len(wanted) else []
    table = pd.DataFrame(map(vars, peaks), wanted, ["hours", "hours_share", "days", "days_share"])
    table = table.astype({"hours": TEXT, "days": TEXT, "hours_share": float, "days_share": float})
    return table.where(table != "").round(3).add_prefix("peak_").reindex(range(len(top)))
