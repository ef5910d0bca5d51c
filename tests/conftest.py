import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import fastcrime

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["cython", "numba"])
def backend(request):
    with fastcrime.set_backend(request.param):
        yield request.param


@pytest.fixture(scope="session")
def data():
    """The folder of real police files. Without it a test skips, unless the run demands it."""
    folder = Path(os.environ.get("FASTCRIME_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("FASTCRIME_REQUIRE_DATA") else pytest.skip
        stop(f"No real data at {folder}: set FASTCRIME_DATA.")
    return folder.resolve()
