"""Hotspots as shapes: the clusters of incidents that are much denser than the study area."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from fastcrime.features.hotspot_distance import FLOOR_M, hotspot_clusterer
from fastcrime.geo import Projection
from fastcrime.hotspots.addresses import commonest
from fastcrime.io import Incidents

LEAST_TIMES_AVERAGE = 2.0


def find_clusters(
    incidents: Incidents,
    points: NDArray[np.float64],
    projection: Projection,
    area_km2: float,
    min_cluster_size: int,
) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """Give a row for each hotspot, ranked from 1, and the rank of each incident's hotspot, or 0."""
    weights = incidents.weights
    labels = _labels(points, weights, min_cluster_size)
    member = labels >= 0
    totals = np.bincount(labels[member], weights[member])
    places = pd.DataFrame(points[member], labels[member]).reset_index().drop_duplicates().sort_values("index")
    hulls = shapely.convex_hull(shapely.multipoints(places[[0, 1]].to_numpy(), indices=places["index"]))
    # The margin gives a stacked address an area, and keeps the corners off single incidents.
    outlines = shapely.simplify(shapely.buffer(hulls, FLOOR_M, quad_segs=4), FLOOR_M / 25)
    middles = [np.bincount(labels[member], (weights * axis)[member]) / totals for axis in points.T]
    longitude, latitude = projection.to_degrees(np.column_stack(middles))
    km2 = shapely.area(outlines) / 1e6
    rows = incidents.table.filter(["address", "type"])[member]
    found = pd.DataFrame(
        {
            "incidents": totals.astype(np.int64),
            "share": totals / weights.sum(),
            "area_km2": km2,
            "times_average": totals / km2 / (weights.sum() / area_km2),
            "longitude": longitude,
            "latitude": latitude,
        }
    ).assign(
        commonest_address=commonest(rows, "address", labels[member]),
        commonest_type=commonest(rows, "type", labels[member]),
        geometry=projection.geometry_to_degrees(outlines),
    )
    found = found[found["times_average"] >= LEAST_TIMES_AVERAGE]
    found = found.sort_values(["incidents", "longitude", "latitude"], ascending=False)
    rank = np.zeros(len(totals) + 1, np.intp)
    rank[found.index] = np.arange(1, len(found) + 1)
    return found.set_axis(pd.RangeIndex(1, len(found) + 1, name="hotspot")), rank[labels]


def _labels(points: NDArray[np.float64], weights: NDArray[np.int64], size: int) -> NDArray[np.intp]:
    # A row stands for its offences, but more copies than make a cluster would only cost memory.
    row = np.repeat(np.arange(len(points)), np.minimum(weights, size))
    labels = np.full(len(points), -1)
    if len(row) >= size:
        labels[row] = hotspot_clusterer(size).fit_predict(points[row])
    return labels
