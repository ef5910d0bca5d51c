"""Hotspots as shapes: the cores of clusters, where they are much denser than the study area."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from fastcrime.hotspots.getis_ord import neighbourhood_sums
from fastcrime.hotspots.surface import Surface

Shapes = NDArray[np.object_]

# Conventions: a hotspot is twice as dense as the study area, and its core is the likelier half of its cluster.
LEAST_TIMES_AVERAGE, LEAST_MEMBERSHIP = 2.0, 0.5
# More conventions: a cluster over 2 km², 1% of the study area and 20 least sizes is a district. It is searched
# again at 1.5 times the density.
WIDEST_KM2, WIDEST_SHARE, LEAST_SPLIT_SIZES, NEXT_LEVEL = 2.0, 0.01, 20, 1.5


@dataclass(frozen=True)
class _Sites:
    """Distinct places, with the offences at each and the density around it."""

    places: NDArray[np.float64]
    offences: NDArray[np.int64]
    times_average: NDArray[np.float64]

    def where(self, rows: NDArray[np.bool_]) -> "_Sites":
        return _Sites(self.places[rows], self.offences[rows], self.times_average[rows])


def find_outlines(
    places: NDArray[np.float64], offences: NDArray[np.float64], surface: Surface, min_cluster_size: int
) -> tuple[Shapes, NDArray[np.intp]]:
    """Outlines that do not overlap, and the one that each of the `places` lies in, or their number."""
    nearby = neighbourhood_sums(surface.counts, 1) / (9 * surface.grid.cell_m**2 / 1e6)
    per_km2 = np.maximum(surface.per_km2, nearby).ravel()[surface.grid.cell_of(places)]
    sites = _Sites(places, offences.astype(np.int64), per_km2 * surface.area_km2 / offences.sum())
    widest_m2 = 1e6 * max(WIDEST_KM2, WIDEST_SHARE * surface.area_km2)
    outlines = _apart(_peaks(sites, LEAST_TIMES_AVERAGE, min_cluster_size, widest_m2))
    outlines = outlines[~shapely.is_empty(outlines)]
    shape, place = shapely.STRtree(shapely.points(places)).query(outlines, predicate="contains")
    holding = np.full(len(places), len(outlines))
    holding[place] = shape
    return outlines, holding


def _peaks(sites: _Sites, level: float, size: int, widest_m2: float) -> Shapes:
    """Outline the clusters above `level` times the average, and look higher in any that is a whole district.

    Left in, the sparse land between peaks can join them into one sprawling cluster that hides them.
    """
    sites = sites.where(sites.times_average >= level)
    found = [np.empty(0, object)]
    for outline in _outlines(sites.places, sites.offences, size):
        peaks = np.empty(0, object)
        if outline.area > widest_m2:
            shapely.prepare(outline)
            inside = sites.where(shapely.contains_xy(outline, *sites.places.T))
            if inside.offences.sum() >= LEAST_SPLIT_SIZES * size:
                peaks = _peaks(inside, level * NEXT_LEVEL, size, widest_m2)
        found.append(peaks if len(peaks) else np.array([outline]))
    return np.concatenate(found)


def _outlines(places: NDArray[np.float64], offences: NDArray[np.int64], size: int) -> Shapes:
    from fastcrime.features.hotspot_distance import FLOOR_M, hotspot_clusterer

    # More copies of a place than make a cluster would only cost memory.
    place = np.repeat(np.arange(len(places)), np.minimum(offences, size))
    if len(place) < size:
        return np.empty(0, object)
    # HDBSCAN never takes all its input as one cluster. Beside a distant dummy cluster, it can.
    dummy = np.full((size, 2), 1e9)
    clusterer = hotspot_clusterer(size).fit(np.concatenate([places[place], dummy]))
    labels = clusterer.labels_[:-size]
    core = (labels >= 0) & (clusterer.probabilities_[:-size] >= LEAST_MEMBERSHIP)
    # Snapping thins the points to wrap, and keeps the corners off single incidents.
    corners = pd.DataFrame((places[place[core]] / (FLOOR_M / 2)).round() * (FLOOR_M / 2))
    corners = corners.assign(label=labels[core]).drop_duplicates().sort_values(["label", 0, 1])
    clouds = shapely.multipoints(corners[[0, 1]].to_numpy(), indices=pd.factorize(corners["label"])[0])
    wrapped = shapely.buffer(shapely.concave_hull(clouds, ratio=0.3), FLOOR_M, quad_segs=4)
    return shapely.simplify(wrapped, FLOOR_M / 25)


def _apart(outlines: Shapes) -> Shapes:
    """Where two outlines overlap, the smaller keeps the overlap."""
    outlines = outlines[np.lexsort((shapely.bounds(outlines)[:, 0], shapely.area(outlines)))]
    apart = outlines.copy()
    for larger, smaller in sorted(
        shapely.STRtree(outlines).query(outlines, predicate="intersects").T.tolist()
    ):
        if smaller < larger:
            apart[larger] = apart[larger].difference(outlines[smaller])
    return apart
