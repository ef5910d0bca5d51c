"""The addresses that hold most of the crime."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.io import Incidents
from fastcrime.io.recognise.subjects import area_name
from fastcrime.selection import Data, select

LEAST_LISTED = 5  # Fewer would point at single incidents.
WIDEST_ADDRESS_M = 300.0  # A block address spans up to 200 m in Chicago; this leaves room for longer blocks.


@dataclass(frozen=True)
class RepeatAddresses:
    """How offences pile up on addresses.

    Attributes
    ----------
    table : pandas.DataFrame
        Addresses with five offences or more, busiest first: `address`, `longitude`, `latitude`,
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
    chosen = select(incidents)
    return rank_addresses(chosen.mapped, chosen.points, distinct_points(chosen.points)[0])


def distinct_points(points: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each row's number among the distinct points, and those points."""
    spot, distinct = pd.factorize(points[:, 0] + 1j * points[:, 1])
    return spot, np.column_stack([distinct.real, distinct.imag])


def rank_addresses(
    incidents: Incidents, points: NDArray[np.float64], spot: NDArray[np.intp]
) -> RepeatAddresses:
    """As `repeat_addresses`, for incidents that are all located at `points`, in metres, numbered by `spot`."""
    table, weights = incidents.table, incidents.weights
    site = _sites(table, points, spot)
    totals = np.bincount(site, weights).astype(np.int64)
    listed = totals[site] >= LEAST_LISTED
    rows = table.filter(["address", "type", "longitude", "latitude"])[listed]
    ranked = rows[["longitude", "latitude"]].groupby(site[listed]).median()
    ranked.insert(0, "address", commonest(rows, "address", site[listed]))
    ranked = ranked.assign(
        incidents=totals[ranked.index], commonest_type=commonest(rows, "type", site[listed])
    )
    ranked = ranked.sort_values(["incidents", "longitude", "latitude"], ascending=False, ignore_index=True)
    ranked.insert(4, "share", ranked["incidents"] / totals.sum())
    ranked.insert(5, "running_share", ranked["share"].cumsum())
    holding_half = np.sort(totals)[::-1].cumsum().searchsorted(totals.sum() / 2) + 1
    return RepeatAddresses(ranked, int(np.count_nonzero(totals)), int(holding_half))


def area_counts(incidents: Incidents) -> pd.DataFrame:
    """The offences at each point, for points that stand for areas, named by the column that matches them best."""
    table = incidents.table
    spot, places = distinct_points(table[["longitude", "latitude"]].to_numpy())
    areas = pd.DataFrame(places, columns=["longitude", "latitude"])
    areas["incidents"] = np.bincount(spot, incidents.weights).astype(np.int64)
    columns = [name for name in incidents.quality.area_columns if name in table]
    if column := min(columns, key=lambda name: abs(table[name].nunique() - len(places)), default=None):
        names = pd.Categorical(table[column]).rename_categories(lambda area: area_name(column, area))
        areas.insert(0, "area", commonest(pd.DataFrame({"area": names}), "area", spot))
    areas["share"] = areas["incidents"] / areas["incidents"].sum()
    return areas.sort_values(["incidents", "longitude", "latitude"], ascending=False, ignore_index=True)


def commonest(
    table: pd.DataFrame, column: str, group: NDArray[np.intp], *, distinctive: bool = False
) -> pd.Series:
    """The commonest value of a categorical `column` in each group that has one; ties go to the first.

    With `distinctive`, a value counts for less the more of its rows lie in other groups, and one with under
    five rows in the group is not named.
    """
    if column not in table:
        return pd.Series(dtype="str")
    codes, levels = table[column].cat.codes.to_numpy(), table[column].cat.categories
    pairs, rows = np.unique((group.astype(np.int64) * len(levels) + codes)[codes >= 0], return_counts=True)
    groups, codes = np.divmod(pairs, max(len(levels), 1))
    order = np.argsort(-(rows**2 / np.bincount(codes, rows)[codes] if distinctive else rows), kind="stable")
    order = order[rows[order] >= LEAST_LISTED] if distinctive else order
    groups, first = np.unique(groups[order], return_index=True)
    return pd.Series(levels[codes[order[first]]].astype("str"), groups)


def _sites(table: pd.DataFrame, points: NDArray[np.float64], spot: NDArray[np.intp]) -> NDArray[np.intp]:
    if "address" not in table:
        return spot
    name = table["address"].cat.codes.to_numpy().astype(np.intp)
    middle = pd.DataFrame(points).groupby(name).transform("median").to_numpy()
    near_middle = (name >= 0) & (np.hypot(*(points - middle).T) <= WIDEST_ADDRESS_M)
    return np.where(near_middle, len(spot) + name, spot)
