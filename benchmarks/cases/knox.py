"""Near repeats of a year's burglaries: up to 200 m and 14 days, with 99 permutations."""

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.case import Case, Rival
from benchmarks.inputs import chicago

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
    )
]
