"""Contingency tables and Cramér's V, for arrays and for pandas, Polars and Arrow tables."""

from fastcrime.association.cramer import cramers_v, cramers_v_matrix
from fastcrime.association.pairs import PairCounts
from fastcrime.association.selection import SelectByCramersV
from fastcrime.association.tables import contingency

__all__ = ["PairCounts", "SelectByCramersV", "contingency", "cramers_v", "cramers_v_matrix"]
