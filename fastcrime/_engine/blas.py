"""Keep NumPy's and SciPy's linear algebra on one thread while a model is fitted or applied.

BLAS splits a sum among its threads, so the last digit depends on their number, and training magnifies that
into other trees and other scores. The models' matrices are thin, so those threads gain them little.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found.
from threadpoolctl import ThreadpoolController

_lock, _limit, _callers = threading.Lock(), ExitStack(), 0
_libraries = cache(ThreadpoolController)


@contextmanager
def serial_blas() -> Iterator[None]:
    """A block or a decorator. The limit is the whole process's, so the last caller to leave lifts it."""
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(_libraries().select(user_api="blas").limit(limits=1))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
