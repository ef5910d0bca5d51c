"""Which of two readings of a clock is the local one, by the daily cycle of crime.

Two things hold for nearly all police data. Fewest incidents fall before dawn. And a time that nobody knows
is recorded as midnight or noon. Five hours of shift move both. Offences of the night, such as drunk driving,
have their minimum in the morning, as other offences do in UTC, so a reading that has their shape wins nothing.

The limits were chosen on local times from 12 cities, by type and sample size; `benchmarks.time_zones` gives
how often they err.
"""

import numpy as np

_DAWN, _DAYTIME, _AFTER_MIDNIGHT = slice(3, 7), slice(10, 18), slice(0, 3)
_STANDARD_ERRORS = 3
_LEAST_DAYTIME, _MOST_AFTER_MIDNIGHT = 0.31, 0.2  # shares of the rows; an even spread gives 0.33 and 0.125
JUDGED_ROWS = 20_000  # The shares then have standard errors under 0.4%.


def has_lull_at_dawn(time: np.ndarray) -> bool:
    """Whether no four hours have far fewer incidents, which settles the matter without knowing the zone."""
    minutes = _minutes(time)
    hourly = np.bincount(minutes[minutes > 1] // 60, minlength=24)
    return bool(np.convolve(np.tile(hourly, 2), np.ones(4), "valid").min() >= 0.8 * hourly[_DAWN].sum())


def fits_better(other: np.ndarray, stated: np.ndarray, *, by: float) -> bool:
    """Whether the `other` reading is clearly the local one, with at most `by` times the incidents at dawn."""
    minutes = _minutes(other), _minutes(stated)
    real = (minutes[0] > 1) & (minutes[1] > 1)  # 00:00 and 00:01 often stand for no time.
    hourly, stated_hourly = (np.bincount(m[real] // 60, minlength=24) for m in minutes)
    heaped, stated_heaped = (np.sum((m <= 1) | (m == 720)) for m in minutes)
    dawn, stated_dawn = hourly[_DAWN].sum(), stated_hourly[_DAWN].sum()
    return bool(
        dawn < by * stated_dawn
        and _excess(stated_dawn + heaped, dawn + stated_heaped) > _STANDARD_ERRORS
        and _excess(stated_heaped, heaped) < 2
        and hourly[_DAYTIME].sum() > _LEAST_DAYTIME * real.sum()
        and stated_hourly[_AFTER_MIDNIGHT].sum() < _MOST_AFTER_MIDNIGHT * real.sum()
    )


def _minutes(time: np.ndarray) -> np.ndarray:
    return time.astype("datetime64[m]").view(np.int64) % 1440


def _excess(one: float, other: float) -> float:
    """The difference of two Poisson counts, in standard errors."""
    return float((one - other) / np.sqrt(max(one + other, 1)))
