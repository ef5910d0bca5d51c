import subprocess
import sys
import textwrap

import pytest

from fastcrime import unpatch_sklearn


@pytest.fixture(autouse=True)
def _unpatched():
    yield
    unpatch_sklearn()


@pytest.fixture
def python(tmp_path):
    """Run Python in a new folder that holds the given modules."""

    def run(*arguments, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))
        return subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)

    return run
