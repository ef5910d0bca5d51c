"""The addresses that hold most of the crime."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.distinct import merge_rows
from fastcrime.io.disclosure import LEAST_EVENTS, snapped
from fastcrime.io.recognise.subjects import area_name
from fastcrime.selection import Data, Selection, select
from fastcrime.selection.labels import commonest, leading

_GRID_M = 50.0  # A convention: near enough to find the address, whose median point may be one incident's.
WIDEST_ADDRESS_M = 300.0  # A block address spans up to 200 m in Chicago; this leaves room for longer blocks.


@dataclass(frozen=True)
class RepeatAddresses:
    """How offences pile up on addresses.

    Attributes
    ----------
    table : pandas.DataFrame
        Addresses with five events or more, busiest first: `address`, `longitude`, `latitude`,
        `incidents`, `share`, `running_share` and `commonest_type`.
    addresses : int
        How many hold any offence.
    holding_half : int
        The fewest that hold half of them.
    """

    table: pd.DataFrame
    addresses: int
    holding_half: int


def repeat_addresses(incidents: Data) -> RepeatAddresses:
    """Rank the addresses of the located incidents.

    Rows with one address are one place, unless they lie far apart, as with "On or near Supermarket". Then,
    and where there is no address, each coordinate is a place.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> found = repeat_addresses(synthetic_city(20_000))
    >>> found.holding_half < found.addresses / 4
    True
    """
    return rank_addresses(select(incidents).in_period())


def rank_addresses(selection: Selection) -> RepeatAddresses:
    """As `repeat_addresses`, for a selection that has places."""
    mapped, points = selection.on_map, selection.points
    table = selection.incidents.table.filter(["type"]).assign(address=selection.addresses.array)[mapped]
    site, is_event = _sites(table, points), selection.events.is_event[mapped]
    totals = np.bincount(site, selection.events.offences[mapped]).astype(np.int64)
    listed = np.bincount(site, is_event)[site] >= LEAST_EVENTS
    middles = pd.DataFrame(points[listed]).groupby(site[listed]).median()
    longitude, latitude = selection.projection.to_degrees(snapped(middles, _GRID_M))
    ranked = pd.DataFrame({"longitude": longitude, "latitude": latitude}, middles.index)
    named = listed & is_event
    ranked.insert(0, "address", commonest(table[named], "address", site[named], least=LEAST_EVENTS))
    ranked = ranked.assign(
        incidents=totals[ranked.index], commonest_type=commonest(table[listed], "type", site[listed])
    )
    order = ["incidents", "longitude", "latitude", "address", "commonest_type"]
    ranked = ranked.sort_values(order, ascending=False, ignore_index=True)
    ranked.insert(4, "share", ranked["incidents"] / totals.sum())
    ranked.insert(5, "running_share", ranked["share"].cumsum())
    holding_half = np.sort(totals)[::-1].cumsum().searchsorted(totals.sum() / 2) + 1
    return RepeatAddresses(ranked, int(np.count_nonzero(totals)), int(holding_half))


def area_counts(selection: Selection) -> pd.DataFrame:
    """The offences at each point, for points that stand for areas, named by the column that matches them best."""
    incidents, table = selection.mapped, selection.mapped.table
    places, _, spot = merge_rows(np.column_stack([table["longitude"], table["latitude"]]))
    is_event = selection.events.is_event[selection.on_map]
    rare = np.bincount(spot, is_event) < LEAST_EVENTS  # It may be no centre, but an incident's own point.
    projection = selection.projection
    places[rare] = np.column_stack(projection.to_degrees(snapped(projection.to_metres(*places[rare].T))))
    areas = pd.DataFrame(places, columns=["longitude", "latitude"])
    areas["incidents"] = np.bincount(spot, incidents.weights).astype(np.int64)
    columns = [name for name in incidents.quality.area_columns if name in table]
    if column := min(columns, key=lambda name: abs(table[name].nunique() - len(places)), default=None):
        names = pd.Categorical(table[column]).map(lambda area: area_name(column, area), na_action="ignore")
        areas.insert(0, "area", leading(pd.Categorical(names), spot)["name"])
    areas["share"] = areas["incidents"] / areas["incidents"].sum()
    return areas.sort_values(["incidents", "longitude", "latitude"], ascending=False, ignore_index=True)


def _sites(table: pd.DataFrame, points: NDArray[np.float64]) -> NDArray[np.intp]:
    """A number for each row's address, or for its point if it has none or lies far from the others there."""
    site = table["address"].cat.codes.to_numpy().astype(np.intp)
    middle = pd.DataFrame(points).groupby(site).transform("median").to_numpy()
    apart = (site < 0) | (np.hypot(*(points - middle).T) > WIDEST_ADDRESS_M)
    site[apart] = len(table["address"].cat.categories) + merge_rows(points[apart]).point_of
    return site
