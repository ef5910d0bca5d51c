import numpy as np
from scipy import stats

from fastcrime.stats.exact import binomial_test, q_values


def test_binomial_tails_are_scipys():
    rng = np.random.default_rng(0)
    trials = rng.choice([0, 1, 2, 30, 1_000_000], 2000).astype(float)
    chance = rng.choice([1e-6, 0.3, 0.5, 1.0], 2000)
    hits = np.minimum(rng.binomial(trials.astype(int), chance) + rng.integers(3, size=2000), trials)
    tails = stats.binom.cdf(hits, trials, chance), stats.binom.sf(hits - 1, trials, chance)
    expected = np.minimum(1, 2 * np.minimum(*tails))
    np.testing.assert_allclose(binomial_test(hits, trials, chance), expected, rtol=1e-9)


def test_q_values_are_scipys():
    p = np.random.default_rng(0).random(500).round(2) ** 3
    np.testing.assert_allclose(q_values(p), stats.false_discovery_control(p), rtol=1e-15)
    assert q_values(p[:0]).shape == (0,)
