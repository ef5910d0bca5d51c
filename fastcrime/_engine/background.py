"""A second thread for a step that releases the GIL, where `OMP_NUM_THREADS` allows one."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from fastcrime._engine.threads import thread_count

T = TypeVar("T")


class _Inline(Executor):
    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        done: Future[T] = Future()
        done.set_result(function(*args, **kwargs))
        return done


def background() -> Executor:
    """An executor with one thread. If only one thread may run, `submit` makes its call at once."""
    return ThreadPoolExecutor(1) if thread_count(None) > 1 else _Inline()
