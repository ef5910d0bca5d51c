import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import pytest
import sklearn.metrics
from sklearn.preprocessing import FunctionTransformer

from fastcrime import patch_sklearn, to_sklearn, unpatch_sklearn
from fastcrime.patching.registry import DROP_INS, Row

PAGE = (Path(__file__).parents[2] / "docs/drop-in.md").read_text(encoding="utf-8")


def table_under(heading):
    return PAGE.partition(heading)[2].partition("\n\n")[0].splitlines()[2:]


def link_to(page, section="differences-from-scikit-learn"):
    return f"[{page}]({page}#{section})"


def gathered(pairs):
    """Each key once, in sorted order, with all its values in one cell."""
    cells = {}
    for key, value in pairs:
        cells.setdefault(key, []).append(value)
    return [(key, ", ".join(cells[key])) for key in sorted(cells)]


def test_the_docs_list_every_drop_in():
    groups = gathered(((row.module, row.page), f"`{row.name}`") for row in DROP_INS)
    assert table_under("| From | Names | Differences |") == [
        f"| `{module}` | {names} | {link_to(*page.split('#'))} |" for (module, page), names in groups
    ]


def test_the_docs_list_every_expected_failure():
    groups = gathered(
        (reason, f"`{test}`" + (f" on {release}" if release else ""))
        for row in DROP_INS
        for test, reason, release in row.differences
    )
    assert table_under("| Tests | Reason |") == [f"| {tests} | {reason} |" for reason, tests in groups]


@pytest.mark.parametrize("row", DROP_INS, ids=lambda row: row.name)
def test_a_row_names_what_exists(row):
    if not row.module.startswith("sklearn."):
        pytest.importorskip(row.module)
    assert all(getattr(import_module(module), row.name) is row.theirs() for module in row.also_in)
    assert not isinstance(row.ours(), type) or row.ours()._namesake is row.theirs()
    assert row.tests
    assert all(map(find_spec, row.tests))


@pytest.mark.filterwarnings("ignore:Imported before the patch")
def test_a_row_can_be_a_function(monkeypatch):
    home, theirs = ModuleType("home"), sklearn.metrics.euclidean_distances
    home.euclidean_distances = lambda X: theirs(X)
    monkeypatch.setitem(sys.modules, "home", home)
    DROP_INS.append(Row("euclidean_distances", "sklearn.metrics", "home", "", ()))
    try:
        patch_sklearn()
        from sklearn.metrics import euclidean_distances

        assert euclidean_distances is home.euclidean_distances
        assert to_sklearn(FunctionTransformer(euclidean_distances)).func is theirs
    finally:
        DROP_INS.pop()
    unpatch_sklearn()
    assert sklearn.metrics.euclidean_distances is theirs
