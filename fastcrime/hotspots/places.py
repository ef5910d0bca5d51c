"""The ranked places of one city, whether chance could explain them, and what such a list caught in the past."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy.special import pdtrc

from fastcrime._engine.arrays import Floats
from fastcrime._engine.distinct import merge_rows
from fastcrime.hotspots.cities import City
from fastcrime.hotspots.clusters import LEAST_TIMES_AVERAGE, find_outlines
from fastcrime.hotspots.discs import DiscSearch
from fastcrime.hotspots.equal_periods import EqualPeriods
from fastcrime.hotspots.surface import Surface
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.report.hotspots_findings import LISTED
from fastcrime.selection import Selection
from fastcrime.selection.calendar import Period
from fastcrime.selection.periods import RECENT_DAYS
from fastcrime.stats.change import ALPHA
from fastcrime.stats.exact import q_values

_MOST_PLACES = 5_000  # Twice what three years of Northern Ireland give.
BACKTEST_PERIODS = 6  # Half a year: a convention.
_HULL_VERTICES = 3  # The incidents that it takes to span an outline are no evidence for it.


@dataclass(frozen=True)
class HitRate:
    """What the top places, ranked as they would have been beforehand, caught in each of the latest periods.

    Attributes
    ----------
    places, periods, period_days : int
    caught, offences : int
        In those places, and on the whole map, over all the periods.
    land_share : float
        Their share of the study area.
    """

    places: int
    periods: int
    period_days: int
    caught: int
    offences: int
    land_share: float


class PlaceFinder:
    """Ranks the places of one `city` whose incidents are on this `surface`.

    Its arrays have an item for each of `rows`: the city's chosen incidents of every period. Those on the map are
    `current`.
    """

    def __init__(self, selection: Selection, city: City, surface: Surface, radius_m: float | None) -> None:
        self.selection, self.city, self.surface = selection, city, surface
        ever = (
            city.of(selection.chosen & selection.having("count", "event", "place"))
            if selection.period
            else city
        )
        self.rows, self.current = ever.rows, selection.used[ever.rows]
        self.places, _, self.spot = merge_rows(ever.points)
        self.weights = selection.events.offences[self.rows]
        self.time = selection.incidents.table["time"].iloc[self.rows]
        self.discs = DiscSearch(self.places, radius_m) if radius_m else None

    @property
    def default_size(self) -> int:
        """The least offences in a hotspot."""
        if self.discs:
            return LEAST_EVENTS
        # Only outlines need scikit-learn, which takes a second to import.
        from fastcrime.features.hotspot_distance import default_cluster_size

        return default_cluster_size(int(self.weights[self.current].sum()))

    def ranked(self, least: int) -> tuple[pd.DataFrame, NDArray[np.intp]]:
        """A row for each place, with its outline in degrees; and for each of `rows`, its place's row or -1.

        A place is beyond chance if it has `least` offences, is twice as dense as the study area, and passes a
        Poisson test against even scatter at a false-discovery rate of 5%, among all the places that it could have been.
        """
        offences = self.at_places(self.current)
        evidence = np.bincount(self.spot, self.selection.events.independent[self.rows] * self.current)
        area_m2 = self.surface.area_km2 * 1e6
        if discs := self.discs:
            patch = np.pi * discs.radius_m**2 / area_m2
            centres = self.best_discs(offences, least, _MOST_PLACES)
            shapes = shapely.buffer(shapely.points(centres), discs.radius_m, quad_segs=16)
            place, trials, spanning = discs.holding(centres), area_m2 / discs.step_m**2, 0
            # A polygon is a little smaller than its circle, and must hold what it says.
            shapely.prepare(shapes)
            place[~shapely.contains_xy(np.array([*shapes, None])[place], *self.places.T)] = len(shapes)
        else:
            shapes, place = find_outlines(self.places, offences, self.surface, least)
            centres = shapely.get_coordinates(shapely.centroid(shapes)).round(-2)
            # A tight outline flatters a cluster, so its convex hull is tested, and five times as strictly.
            patch = shapely.area(shapely.convex_hull(shapes)) / area_m2
            trials, spanning = 5 / patch, _HULL_VERTICES
        totals, events = (
            np.bincount(place, amounts, len(shapes) + 1)[:-1] for amounts in (offences, evidence)
        )
        by_chance = (
            np.where(events > spanning, pdtrc(events - spanning - 1, patch * evidence.sum()), 1) * trials
        )
        km2 = shapely.area(shapes) / 1e6
        times_average = totals / (km2 * offences.sum() / self.surface.area_km2)
        longitude, latitude = self.city.projection.to_degrees(centres)
        table = pd.DataFrame(
            {
                "incidents": totals.astype(np.int64),
                "share": totals / self.selection.events.offences[self.selection.used].sum(),
                "area_km2": km2,
                "times_average": times_average,
                "longitude": longitude,
                "latitude": latitude,
            }
        )
        beyond = (
            (totals >= least)
            & (times_average >= LEAST_TIMES_AVERAGE)
            & (q_values(by_chance / max(len(shapes), 1)) <= ALPHA)
        )
        table = table.assign(geometry=self.city.projection.geometry_to_degrees(shapes), beyond_chance=beyond)
        return table.assign(events=events), np.where(place < len(shapes), place, -1)[self.spot]

    def best_discs(self, offences: Floats, least: int, most: int) -> Floats:
        """The centres of up to `most` discs: those that are dense enough for a hotspot, and at least the top 20."""
        assert self.discs is not None
        average = offences.sum() * np.pi * self.discs.radius_m**2 / (self.surface.area_km2 * 1e6)
        return self.discs.best(offences, max(least, LEAST_TIMES_AVERAGE * average), LISTED, most)

    def as_of(self, day: pd.Timestamp) -> Floats:
        """The offences at each place that the same run would have counted, had it been made at the start of `day`."""
        known, table = self.time < day, self.selection.incidents.table
        if "reported" in table and table["reported"].dtype.kind == "M":
            known &= ~(table["reported"].to_numpy()[self.rows] >= day.to_datetime64())
        if self.selection.period:
            by_month = self.selection.incidents.precision == "month"
            known &= self.time >= self.selection.criteria.first_day(day - pd.Timedelta(days=1), by_month)
        return self.at_places(known.to_numpy())

    def split(self, period: Period) -> tuple[Floats, Floats]:
        """For a backtest: the offences at each place that were known before this `period`, and those in it."""
        return self.as_of(period.days[0]), self.at_places(period.holds(self.time))

    def hit_rate(self) -> HitRate | None:
        """Backtest the list of discs. None without two periods, and for outlines or area centres."""
        by_month = self.selection.incidents.precision == "month"
        trials = EqualPeriods.of(self.selection).periods[1:][-BACKTEST_PERIODS:]
        if (discs := self.discs) is None or not trials or self.selection.on_area_centres:
            return None
        totals, periods = np.zeros(3), len(trials)
        for known, tested in map(self.split, trials):
            centres = discs.best(known, np.inf, LISTED, LISTED)
            caught = discs.holding(centres, tested > 0) < len(centres)
            totals += len(centres), tested[tested > 0][caught].sum(), tested.sum()
        places = totals[0] / periods
        land = min(1, places * np.pi * discs.radius_m**2 / (self.surface.area_km2 * 1e6))
        found = HitRate(
            round(places), periods, 30 if by_month else RECENT_DAYS, int(totals[1]), int(totals[2]), land
        )
        return found if found.places and found.offences else None

    def at_places(self, rows: NDArray[np.bool_]) -> Floats:
        """The offences of these of `rows` at each of the distinct `places`."""
        return np.bincount(self.spot, self.weights * rows, len(self.places)).astype(np.float64)
