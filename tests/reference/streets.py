"""Small towns, drawn in metres."""

import geopandas
import numpy as np
import pandas as pd
import shapely

from fastcrime.geo import Projection
from fastcrime.io import Incidents

PLANE = Projection(10.0, 50.0)


def layer(*lines, **columns):
    shapes = PLANE.geometry_to_degrees(np.array([shapely.LineString(line) for line in lines]))
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=4326)


def box(*corners):
    return PLANE.geometry_to_degrees(shapely.box(*corners))


def lattice(size):
    """`size` streets each way, 200 m apart, not split at their junctions."""
    steps = np.arange(size) * 200
    return layer(*([(x, y) for x in steps] for y in steps), *([(x, y) for y in steps] for x in steps))


def incidents_at(points, times, precision=None, **columns):
    longitude, latitude = PLANE.to_degrees(np.reshape(points, (-1, 2)))
    table = pd.DataFrame({"time": times, "longitude": longitude, "latitude": latitude, **columns})
    return Incidents.from_table(table, precision=precision)


def town(graph, months=16, seed=0):
    """Poisson incidents at the middles of segments, and each segment's true chance of one in a month."""
    rng = np.random.default_rng(seed)
    rate = rng.gamma(0.5, 0.8, len(graph))
    periods = pd.period_range("2022-01", periods=months, freq="M")
    cells = np.repeat(np.arange(months * len(graph)), rng.poisson(np.tile(rate, months)))
    month, segment = np.divmod(cells, len(graph))
    days = pd.to_timedelta(rng.integers(periods.days_in_month[month]), "D")
    longitude, latitude = graph.projection.to_degrees(graph.middles[segment])
    table = {"time": periods.start_time[month] + days, "longitude": longitude, "latitude": latitude}
    table["type"] = rng.choice(["Theft", "Assault"], len(cells))
    return Incidents.from_table(pd.DataFrame(table)), 1 - np.exp(-rate)
