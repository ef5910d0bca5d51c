import numpy as np
import pytest
from scipy.stats import nbinom

from fastcrime.forecast.intervals import NegativeBinomial


def clumped(rate, rng):
    """Bursts of one incident or more, which make the variance 1.8 times the mean."""
    bursts = rng.poisson(rate / 1.4)
    return bursts + rng.poisson(rng.gamma(bursts, 0.4))


@pytest.mark.parametrize(("clumps", "quadratic"), [(True, 0.0), (True, 0.03), (False, 0.2), (False, 0.0)])
def test_intervals_hold_nine_tenths_in_quiet_and_busy_cells_alike(clumps, quadratic):
    rng = np.random.default_rng(0)

    def happen(expected):
        rate = expected * (rng.gamma(1 / quadratic, quadratic, len(expected)) if quadratic else 1)
        return clumped(rate, rng) if clumps else rng.poisson(rate)

    tested = rng.lognormal(-1.5, 1.8, 100_000)  # As in a city: one cell in a thousand expects 60.
    errors = NegativeBinomial.of(happen(tested), tested)
    assert errors.linear == pytest.approx(0.8 * clumps, abs=0.15)
    # Whole numbers cannot hold as little as 90% where few are expected.
    for mean, most in {0.3: 0.99, 3: 0.98, 20: 0.94, 100: 0.93}.items():
        (low,), (high,) = errors.interval(mean)
        later = happen(np.full(20_000, mean))
        assert 0.88 < np.mean((low <= later) & (later <= high)) < most


def test_flawless_forecasts_leave_the_scatter_of_chance():
    errors = NegativeBinomial.of(
        [1, 1, 0, 4], [1, 1, 0, 0]
    )  # What was called impossible says nothing of spread.
    assert np.ravel(errors.interval([0, 0.01, 10])).tolist() == [0, 0, 5, 0, 0, 15]


@pytest.mark.parametrize(("linear", "quadratic"), [(1e-4, 1e-8), (0.6, 0.01), (1e-4, 5.0)])
def test_interval_ends_are_the_negative_binomials_quantiles(linear, quadratic):
    mean = np.geomspace(1e-4, 1e5, 60)
    variance = (1 + linear) * mean + quadratic * mean**2
    ends = nbinom.ppf([[0.05], [0.95]], mean**2 / (variance - mean), mean / variance)
    np.testing.assert_array_equal(NegativeBinomial(linear, quadratic).interval(mean), ends)
