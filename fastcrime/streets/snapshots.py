"""Incidents counted by segment and period."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from fastcrime.errors import InputError, Note
from fastcrime.geo.network import OUTSIDE, TOO_FAR, UNLOCATED
from fastcrime.io import Incidents
from fastcrime.io.context.street_graph import StreetGraph, extent
from fastcrime.messages.wording import from_to, listed, period_name
from fastcrime.selection import Data, Selection, select, select_period

Unit = Literal["day", "week", "month", "year"]
FREQUENCIES = {"day": "D", "week": "W", "month": "M", "year": "Y"}
_REMOTE_M = 1000.0  # A convention, as are the shares that bring a warning.
# A period is left out if these streets should have 30 rows, and have under a tenth. Chance does so once in 20 billion.
_ELSEWHERE_ROWS, _ELSEWHERE_SHARE = 30, 0.1


@dataclass(frozen=True)
class Tally:
    """What became of each row. The figures add up to the number of rows."""

    counted: int
    unlocated: int
    too_far: int
    outside_boundary: int
    outside_periods: int
    merged: int = 0  # Rows that add no incident: copies, further rows of one, and counts of 0.


@dataclass(frozen=True, eq=False, repr=False)
class Snapshots:
    """A street graph with its incidents, period by period. `take_snapshots` builds it.

    Attributes
    ----------
    selection : Selection
    graph : StreetGraph
    unit : {"day", "week", "month", "year"}
    periods : pandas.PeriodIndex
        The periods that the source covers whole and has geocoded, in order. Any other has no snapshot.
    counts : scipy.sparse.csr_array, shape (periods, segments)
        Offences.
    events : pandas.DataFrame
        The rows that were counted: `snapshot` and `segment` (numbers), `offences`, `day`, `spot` (a number
        for each coordinate) and, if known, `type`.
    segment : ndarray of int, shape (incidents,)
        The segment of each row, or a negative number as from `StreetGraph.nearest`.
    within_m : float
    tally : Tally
    notes, warnings : tuple of Note
    ahead : pandas.Period
        The one after the source's last whole period, whether or not that has a snapshot.
    """

    selection: Selection
    graph: StreetGraph
    unit: Unit
    periods: pd.PeriodIndex
    counts: csr_array
    events: pd.DataFrame
    segment: NDArray[np.intp]
    within_m: float
    tally: Tally
    notes: tuple[Note, ...]
    warnings: tuple[Note, ...]
    ahead: pd.Period

    def labels(self, periods: range) -> NDArray[np.bool_]:
        """Whether each segment had any incident in each of these snapshots: shape (periods, segments)."""
        return (self.counts[periods.start : periods.stop] > 0).toarray()

    def span(self, part: range) -> str:
        """These snapshots' periods, in words."""
        return from_to(*(period_name(self.periods[at]) for at in (part[0], part[-1])))

    @property
    def timeline(self) -> pd.PeriodIndex:
        """`periods`, followed by the one to forecast."""
        return self.periods.append(pd.PeriodIndex([self.ahead]))


def take_snapshots(
    incidents: Data,
    graph: StreetGraph,
    *,
    types: str | Iterable[str] | None = None,
    period: Unit = "month",
    within_m: float = 50.0,
) -> Snapshots:
    """Give each incident to its nearest segment, and count by period.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Of every type, since it takes them all to tell a missing day from a quiet one.
    graph : StreetGraph
    types : str or iterable of str, optional
        Count only these. `Snapshots.segment` then follows ``incidents.of_type(types)``.
    period : {"day", "week", "month", "year"}
        Weeks run from Monday to Sunday.
    within_m : float
        An incident farther than this from every street is left out.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.streets import street_graph, synthetic_streets
    >>> city = synthetic_city(3000, days=365)
    >>> take_snapshots(city, street_graph(synthetic_streets(city))).periods[[0, -1]].astype(str).tolist()
    ['2022-01', '2022-12']
    """
    if period not in FREQUENCIES:
        raise InputError(f"`period` must be one of {', '.join(FREQUENCIES)}, not {period!r}.")
    needed: Literal["day", "month"] = "day" if period in ("day", "week") else "month"
    selection = select_period(select(incidents, types=types)).needing("count", "event", "day", "place")
    incidents, chosen = selection.counted, selection.chosen
    incidents.require(f"A street forecast by {period}", place=True, time=needed)
    selection.require_exact_places("A street forecast")
    table = incidents.table
    segment = graph.nearest(table["longitude"], table["latitude"], within_m)
    segment[~selection.having("place")[chosen]] = UNLOCATED
    if (segment < 0).all():
        raise InputError(_no_overlap(incidents, graph, within_m, segment), "no_rows")

    when = pd.PeriodIndex(table["time"], freq=FREQUENCIES[period])
    periods, ahead, notes = _whole_periods(selection, when, period, segment >= 0)
    row = periods.get_indexer(when)
    own = np.zeros((3, len(chosen)), bool)
    own[:, chosen] = segment == TOO_FAR, segment == OUTSIDE, row < 0
    selection = selection.without(far_from_streets=own[0], other_streets=own[1], part_period=own[2])
    counted = selection.used[chosen]
    events = pd.DataFrame(
        {
            "snapshot": row,
            "segment": segment,
            "offences": selection.events.offences[chosen],
            "day": table["time"].dt.normalize(),
            "spot": pd.factorize(table["longitude"] + 1j * table["latitude"])[0],
        }
    ).join(table.filter(["type"]))[counted]
    counts = count_events(events, events["offences"], (len(periods), len(graph)))
    event = selection.having("count", "event")[chosen]
    tally = Tally(
        counted=len(events),
        unlocated=int((segment[event] == UNLOCATED).sum()),
        too_far=int((segment[event] == TOO_FAR).sum()),
        outside_boundary=int((segment[event] == OUTSIDE).sum()),
        outside_periods=int((event & (segment >= 0) & ~counted).sum()),
        merged=int((~event).sum()),
    )
    notes = *notes, *selection.merged
    warnings = *selection.warnings, *_warnings(incidents, graph, segment, within_m)
    return Snapshots(
        selection,
        graph,
        period,
        periods,
        counts,
        events,
        segment,
        float(within_m),
        tally,
        notes,
        warnings,
        ahead,
    )


def count_events(events: pd.DataFrame, weights: ArrayLike, shape: tuple[int, int]) -> csr_array:
    """Sum `weights` by snapshot and segment."""
    cells = events["snapshot"].to_numpy(), events["segment"].to_numpy()
    return csr_array((np.broadcast_to(np.asarray(weights), len(events)), cells), shape=shape)


def _whole_periods(
    selection: Selection, when: pd.PeriodIndex, unit: Unit, matched: NDArray[np.bool_]
) -> tuple[pd.PeriodIndex, pd.Period, tuple[Note, ...]]:
    """The periods that can be labelled, the one to forecast, and sentences on the others."""
    days, frequency = selection.calendar.days.index, FREQUENCIES[unit]
    if days.empty:
        raise InputError(
            f"The incidents cover no whole {unit}. Widen `since` and `until`.", "too_little_history"
        )
    periods = pd.period_range(days[0], days[-1], freq=frequency)
    whole = periods.isin(selection.calendar.whole_periods(frequency))
    mappable = periods.isin(selection.calendar.whole_periods(frequency, among=selection.mappable_days))
    elsewhere = mappable & _elsewhere(matched, when, periods)
    notes = tuple(
        Note(
            f"Left out, not taken as free of crime ({why}): {listed([*map(period_name, periods[lost])], 5)}.",
            code,
        )
        for code, why, lost in (
            ("part_period", "missing or covered only in part", ~whole),
            ("unlocated_period", "not geocoded, or lacking an agency", whole & ~mappable),
            ("period_elsewhere", "its rows lie elsewhere", elsewhere),
        )
        if lost.any()
    )
    return periods[mappable & ~elsewhere], periods[whole | ~whole.any()][-1] + 1, notes


def _elsewhere(
    matched: NDArray[np.bool_], when: pd.PeriodIndex, periods: pd.PeriodIndex
) -> NDArray[np.bool_]:
    """The periods whose rows miss these streets, as when a file of several towns lacks one and names no agency."""
    rows = pd.Series(matched).groupby(when).agg(["sum", "size"]).reindex(periods, fill_value=0)
    expected = rows["size"] * (rows["sum"] / rows["size"])[rows["sum"] > 0].median()
    return ((expected >= _ELSEWHERE_ROWS) & (rows["sum"] < _ELSEWHERE_SHARE * expected)).to_numpy()


def _no_overlap(incidents: Incidents, graph: StreetGraph, within_m: float, segment: NDArray[np.intp]) -> str:
    if (segment == OUTSIDE).any():
        return "No incident lies on the streets inside `boundary`. Check it."
    places = incidents.table.loc[incidents.located, ["longitude", "latitude"]]
    return (
        f"The streets and the incidents do not overlap: no incident lies within {within_m:g} m of a street. "
        f"The streets span {extent(graph.projection.geometry_to_degrees(graph.lines))}; the incidents span "
        f"{extent(shapely.points(places.quantile([0.01, 0.99])))}. "
        "Check that both are of one city, the incidents' projection, and the streets' (`crs`)."
    )


def _warnings(
    incidents: Incidents, graph: StreetGraph, segment: NDArray[np.intp], within_m: float
) -> tuple[Note, ...]:
    texts = {}
    far, matched = (segment == TOO_FAR).sum(), segment >= 0
    if far > (matched | (segment == OUTSIDE)).sum() / 4:
        texts["far_from_streets"] = (
            f"{far / incidents.located.sum():.0%} of the located incidents lie more than {within_m:g} m from "
            "every street. The streets may cover only part of the area."
        )
    middles = graph.middles
    distance = KDTree(middles[np.unique(segment[matched])]).query(middles, distance_upper_bound=_REMOTE_M)[0]
    if (remote := np.isinf(distance).mean()) > 0.1:
        texts["remote_streets"] = (
            f"{remote:.0%} of the segments lie over {_REMOTE_M:,.0f} m from any with an incident. If the "
            "incidents do not cover them, their low probabilities mean nothing: give `boundary`."
        )
    return tuple(Note(text, code) for code, text in texts.items())
