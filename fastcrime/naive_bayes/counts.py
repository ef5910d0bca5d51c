"""All that Naive Bayes learns from rows, in a form that adds up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime.errors import InputError


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """Weighted counts by class. Those of two batches add with ``+``, whatever classes and codes each saw.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        Sorted.
    totals : ndarray of shape (n_classes,)
        The weight of each class's rows.
    tables : tuple of ndarray
        For `CategoricalNB`, an (n_classes, n_categories) table for each feature. For `MultinomialNB`,
        one (n_classes, n_features) table.

    Examples
    --------
    >>> from fastcrime.naive_bayes import CategoricalNB
    >>> model = CategoricalNB()
    >>> counts = model.count([[0], [0]], ["arson", "arson"]) + model.count([[1]], ["theft"])
    >>> model.fit_counts(counts).predict([[0], [1]]).tolist()
    ['arson', 'theft']
    """

    classes: NDArray[Any]
    totals: NDArray[np.float64]
    tables: tuple[NDArray[np.float64], ...]

    def __add__(self, other: "ClassCounts") -> "ClassCounts":
        if len(self.tables) != len(other.tables):
            raise InputError(f"Counts of {len(self.tables)} and {len(other.tables)} features do not add up.")
        classes = np.union1d(self.classes, other.classes)
        totals = np.zeros(len(classes))
        tables = tuple(
            np.zeros((len(classes), max(ours.shape[1], theirs.shape[1])))
            for ours, theirs in zip(self.tables, other.tables, strict=True)
        )
        for part in (self, other):
            whole = len(part.classes) == len(classes)  # A slice adds in place; a list of rows copies twice.
            rows = slice(None) if whole else np.searchsorted(classes, part.classes)
            totals[rows] += part.totals
            for table, addition in zip(tables, part.tables, strict=True):
                table[rows, : addition.shape[1]] += addition
        return ClassCounts(classes, totals, tables)
