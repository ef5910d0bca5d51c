"""What this machine cannot do faster, however good the code."""

import timeit
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import numpy as np

from fastcrime._engine.threads import thread_count


@dataclass(frozen=True)
class Limit:
    seconds: float
    reason: str


@cache
def memory_bandwidth() -> float:
    """Bytes a second that all threads together read from an array far larger than the caches."""
    parts = np.ones((thread_count(None), (1 << 29) // thread_count(None)), np.uint8)
    with ThreadPoolExecutor(len(parts)) as pool:
        return parts.nbytes / min(timeit.repeat(lambda: list(pool.map(np.max, parts)), number=1, repeat=5))


def memory_limit(n_bytes: int) -> Limit:
    """The time that it takes only to move `n_bytes` of input and output."""
    bandwidth = memory_bandwidth()
    return Limit(n_bytes / bandwidth, f"moving {n_bytes / 1e6:,.0f} MB at {bandwidth / 1e9:.0f} GB/s")
