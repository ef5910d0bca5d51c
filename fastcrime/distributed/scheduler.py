"""Joining a Dask cluster that is already running."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastcrime import __version__
from fastcrime.errors import InputError, require

# Both are conventions: a running scheduler answers at once, while workers may still be starting.
CONNECT_S = 3
WORKERS_S = 30
# Arguments travel inside their tasks on purpose (see the backend), so no size deserves Dask's warning.
_ANY_GRAPH_SIZE = {"distributed.admin.large-graph-warning-threshold": "1 PB"}


@contextmanager
def connect(address: str, *, wait_s: float = WORKERS_S) -> Iterator[Any]:
    """Send the block's Dask work, and its ``joblib.Parallel`` calls, to the workers of a scheduler.

    That takes in scikit-learn's folds and searches, `classify`'s tuning and predictions, and `forecast`'s
    backtest. The rows go to the cluster, and whoever runs it can run code on this machine.

    Parameters
    ----------
    address : str
        As the scheduler prints it, such as ``tcp://127.0.0.1:8786``.
    wait_s : float
        How long to wait for the first worker.

    Yields
    ------
    distributed.Client

    Raises
    ------
    InputError
        If nothing answers within 3 seconds, no worker joins, the workers lack this version of fastcrime,
        or the cluster fails during the work.

    Examples
    --------
    >>> with connect(" "):
    ...     pass
    Traceback (most recent call last):
    fastcrime.errors.InputError: `address=' '` is not an address. Write it as tcp://HOST:PORT.
    """
    distributed = require("distributed", extra="dask")
    from concurrent.futures import CancelledError

    from joblib import parallel_config

    from fastcrime.distributed.backend import DaskBackend

    with _client(distributed, address) as client, require("dask", extra="dask").config.set(_ANY_GRAPH_SIZE):
        _check_workers(client, address, wait_s)
        try:
            with parallel_config(backend=DaskBackend(client)):
                yield client
        except distributed.KilledWorker:
            raise InputError(
                f"Workers of {address} kept dying on one task, most likely for lack of memory. Give each "
                "worker more memory or fewer threads, or work on this machine, without `address`.",
                "worker_died",
            ) from None
        except CancelledError:
            raise InputError(
                f"The scheduler at {address} stopped, or cancelled the work.", "cancelled", "address"
            ) from None


def _client(distributed: Any, address: str) -> Any:
    scheme, _, place = address.rpartition("://")
    host, _, port = place.rstrip("/").rpartition(":")
    if (
        scheme not in ("", "tcp", "tls", "ws", "wss")
        or not host
        or not (port.isdecimal() and int(port) < 2**16)
    ):
        raise InputError(f"`address={address!r}` is not an address. Write it as tcp://HOST:PORT.")
    try:
        return distributed.Client(address.rstrip("/"), timeout=CONNECT_S)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, start one with "
            "`dask scheduler`, or work on this machine, without `address`.",
            "no_scheduler",
        ) from None


def _check_workers(client: Any, address: str, wait_s: float) -> None:
    try:
        client.wait_for_workers(1, timeout=wait_s)
    except TimeoutError:
        raise InputError(
            f"The scheduler at {address} has no workers. Start some with `dask worker {address}`.",
            "no_workers",
            "address",
        ) from None

    # Nested, so that it is sent by value: a worker without fastcrime can still answer.
    def version() -> str:
        from importlib import import_module, util

        return import_module("fastcrime").__version__ if util.find_spec("fastcrime") else "no"

    for worker, found in client.run(version).items():
        if found != __version__:
            raise InputError(
                f"The worker {worker} has {found} fastcrime, and this machine has {__version__}. "
                "Install the same version on every worker.",
                "wrong_version",
                "address",
            )
