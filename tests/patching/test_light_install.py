"""The drop-ins work beside scikit-learn alone. `.ci/wheel` also runs them in a real install of that kind."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SKLEARN_BRINGS = {"joblib", "numpy", "scikit-learn", "scipy", "threadpoolctl"}
SERIES = "lambda words: [__import__('pandas').Series(words, dtype=kind) for kind in (None, 'category')]"


@pytest.mark.parametrize(("also", "labels"), [("", ""), ("pandas tzdata", SERIES)], ids=["alone", "pandas"])
def test_drop_ins_need_no_other_dependency(also, labels):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    absent = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]} - SKLEARN_BRINGS
    absent = absent - set(also.split()) | {"numba", "polars"}
    modules = [
        module
        for module, packages in packages_distributions().items()
        if absent & {package.lower().replace("_", "-") for package in packages}
    ]
    assert "pyarrow" in modules
    program = f"""
import sys
from importlib.machinery import PathFinder

class Hiding(PathFinder):
    @classmethod
    def find_spec(cls, name, *more):
        return None if name in {modules} else super().find_spec(name, *more)

sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
from tests.patching.light_install import check
check({labels})
assert "pyarrow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
