"""Two steps at once."""

from collections import deque
from collections.abc import Callable
from typing import TypeVar, cast

from fastcrime._engine.threads import for_chunks, thread_count

A = TypeVar("A")
B = TypeVar("B")


def side_by_side(first: Callable[[], A], second: Callable[[], B], *, at_once: bool = True) -> tuple[A, B]:
    """Run two independent steps. The calling thread has the progress bar and joblib's backend, and takes `first`."""
    waiting, results = deque([first, second]), {}

    def run(worker: int, *_: int) -> None:
        step = waiting.pop() if worker else waiting.popleft()
        results[step] = step()

    for_chunks(run, 2, chunk=1, threads=thread_count(None) if at_once else 1)
    return cast("tuple[A, B]", (results[first], results[second]))
