"""joblib's Dask backend, made to outlast the loss of a worker."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from joblib._dask import DaskDistributedBackend


class SteadyDaskBackend(DaskDistributedBackend):
    """Dask still does all the scheduling. This only changes what joblib hands it, and hears from it."""

    call_data_futures: Any

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        # With 1, as for a single worker with one thread, joblib would do the work here.
        return max(2, super().effective_n_jobs(n_jobs))

    def start_call(self) -> None:
        super().start_call()
        # joblib would scatter each large argument to one worker, and it would die with that worker. Inside
        # its task it stays with the scheduler, which can then run the task again.
        self.call_data_futures = None

    def stop_call(self) -> None:
        self.call_data_futures = {}
        super().stop_call()

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future[Any]:
        def report(done: Future[Any]) -> None:
            # joblib would wait for ever for a task that Dask has given up on.
            if (error := done.exception()) is not None:
                callback(error)

        future = super().submit(func, callback)
        future.add_done_callback(report)
        return future
