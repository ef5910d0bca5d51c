"""Near repeats of a year's burglaries: up to 200 m and 14 days, with 99 permutations."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from benchmarks.case import Case, Rival
from benchmarks.inputs import chicago
from benchmarks.limits import Limit, limit

Events = tuple[np.ndarray, np.ndarray]


def burglaries(rows: int | None) -> Events:
    table = chicago()
    year = table["time"].dt.year
    table = table[(year == year.max()) & table["type"].isin(["BURGLARY", "burglary"])].iloc[:rows]
    return np.ascontiguousarray(table[["x", "y"]]), table["day"].to_numpy()


def ours(events: Events) -> tuple[float, float]:
    from fastcrime.hotspots import knox_table

    knox = knox_table(*events, distances_m=200, days=14, permutations=99)
    return knox.observed.iloc[0, 0], knox.expected.iloc[0, 0]


def with_pointpats(events: Events) -> tuple[float, float]:
    from pointpats import Knox

    knox = Knox(events[0], events[1][:, np.newaxis], delta=200, tau=14, permutations=99)
    return knox.statistic_, knox.expected[0, 0]


def least(events: Events) -> Limit:
    """Ten operations a shuffled date; five a near pair, and three an order on 16-bit dates, four to a lane."""
    points, days = events
    pairs = len(KDTree(points).query_pairs(200, output_type="ndarray"))
    return limit(
        moved_bytes=points.nbytes + days.nbytes, operations=10 * 99 * len(days) + pairs * (5 + 3 * 100 / 4)
    )


CASES = [
    Case(
        "Knox test, Chicago's burglaries of 2015",
        burglaries,
        ours,
        assert_allclose,
        (Rival("pointpats", with_pointpats, 100),),
        rows=13_103,
        tracked_rows=(13_103,),
        twinned=False,
        limit=least,
    )
]
