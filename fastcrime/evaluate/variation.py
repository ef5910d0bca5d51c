"""How an untreated area varies against its control, and so which earlier counts best predict the later ones.

An area's relative rate in a block is its count over what its share of the city would give. The difference between
an area's relative rate and its control's is quasi-Poisson noise plus an autocorrelated part, with two exponential
terms and a seasonal one. Their sizes are fitted to the variogram of the placebo areas.

The weights of the earlier blocks then follow by ordinary kriging. A recent rise gets weight only as far as such
rises lasted elsewhere, so regression to the mean is not credited to the operation.
"""

from dataclasses import dataclass

import numpy as np

from fastcrime._engine.arrays import Floats

_RANGES_DAYS = 60, 365  # Of the two exponential terms: the lag at which the correlation is 1/e.
# The part of an area's variance that is taken from its own past, in runs of three blocks, and not from the placebos.
_OWN_SHARE = 0.3


@dataclass(frozen=True)
class Variation:
    """The `dispersion` of the noise, the `covariance` of the rest between blocks, and the `city`'s count in each."""

    dispersion: float
    covariance: Floats
    city: Floats

    @classmethod
    def fitted(cls, areas: Floats, controls: Floats, city: Floats, days: Floats) -> "Variation":
        """Learn from untreated pairs of shape (pairs, blocks). They may lack the last blocks of `city`."""
        from scipy.optimize import nnls

        apart = np.abs(days[:, np.newaxis] - days)
        shapes = np.array(
            [*(np.exp(-apart / span) for span in _RANGES_DAYS), np.cos(2 * np.pi * apart / 365.25)]
        )
        differences, noise, shares = _differences(areas, controls, city[: areas.shape[1]])
        # Each pair counts alike, so that one wild area does not set the standard.
        weights = 1 / (differences**2).mean(axis=1).clip(1e-9)
        products = (differences.T * weights) @ differences / weights.sum()
        one, other = np.triu_indices(len(shares), 1)
        variogram = (products[one, one] + products[other, other]) / 2 - products[one, other]
        poisson = np.average(noise, weights=weights) * (1 / shares[one] + 1 / shares[other]) / 2
        terms, spread = np.column_stack([poisson, *(1 - shapes[:, one, other])]), poisson + variogram.mean()
        sizes = nnls(terms / spread[:, np.newaxis], (variogram - poisson) / spread)[0]
        return cls(1 + sizes[0], np.tensordot(sizes[1:], shapes, 1), city)

    def weights(self, area: Floats, control: Floats, before: int) -> Floats:
        """The weights of the blocks `before` that best predict the others. They add up to 1."""
        _, (noise,), shares = _differences(
            area[np.newaxis, :before], control[np.newaxis, :before], self.city[:before]
        )
        later = self.city[before : len(area)]
        system = np.pad(self.covariance[:before, :before] + np.diag(self.dispersion * noise / shares), (0, 1))
        system[-1, :-1] = system[:-1, -1] = 1
        wanted = np.append(self.covariance[:before, before : len(area)] @ later / later.sum(), 1)
        weights = np.linalg.solve(system, wanted)[:-1].clip(0)
        return weights / weights.sum()

    def ratios(self, areas: Floats, controls: Floats, weights: Floats) -> Floats:
        """Each area's weighted earlier count over its control's."""
        before = len(weights)
        scaled = weights / self.city[:before]
        return (areas[:, :before] @ scaled) / np.maximum(controls[:, :before] @ scaled, scaled.mean() / 2)

    def variance(self, areas: Floats, controls: Floats, weights: Floats) -> Floats:
        """The variance of each area's later count, as a multiple of what those `weights` make of its control's."""
        before, size = len(weights), areas.shape[1]
        differences, noise, shares = _differences(areas[:, :before], controls[:, :before], self.city[:before])
        later = self.city[before:size] / self.city[:before].sum()

        def of(contrasts: Floats, shares: Floats) -> Floats:
            covariance = self.covariance[: len(shares), : len(shares)]
            return (
                self.dispersion * noise * (contrasts**2 / shares).sum()
                + (contrasts @ covariance * contrasts).sum()
            )

        runs = (np.abs(np.arange(before)[:, np.newaxis] - np.arange(before)) <= 1) * shares
        runs = runs / runs.sum(axis=1, keepdims=True) - shares
        own = ((differences @ runs.T) ** 2).sum(axis=1) / of(runs, shares)
        usual = of(np.append(-weights, later / later.sum()), np.append(shares, later))
        return usual * (1 - _OWN_SHARE + _OWN_SHARE * own)


def _differences(areas: Floats, controls: Floats, city: Floats) -> tuple[Floats, Floats, Floats]:
    """Each area's relative rates less its control's; their Poisson variance over all blocks; and the blocks' shares."""
    shares, totals = city / city.sum(), [part.sum(axis=1, keepdims=True) + 1 for part in (areas, controls)]
    return (areas / totals[0] - controls / totals[1]) / shares, (1 / totals[0] + 1 / totals[1])[:, 0], shares
