"""A joblib backend on Dask that outlasts the loss of a worker.

joblib's own scatters each large argument to one worker, with which it dies, and then waits for ever. Here
the arguments travel inside their task, so they stay with the scheduler, which can run the task again.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from joblib import ParallelBackendBase


class DaskBackend(ParallelBackendBase):
    """Hands each call to a ``distributed.Client``, which does all the scheduling."""

    default_n_jobs = -1
    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client
        self._futures: WeakSet[Any] = WeakSet()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        # With 1, as for a single worker with one thread, joblib would do the work here.
        return max(2, sum(self._client.nthreads().values()))

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        future = self._client.submit(func, pure=False)
        self._futures.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        if self._client.status == "running":
            self._client.cancel(list(self._futures))
