"""The asv suite: time and peak memory of each case, by backend and size."""

import multiprocessing
import pickle
import re
import unicodedata
from functools import cache
from tempfile import TemporaryFile
from typing import Any

import fastcrime
from benchmarks.case import Case
from benchmarks.cases import cases_of, families


@cache
def _prepared(case: Case, rows: int | None) -> Any:
    """Prepare the input in a child process, so that doing so does not set this one's peak of memory."""
    with TemporaryFile() as saved:

        def prepare() -> None:
            pickle.dump(case.prepare(rows), saved, protocol=5)
            saved.flush()

        child = multiprocessing.get_context("fork").Process(target=prepare)
        child.start()
        child.join()
        if child.exitcode:
            raise RuntimeError(f"The input of {case.name!r} could not be prepared.")
        saved.seek(0)
        return pickle.load(saved)


def _suite(case: Case) -> type:
    class Suite:
        param_names = ("backend", "rows")
        params = (list(case.backends), [rows or "all" for rows in case.tracked_rows])
        timeout = 600
        version = "1"  # Or asv would drop every case's history whenever this file changes.

        def setup(self, backend: str, rows: int | str) -> None:
            self.given = _prepared(case, rows if isinstance(rows, int) else None)
            fastcrime.set_backend(backend)
            case.run(self.given)  # Imports and compiles.

        def time_run(self, *_: Any) -> None:
            case.run(self.given)

        def peakmem_run(self, *_: Any) -> None:
            case.run(self.given)

    plain = unicodedata.normalize("NFKD", case.name).encode("ascii", "ignore").decode()
    Suite.__name__ = re.sub(r"\W+", "_", plain.lower().replace("'", "")).strip("_")
    return Suite


_suites = [_suite(case) for family in families() for case in cases_of(family) if case.tracked_rows]
globals().update({suite.__name__: suite for suite in _suites})
