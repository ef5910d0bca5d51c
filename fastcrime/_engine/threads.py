"""Run kernels on threads that live for one call.

A pool that outlives its call hangs in a forked child, and OpenMP crashes beside PyTorch on macOS.
The calling thread works too, and returns to Python between chunks, which is where Ctrl-C lands.
"""

import _thread
import itertools
import os
from collections import deque
from collections.abc import Callable
from functools import cache
from numbers import Integral
from typing import TypeVar, cast

from fastcrime.errors import InputError

A = TypeVar("A")
B = TypeVar("B")


@cache
def _cores() -> int:
    import joblib  # It knows about affinity masks and container quotas.

    return joblib.cpu_count()


def thread_count(n_jobs: int | None) -> int:
    """Turn `n_jobs` into a number of threads.

    None is every usable core, capped by ``OMP_NUM_THREADS``; -1 is every core, -2 all but one.
    """
    if n_jobs is None:
        cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(_cores(), int(cap)) if cap.isdecimal() and int(cap) > 0 else _cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"`n_jobs` must be None or an integer other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


def for_chunks(task: Callable[[int, int, int], object], n_items: int, *, chunk: int, threads: int) -> None:
    """Call ``task(worker, start, stop)`` for each run of `chunk` items.

    `worker` is below `threads` and no two calls with one `worker` overlap, so it can index scratch
    space. A job of one chunk runs inline. Keep a chunk well under a second.
    """
    threads = min(threads, -(-n_items // chunk))
    if threads <= 1:
        for start in range(0, n_items, chunk):
            task(0, start, min(start + chunk, n_items))
        return

    starts = itertools.count(0, chunk)
    failures: list[BaseException] = []

    def work(worker: int) -> None:
        try:
            while not failures and (start := next(starts)) < n_items:
                task(worker, start, min(start + chunk, n_items))
        except BaseException as failure:
            failures.append(failure)

    def run_helper(worker: int, busy: _thread.LockType) -> None:
        work(worker)
        busy.release()

    others = [_thread.allocate_lock() for _ in range(1, threads)]
    try:
        for worker, busy in enumerate(others, 1):
            busy.acquire()
            # `threading.Thread.start` would wait for the thread to run, which doubles the cost of a call.
            _thread.start_new_thread(run_helper, (worker, busy))
        work(0)
        for busy in others:
            busy.acquire()
    except BaseException as failure:
        failures.append(failure)
        raise
    if failures:
        raise failures[0]


def for_steps(step: Callable[[int, int, int], int], n_items: int, *, chunk: int, threads: int) -> None:
    """Like `for_chunks`, for work whose cost is not known beforehand.

    `step` returns where it stopped, well within a second, and the same worker calls it again from there.
    """
    ended = False

    def task(worker: int, start: int, stop: int) -> None:
        nonlocal ended
        try:
            while start < stop and not ended:
                start = step(worker, start, stop)
        except BaseException:
            ended = True
            raise

    try:
        for_chunks(task, n_items, chunk=chunk, threads=threads)
    finally:
        ended = True


def side_by_side(first: Callable[[], A], second: Callable[[], B], n_jobs: int | None = None) -> tuple[A, B]:
    """Run two independent steps. The calling thread has the progress bar and joblib's backend, and takes `first`."""
    waiting, results = deque([first, second]), {}

    def run(worker: int, *_: int) -> None:
        step = waiting.pop() if worker else waiting.popleft()
        results[step] = step()

    for_chunks(run, 2, chunk=1, threads=thread_count(n_jobs))
    return cast("tuple[A, B]", (results[first], results[second]))
