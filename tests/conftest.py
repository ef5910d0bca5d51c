import os
from doctest import UnexpectedException
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import fastcrime
from fastcrime.errors import MissingDependencyError

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws constants from the modules imported so far, so examples would depend on the order of tests.
providers.is_local_module_file = lambda _: False


class SkipNeural:
    """Skip the tests and examples that need PyTorch. A plugin, because this file's own hooks miss the docstrings."""

    def pytest_ignore_collect(self, collection_path):
        return collection_path.match("fastcrime/neural") or None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        try:
            return (yield)
        except Exception as raised:
            error = raised.exc_info[1] if isinstance(raised, UnexpectedException) else raised
            if isinstance(error, MissingDependencyError) and error.__cause__.name == "torch":
                pytest.skip("Needs PyTorch: run `make neural`.")
            raise


def pytest_configure(config):
    if not find_spec("torch"):
        config.pluginmanager.register(SkipNeural())


@pytest.fixture(params=["cython", "numba"])
def backend(request):
    if request.param == "numba":
        pytest.importorskip("numba")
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
