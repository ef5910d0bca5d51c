"""The one test of whether counts rose or fell between two periods."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.stats.exact import poisson_test, q_values

ALPHA = 0.05
UP, DOWN, UNCLEAR = "up", "down", "no clear change"


def change_test(counts: pd.DataFrame, exposure: float, dispersion: float) -> pd.DataFrame:
    """Add the change, its p-value and a verdict to rows of `current` and `earlier` counts.

    With no change, the current period would have `exposure` times the earlier count.
    """
    current, earlier = counts["current"], counts["earlier"]
    p = poisson_test((current / dispersion).round(), (earlier / dispersion).round(), exposure)
    q = q_values(p)
    ratio = current / earlier.where(earlier > 0)
    verdict = np.where(q > ALPHA, UNCLEAR, np.where(current > earlier * exposure, UP, DOWN))
    return counts.assign(change=ratio - 1, daily_change=ratio / exposure - 1, p=p, q=q, verdict=verdict)


def dispersion_of(event: NDArray[np.intp], offences: NDArray[np.int64]) -> float:
    """The variance of a sum of `offences` over its mean, where those of one `event` come together."""
    sizes = np.bincount(event, offences)
    return max(float(sizes @ sizes / max(sizes.sum(), 1)), 1.0)
