"""How many incidents a window will have in all, and how sure that is.

The log of the rate is a Gaussian process: a level, a trend, a yearly season, and a short-term and a long-term
autoregression. Counts are overdispersed around it. The sizes of the season, the autoregressions and the dispersion
differ between series, and a short history says little about them. So they are integrated out by importance
sampling: the forecast is averaged over draws from their prior, each weighted by the likelihood of the history. A
season that has not been seen yet, or days without data before the window, then widen the range by themselves.
"""

from bisect import bisect
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betainc, ndtri

from fastcrime._engine.arrays import Floats
from fastcrime.forecast.history import DAY, Days, History
from fastcrime.forecast.intervals import LEVEL
from fastcrime.model_selection import Unit, Window

YEAR = 365.25
MOST_DAYS = 1461  # Four years.
LEAST_WEATHER_DAYS = 300  # A convention: most of a year, to fit its normals.
PRIOR_PRECISION = 50.0  # Of each daily effect on the log rate: about 15% either way.

SHORT_TERM_DAYS, LONG_TERM_DAYS = 21, 730  # Conventions: the lags at which the autocorrelations fall to 1/e.
TREND = 0.05  # A convention: the standard deviation of the trend in a year.
SINGLE_WEEKS = (
    24  # The latest weeks are counted one by one. Earlier ones are added up in fours, to save time.
)

# The log-normal prior on the standard deviations of the short term, the long term and the season, and on a factor
# for the dispersion. Medians are at 5 incidents a day, and follow a power of the rate: a sum over more places and
# types is steadier. They are rounded from the greatest marginal likelihood of 103 series: Chicago's districts and
# types in 2012 and 2013, New York, Pittsburgh, Denver and Cincinnati. Of 2.5 and 3, the season's power is the one
# that forecast them better.
PRIOR_MEDIANS, PRIOR_SPREADS = (0.04, 0.13, 0.085, 1.2), (0.6, 0.8, 0.45, 0.2)
PRIOR_RATE, PRIOR_POWERS, SEASON_POWER = 5, (-0.2, -0.15, -0.05, 0), 3.0
# Months hide the dispersion of days. In those series it is 1.27 at 5 a day, and follows this power of the rate.
USUAL_DISPERSION, DISPERSION_POWER = 1.27, 0.07
DRAWS = 128  # A convention: a forecast then takes a few milliseconds.
SHRINKAGE = 10  # Incidents. Forecasts of those series scored the same with 40.


@dataclass(frozen=True, eq=False)
class Total:
    """A window's incidents, as a mixture of negative binomials: each has a weight, a mean and a variance."""

    weights: Floats
    means: Floats
    variances: Floats

    @classmethod
    def after(cls, past: History, window: Window) -> "Total":
        """Forecast the incidents of `window`, over the whole area."""
        days = past.latest(MOST_DAYS)
        events = past.events.between(days[0], None)
        observed = np.bincount(days.searchsorted(events.day), events.count, len(days)).astype(np.float64)
        return cls.of(days, observed, past.unit, window, past.weather)

    @classmethod
    def of(
        cls, days: Days, observed: Floats, unit: Unit, window: Window, weather: pd.DataFrame | None = None
    ) -> "Total":
        """The same from the counts `observed` on earlier `days`. A month's may be on any of its days."""
        calendar = np.concatenate([days, np.arange(window.start, window.stop)])
        week = (calendar - window.start).view(np.int64) // 7
        period = _periods(days, week[: len(days)], unit)
        counts = np.bincount(period, observed).astype(np.float64)
        daily_rate = (observed.sum() + 0.5) / len(observed)
        if unit == "month":
            factors = _daily_effects(calendar, (counts / np.bincount(period))[period], unit, weather)
            dispersion = USUAL_DISPERSION * (daily_rate / PRIOR_RATE) ** DISPERSION_POWER
        else:
            factors = _daily_effects(calendar, observed, unit, weather)
            dispersion = _dispersion(observed, factors[: len(days)], week[: len(days)])
        period = np.append(period, np.full(window.days, len(counts)))
        exposure = np.bincount(period, factors).astype(np.float64)
        scales = _prior_draws(daily_rate)
        scales[:, -1] = np.maximum(scales[:, -1] * dispersion, 1)  # No less than Poisson's.
        likelihood, mean, variance = _posterior(counts, exposure, _covariances(period, week, factors), scales)
        weights = np.exp(likelihood - likelihood.max())
        means = np.exp(mean + variance / 2)
        return cls(weights / weights.sum(), means, scales[:, -1] * means + np.expm1(variance) * means**2)

    @property
    def expected(self) -> float:
        """The mean."""
        return float(self.weights @ self.means)

    @property
    def interval(self) -> tuple[int, int]:
        """The lowest and highest counts of the 90% range.

        It is the mid-p range, without an end whose chance lies mostly in the tail. Of small counts the range
        with both ends would hold 95% or more.
        """
        chance, size = self.means / self.variances, self.means**2 / (self.variances - self.means)

        def mid_p(count: int) -> float:
            below = betainc(size, count, chance) if count else 0
            return float(self.weights @ (below + betainc(size, count + 1, chance))) / 2

        counts = range(int(2 * self.expected / (1 - LEVEL)) + 2)  # By Markov's inequality.
        low, beyond = (bisect(counts, share, key=mid_p) for share in ((1 - LEVEL) / 2, (1 + LEVEL) / 2))
        return low, max(low, beyond - 1)


def weather_anomalies(weather: pd.DataFrame, calendar: Days, stop: np.datetime64) -> Floats:
    """Warmth and rain against what is normal for the season, in standard deviations, for each day.

    From `stop` on nothing is known, so the last day's anomaly decays by the lag-1 autocorrelation.
    A measure with under 300 days behind it has no normal yet, and is left out.
    """
    columns = [np.zeros((len(calendar), 0))]
    for measure in (weather["max_c"].dropna(), np.log1p(weather["precipitation_mm"].dropna())):
        if len(measure) < LEAST_WEATHER_DAYS or measure.nunique() < 2:
            continue
        days = measure.index.to_numpy().astype("datetime64[D]")
        normal = np.column_stack([np.ones(len(days)), _seasons(days)])
        anomaly = measure.to_numpy() - normal @ np.linalg.lstsq(normal, measure.to_numpy())[0]
        anomaly /= anomaly.std()
        persistence = np.clip(np.mean(anomaly[1:] * anomaly[:-1]), 0, 0.95)
        known = pd.Series(anomaly, days).reindex(calendar, fill_value=0.0).to_numpy()
        guessed = anomaly[-1] * persistence ** np.abs((calendar - days[-1]) / DAY)
        columns.append(np.where(calendar < stop, known, guessed)[:, np.newaxis])
    return np.hstack(columns)


def _periods(days: Days, week: NDArray[np.int64], unit: Unit) -> NDArray[np.intp]:
    """Number the periods in which the days are counted together."""
    if unit == "month":
        return np.unique(days.astype("datetime64[M]"), return_inverse=True)[1]
    age = week[-1] - week
    return np.unique(-np.where(age < SINGLE_WEEKS, age, age // 4 * 4), return_inverse=True)[1]


def _daily_effects(calendar: Days, observed: Floats, unit: Unit, weather: pd.DataFrame | None) -> Floats:
    """The factor by which weekday and weather change each day's rate. The first days of `calendar` are `observed`."""
    effects, past = [np.empty((len(calendar), 0))], calendar[: len(observed)]
    if unit == "day":
        effects.append(np.eye(7)[calendar.view(np.int64) % 7] - 1 / 7)
    if weather is not None:
        effects.append(weather_anomalies(weather, calendar, calendar[len(observed)]))
    design = np.hstack(effects)
    # Trend and season are fitted only so that they are not taken for weather.
    slow = np.column_stack([(past - past[-1]) / DAY / YEAR, _seasons(past)])
    return np.exp(
        design @ _poisson_slopes(np.hstack([slow, design[: len(observed)]]), observed)[slow.shape[1] :]
    )


def _dispersion(observed: Floats, factors: Floats, week: NDArray[np.int64]) -> float:
    """Pearson's estimate of the variance over the mean, from how the days of each week differ."""
    week = np.unique(week, return_inverse=True)[1]
    totals = np.bincount(week, observed)
    expected = factors * (totals / np.bincount(week, factors))[week]
    busy = expected > 0
    # One more degree of freedom, at Poisson's value, serves a history with no such week.
    return float(
        (np.sum((observed - expected)[busy] ** 2 / expected[busy]) + 1)
        / (busy.sum() - (totals > 0).sum() + 1)
    )


def _prior_draws(daily_rate: float) -> Floats:
    """The sizes of the short term, the long term and the season, and a factor on the dispersion: shape (draws, 4)."""
    evenly = (np.arange(DRAWS)[:, np.newaxis] + 0.5) * np.sqrt([2, 3, 7, 11]) % 1  # A Kronecker sequence.
    return (
        PRIOR_MEDIANS
        * np.power(daily_rate / PRIOR_RATE, PRIOR_POWERS)
        * np.exp(PRIOR_SPREADS * ndtri(evenly))
    )


def _covariances(period: NDArray[np.intp], week: NDArray[np.int64], factors: Floats) -> Floats:
    """Between the periods' log rates: of short term, long term and season of size 1, then of level and trend."""
    weeks, week = np.unique(week, return_inverse=True)
    sums = np.bincount(period * len(weeks) + week, factors, (period[-1] + 1) * len(weeks))
    shares = sums.reshape(-1, len(weeks)).astype(np.float64)
    shares /= shares.sum(axis=1, keepdims=True)
    lag_days = 7 * np.arange(np.ptp(weeks) + 1)
    # The season's harmonics go down to a fortnight, each with a variance of 1 / k**SEASON_POWER.
    harmonics = np.arange(1, 27)
    season = np.cos(2 * np.pi / YEAR * np.outer(lag_days, harmonics)) @ harmonics**-SEASON_POWER
    by_lag = np.exp(-lag_days / SHORT_TERM_DAYS), np.exp(-lag_days / LONG_TERM_DAYS), season / season[0]
    lag = np.abs(weeks[:, np.newaxis] - weeks)
    trend = TREND * shares @ (weeks - weeks.mean()) * 7 / YEAR
    return np.array([*(shares @ kernel[lag] @ shares.T for kernel in by_lag), 1 + np.outer(trend, trend)])


def _posterior(
    counts: Floats, exposure: Floats, covariances: Floats, scales: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each draw, the log-likelihood of `counts`, and the mean and variance of the next period's log rate."""
    n, rate = len(counts), (counts.sum() + 0.5) / exposure[:-1].sum()
    # A log of few counts is noisy or undefined, so it is expanded around a count that is shrunk to the average.
    average = rate * exposure[:-1]
    shrunk = (counts + SHRINKAGE) / (1 + SHRINKAGE / average)
    logs = np.log(shrunk / average) + counts / shrunk - 1
    variances = np.column_stack([scales[:, :-1] ** 2, np.ones(len(scales))])
    # With the logs as a last row, the Cholesky factor's last row is the logs whitened: no system is left to solve.
    bordered = np.zeros((len(covariances), n + 2, n + 2))
    bordered[:, :-1, :-1], bordered[-1, -1, :n], bordered[-1, -1, -1] = covariances, logs, 1e30
    joint = np.tensordot(variances, bordered, 1)
    joint[:, range(n), range(n)] += scales[:, -1:] / shrunk
    factor = np.linalg.cholesky(joint)
    white, spread = factor[:, -1, :n], factor.diagonal(axis1=1, axis2=2)
    likelihood = -np.log(spread[:, :n]).sum(axis=1) - (white**2).sum(axis=1) / 2
    return likelihood, np.log(rate * exposure[-1]) + (factor[:, n, :n] * white).sum(axis=1), spread[:, n] ** 2


def _seasons(days: Days) -> Floats:
    angle = 2 * np.pi / YEAR * days.view(np.int64)[:, np.newaxis] * [1, 2]
    return np.hstack([np.sin(angle), np.cos(angle)])


def _poisson_slopes(design: Floats, observed: Floats) -> Floats:
    design = np.column_stack([np.ones(len(observed)), design])
    prior = np.append(1.0, np.full(design.shape[1] - 1, PRIOR_PRECISION))
    slopes, mean = np.zeros(design.shape[1]), (observed.sum() + 0.5) / len(observed)
    for _ in range(8):
        rate = mean * np.exp(design @ slopes)
        curvature = (design.T * rate) @ design + np.diag(prior)
        slopes += np.linalg.solve(curvature, (observed - rate) @ design - prior * slopes).clip(-0.5, 0.5)
    return slopes[1:]
