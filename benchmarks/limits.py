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


@cache
def operation_rate() -> float:
    """Float64 additions and multiplications a second, on all threads, in a large matrix product."""
    square = np.ones((1536, 1536))
    return 2 * len(square) ** 3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=5))


def limit(*, moved_bytes: float, operations: float) -> Limit:
    """The time that it takes only to move the input and output, or only to do the arithmetic, if longer."""
    bandwidth, rate = memory_bandwidth(), operation_rate()
    if moved_bytes / bandwidth >= operations / rate:
        return Limit(
            moved_bytes / bandwidth, f"moving {moved_bytes / 1e6:,.0f} MB at {bandwidth / 1e9:.0f} GB/s"
        )
    return Limit(
        operations / rate, f"{operations / 1e6:,.0f} million operations at {rate / 1e9:.0f} billion/s"
    )
