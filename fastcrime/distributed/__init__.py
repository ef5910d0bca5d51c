"""Archives too large for one machine: the same counts and queries, a Dask partition at a time.

Work runs on the current ``distributed.Client`` or, without one, on this process's threads. Importing this
package starts nothing, and Dask itself is imported on first use.
"""

from fastcrime.distributed.archive import Archive, read_incidents
from fastcrime.distributed.counting import (
    add_up,
    contingency,
    cramers_v_matrix,
    density_grid,
    fit_naive_bayes,
    forecast_counts,
)
from fastcrime.distributed.queries import hotspot_distance, predict
from fastcrime.distributed.scheduler import connect

__all__ = [
    "Archive",
    "add_up",
    "connect",
    "contingency",
    "cramers_v_matrix",
    "density_grid",
    "fit_naive_bayes",
    "forecast_counts",
    "hotspot_distance",
    "predict",
    "read_incidents",
]
