"""Contingency tables and Cramér's V, for arrays and for pandas, Polars and Arrow tables."""

from typing import TYPE_CHECKING, Any

from fastcrime.association.cramer import cramers_v, cramers_v_matrix
from fastcrime.association.pairs import PairCounts
from fastcrime.association.tables import contingency

if TYPE_CHECKING:
    from fastcrime.association.selection import SelectByCramersV

__all__ = ["PairCounts", "SelectByCramersV", "contingency", "cramers_v", "cramers_v_matrix"]


def __getattr__(name: str) -> Any:
    # Only the selector needs scikit-learn, which takes over a second to import.
    if name == "SelectByCramersV":
        from fastcrime.association.selection import SelectByCramersV

        return SelectByCramersV
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
