import sys

import pytest

from fastcrime._engine.boosting import require_lightgbm
from fastcrime.errors import MissingDependencyError


def test_lightgbm_without_openmp_names_both_remedies(tmp_path, monkeypatch):
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    with pytest.raises(MissingDependencyError, match=r'brew install libomp.*`models="knn"`'):
        require_lightgbm(instead="knn")
