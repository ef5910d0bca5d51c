"""A made-up city whose crime has the patterns of real crime.

Addresses stand on a loose lattice. Each has a kind of premise, a base risk of its own (so a few hold most
incidents) and, for each type of crime, a risk raised by that type's hotspots. Incidents are drawn from
those risks and from each type's hours and weekdays; then some are moved to follow an earlier one nearby.
Every number here is made up to be plausible, and none is fitted to data.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import InputError, Note
from fastcrime.geo import Projection
from fastcrime.io import FileRead, Incidents, Quality

# In the open Atlantic, so that no map can be taken for a real place.
SITE = Projection(-35.0, 40.0)
AVENUES, STREETS, BLOCK_M = 120, 160, 80.0
PREMISES = ("residence", "street", "shop", "bar", "car park", "park")
PREMISE_SHARES = (0.5, 0.27, 0.09, 0.03, 0.07, 0.04)
MAX_INCIDENTS, MAX_DAYS = 100_000_000, 36_500


@dataclass(frozen=True)
class _TypeProfile:
    share: float
    premise_risk: tuple[float, ...]
    peak_hour: float
    hour_spread: float
    weekend: float
    near_repeats: float


PROFILES = {
    "theft": _TypeProfile(0.29, (0.4, 1.0, 9.0, 2.0, 0.6, 0.6), 15.0, 3.5, 1.1, 0.0),
    "assault": _TypeProfile(0.21, (1.0, 1.0, 0.3, 12.0, 0.3, 0.8), 23.0, 3.0, 1.7, 0.0),
    "burglary": _TypeProfile(0.15, (3.0, 0.0, 1.0, 0.5, 0.0, 0.0), 10.5, 3.5, 0.7, 0.3),
    "vehicle crime": _TypeProfile(0.13, (0.2, 2.0, 0.0, 0.0, 9.0, 0.2), 3.0, 3.5, 1.0, 0.2),
    "criminal damage": _TypeProfile(0.10, (1.0, 1.0, 0.8, 0.8, 1.5, 3.0), 20.0, 5.0, 1.4, 0.1),
    "drugs": _TypeProfile(0.07, (0.3, 2.0, 0.1, 1.0, 1.0, 9.0), 18.5, 3.0, 0.9, 0.0),
    "robbery": _TypeProfile(0.05, (0.1, 3.0, 1.5, 0.8, 1.0, 2.0), 21.5, 3.0, 1.1, 0.15),
}


def synthetic_city(
    n_incidents: int = 50_000,
    *,
    seed: int = 0,
    days: int = 730,
    start: str = "2022-01-01",
    unlocated: float = 0.0,
) -> Incidents:
    """Make up the incidents of a city of 9.6 by 12.8 km. Nothing in it is real.

    It has hotspots, repeated addresses, near repeats (chiefly burglary), daily, weekly and yearly rhythms,
    and seven types of crime that depend on place, hour and premise.

    Parameters
    ----------
    n_incidents : int
    seed : int
        Fixes the city and its incidents.
    days : int
        The length of the period.
    start : str
        Its first day.
    unlocated : float
        The share of rows whose coordinates are left blank.

    Returns
    -------
    Incidents
        In time order, with ``type``, ``address``, ``premise`` and ``district``.

    Examples
    --------
    >>> city = synthetic_city(1_000, days=60)
    >>> list(city.table.columns)
    ['time', 'longitude', 'latitude', 'type', 'address', 'premise', 'district']
    """
    for name, value, least, most in (
        ("n_incidents", n_incidents, 1, MAX_INCIDENTS),
        ("days", days, 1, MAX_DAYS),
        ("unlocated", unlocated, 0, 1),
    ):
        if not least <= value <= most:
            raise InputError(f"`{name}` must be from {least} to {most:,}, not {value!r}.")
    rng = np.random.default_rng(seed)
    street, avenue = np.divmod(np.arange(AVENUES * STREETS), AVENUES)
    points = np.column_stack([avenue - AVENUES / 2, street - STREETS / 2])
    points = (points + rng.uniform(-0.35, 0.35, points.shape)) * BLOCK_M
    premise = rng.choice(len(PREMISES), len(points), p=PREMISE_SHARES)
    calendar = pd.date_range(pd.Timestamp(start).normalize(), periods=days)
    kind, address, minute = _incidents(rng, n_incidents, points, premise, calendar)

    longitude, latitude = (degrees.round(6)[address] for degrees in SITE.to_degrees(points))
    blank = rng.random(n_incidents) < unlocated
    longitude[blank] = latitude[blank] = np.nan
    names = [f"{100 * (a + 1)} Synthetic Street {s + 1}" for s, a in zip(street, avenue, strict=True)]
    district = street * 4 // STREETS * 3 + avenue * 3 // AVENUES
    columns = {
        "time": calendar[0].to_datetime64() + minute.astype("timedelta64[m]"),
        "longitude": longitude,
        "latitude": latitude,
        "type": _labels(kind, list(PROFILES)),
        "address": _labels(address, names),
        "premise": _labels(premise[address], list(PREMISES)),
        "district": _labels(district[address], [f"District {letter}" for letter in "ABCDEFGHIJKL"]),
    }
    quality = Quality(
        files=(FileRead("synthetic city", n_incidents),),
        notes=(
            Note(
                f"These incidents are synthetic (seed {seed}): no place, address or event in them is real.",
                "synthetic",
            ),
        ),
        area_columns=("district",),
    )
    return Incidents.from_table(pd.DataFrame(columns), precision="minute", quality=quality)


def _incidents(
    rng: np.random.Generator,
    n_incidents: int,
    points: NDArray[np.float64],
    premise: NDArray[np.int64],
    calendar: pd.DatetimeIndex,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Draw each incident's type, address and minute, in time order."""
    address_risk = rng.lognormal(0.0, 0.9, len(points))
    shared = 0.15 + _hotspots(rng, points, 8)
    premise_risks = [np.take(profile.premise_risk, premise) for profile in PROFILES.values()]
    # The city is drawn before its incidents, so that one seed gives one city at every size.
    risks = [address_risk * by_premise * (shared + _hotspots(rng, points, 6)) for by_premise in premise_risks]
    sizes = rng.multinomial(n_incidents, [profile.share for profile in PROFILES.values()])
    season = 1 - 0.15 * np.cos(2 * np.pi * (calendar.day_of_year.to_numpy() - 15) / 365.25)
    addresses, minutes = [], []
    for profile, by_premise, risk, size in zip(PROFILES.values(), premise_risks, risks, sizes, strict=True):
        address = _draw(rng, risk, size)
        day = _draw(rng, season * np.where(calendar.day_of_week >= 5, profile.weekend, 1.0), size)
        _plant_near_repeats(
            rng, address, day, int(size * profile.near_repeats), by_premise > 0, len(calendar)
        )
        from_peak = (np.arange(1440) / 60 - profile.peak_hour + 12) % 24 - 12
        addresses.append(address)
        minutes.append(
            day * 1440 + _draw(rng, 0.1 + np.exp(-0.5 * (from_peak / profile.hour_spread) ** 2), size)
        )
    minute = np.concatenate(minutes)
    order = np.argsort(minute * n_incidents + rng.permutation(n_incidents))
    return np.repeat(np.arange(len(PROFILES)), sizes)[order], np.concatenate(addresses)[order], minute[order]


def _hotspots(rng: np.random.Generator, points: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    centres = points[rng.choice(len(points), count)] * 0.85
    radius_m = rng.uniform(120.0, 550.0, count)
    squared = ((points[:, np.newaxis] - centres) ** 2).sum(axis=2)
    return (np.exp(-0.5 * squared / radius_m**2) * 1500 / radius_m).sum(axis=1)


def _draw(rng: np.random.Generator, weights: NDArray[np.float64], size: int) -> NDArray[np.int64]:
    drawn = np.repeat(np.arange(len(weights)), rng.multinomial(size, weights / weights.sum()))
    rng.shuffle(drawn)
    return drawn


def _plant_near_repeats(
    rng: np.random.Generator,
    address: NDArray[np.int64],
    day: NDArray[np.int64],
    count: int,
    possible: NDArray[np.bool_],
    days: int,
) -> None:
    """Move the first `count` incidents to within a block, and a few days after, one of the others."""
    first = rng.integers(count, max(len(address), 1), count)
    street, avenue = np.divmod(address[first], AVENUES) + rng.integers(-1, 2, (2, count))
    nearby = street.clip(0, STREETS - 1) * AVENUES + avenue.clip(0, AVENUES - 1)
    later = day[first] + rng.geometric(0.25, count)
    address[:count] = np.where(possible[nearby], nearby, address[first])
    day[:count] = np.where(later < days, later, day[:count])


def _labels(codes: NDArray[np.int64], names: list[str]) -> pd.Categorical:
    """Make a categorical as the readers do: sorted, and without levels that do not occur."""
    used = sorted(np.flatnonzero(np.bincount(codes)), key=names.__getitem__)
    recode = np.zeros(len(names), dtype=np.int32)
    recode[used] = np.arange(len(used))
    return pd.Categorical.from_codes(recode[codes], pd.Index([names[code] for code in used]))
