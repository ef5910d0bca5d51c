"""What the jobs that map incidents ask of the rows: which are of the chosen types, and whether they have places."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastcrime.io import Incidents

LEAST_INCIDENTS = 20
_ONE_POINT_SHARE = 0.9


def chosen_types(
    incidents: Incidents, types: str | Iterable[str] | None
) -> tuple[tuple[str, ...], NDArray[np.bool_]]:
    """The `types` as the source spells them, and which rows have one. With no types, all rows."""
    if not types:
        return (), np.ones(len(incidents), bool)
    table = incidents.table.filter(["type"])
    names = replace(incidents, table=table).of_type(types).table["type"].unique()
    return tuple(names), table["type"].isin(names).to_numpy()


def on_one_point(incidents: Incidents, rows: NDArray[np.bool_], when: str = "") -> str:
    """What to say if these located `rows` nearly all share a coordinate and leave too few to map; else nothing."""
    longitude, latitude = (incidents.table[axis].to_numpy()[rows] for axis in ("longitude", "latitude"))
    if len(longitude) < LEAST_INCIDENTS:
        return ""
    # With so few rows elsewhere, the point would be most of these.
    east, north = (np.median(axis[: 2 * LEAST_INCIDENTS]) for axis in (longitude, latitude))
    there = int(((longitude == east) & (latitude == north)).sum())
    if len(longitude) - there >= LEAST_INCIDENTS or there < _ONE_POINT_SHARE * len(longitude):
        return ""
    share = "All" if there == len(longitude) else f"{there:,} of the"
    return (
        f"{share} {len(longitude):,} located rows{when} lie on one coordinate (latitude {north:g}, longitude "
        f"{east:g}), which may stand for an unknown place. If the file has the real places, name them with "
        "--column longitude=NAME --column latitude=NAME."
    )
