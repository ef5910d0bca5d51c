"""The alerts job: everything that `fastcrime alerts` reports, as one result."""

from collections.abc import Iterable
from typing import Any, Unpack

from fastcrime.alerts.baseline import BASELINE_DAYS, find_baseline
from fastcrime.alerts.chains import NEAR_M, SOON_DAYS, check_limits, find_chains
from fastcrime.alerts.clusters import find_clusters
from fastcrime.alerts.names import Namer
from fastcrime.alerts.result import Alerts
from fastcrime.alerts.scan import RADIUS_M, check_settings
from fastcrime.alerts.zones import find_zones
from fastcrime.io.context.areas import AreaSource
from fastcrime.selection import Data, Filters, select
from fastcrime.selection.knox import check_permutations
from fastcrime.selection.labels import beats_of, streets_around

_LEAST_PERMUTATIONS = 19  # With fewer, no p can be 5%.


def find_alerts(
    incidents: Data,
    *,
    types: str | Iterable[str] | None = None,
    boundary: Any = None,
    radius_m: float = RADIUS_M,
    baseline_days: int = BASELINE_DAYS,
    chain_m: float = NEAR_M,
    chain_days: int = SOON_DAYS,
    area: str | None = None,
    areas: "AreaSource | None" = None,
    streets: Any = None,
    keep_incidents: bool = False,
    keep_placeholders: bool = False,
    permutations: int = 999,
    seed: int = 0,
    **filters: Unpack[Filters],
) -> Alerts:
    """Find unusual clusters, active near-repeat chains and zones at raised risk, as of the last whole day.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Of every type, and best of a year or more. Where only months are known, there are only clusters.
    types : str or iterable of str, optional
        Scan these together. By default the ten commonest types are scanned apart.
    boundary : shapely geometry, optional
        The study area, in degrees, as `fastcrime.io.read_boundary` gives it.
    radius_m : float
        Of the widest cluster, from 200 to 10,000.
    baseline_days : int
        The last days, from which each place's usual share is taken. From 21 to 3,660.
    chain_m : float
        How near each event of a chain is to another, up to 1,000.
    chain_days : int
        And how soon, up to 28.
    area : str, optional
        The column that gives each alert its beat. With `areas`, their column of names.
    areas : path or geopandas.GeoDataFrame, optional
        Polygons of beats, which are then drawn too.
    streets : path, geopandas.GeoDataFrame or OSMnx graph, optional
        To draw under the alerts, and to name their crossings.
    keep_incidents : bool
        Also save the incidents of the chains, and discs around the incidents of the zones. Both reveal single
        incidents.
    keep_placeholders : bool
        Take a coordinate as real even if it holds so many rows that it probably stands for "place unknown".
    permutations : int
        The shuffles of the scan, from 19 to 9,999.
    seed : int
    **filters
        As for `fastcrime.select`. `last` is the longest that a cluster may last: by default 28 days, or 3 months
        where only months are known. `until` gives the alerts of an earlier day.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> found = find_alerts(synthetic_city(10_000), types="burglary")
    >>> found.zones.reach["burglary"].days, len(found.chains.active) > 0
    (7, True)
    """
    check_permutations(permutations, _LEAST_PERMUTATIONS)
    check_settings(radius_m, permutations)
    check_limits(chain_m, chain_days)
    chosen = select(incidents, types=types, boundary=boundary, keep_placeholders=keep_placeholders, **filters)
    baseline = find_baseline(chosen, baseline_days)
    check_settings(
        radius_m, permutations, sum(int((it.ages < baseline.longest).sum()) for it in baseline.types)
    )
    namer = Namer(baseline, beats_of(chosen, area, areas), streets_around(chosen, streets))
    # Chains come first, since they may refuse too many pairs.
    by_day = baseline.unit == "day"
    chains = find_chains(baseline, chain_m, chain_days, seed, namer) if by_day else None
    zones = find_zones(baseline, seed, namer) if by_day else None
    scan = find_clusters(baseline, radius_m, permutations, seed, namer)
    return Alerts(
        baseline.selection, baseline, scan, chains, zones, namer.beats, namer.streets, keep_incidents
    )
