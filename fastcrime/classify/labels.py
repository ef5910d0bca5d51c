"""The classes that a model tells apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import InputError
from fastcrime.features.categories import codes_of
from fastcrime.io import value_keys
from fastcrime.io.disclosure import LEAST_EVENTS

OTHER = "other"
MOST_TYPES, _RARER_TYPES = 50, 6  # Conventions that bound memory.


@dataclass(frozen=True)
class Classes:
    """The commonest types, in order; all others form one last class.

    `rarer` holds the next commonest. They are not predicted, but it helps to know that the `other` at an
    address was shoplifting.
    """

    types: tuple[str, ...]
    rarer: tuple[str, ...] = ()

    @classmethod
    def commonest(
        cls, types: pd.Series, weights: NDArray[np.int64], top: int, is_event: NDArray[np.bool_] | None = None
    ) -> "Classes":
        """Take the `top` commonest of these types. With `is_event`, only those that five events have."""
        if not 1 <= top <= MOST_TYPES:
            raise InputError(f"`top` must be from 1 to {MOST_TYPES}, not {top}.")
        offences = pd.Series(weights).groupby(types.array, observed=True).sum().rename(index=str).sort_index()
        ranked = offences.sort_values(ascending=False, kind="stable").index.tolist()
        by_key = dict(zip(value_keys(ranked[::-1]), ranked[::-1], strict=True))
        if len(by_key) < 2:
            raise InputError(
                f"Every training row has the type {ranked[0]!r}, so there is nothing to tell apart. Give "
                "files with at least two types, or name the right column with `columns={'type': NAME}`.",
                "one_type",
            )
        spellings = {name for key, name in by_key.items() if key not in (OTHER, None)}
        names = [name for name in ranked if name in spellings]
        if is_event is not None:
            counts = np.bincount(codes_of(types, list(value_keys(names))) + 1, is_event, len(names) + 1)[1:]
            if not (names := [name for name, n in zip(names, counts, strict=True) if n >= LEAST_EVENTS]):
                raise InputError(
                    f"No type has {LEAST_EVENTS} incidents among the training rows, and a model keeps nothing "
                    "of a smaller group. Give more data, or name the right column with `columns={'type': NAME}`.",
                    "too_few_rows",
                )
        return cls(tuple(names[:top]), tuple(names[top : top + _RARER_TYPES]))

    @property
    def names(self) -> tuple[str, ...]:
        return *self.types, OTHER

    def labels(self, types: pd.Series) -> NDArray[np.int32]:
        """Number each type by its class in `names`."""
        return np.minimum(self.kinds(types), len(self.types))

    def kinds(self, types: pd.Series) -> NDArray[np.int32]:
        """Number each type: the classes first, then the rarer types, then everything else."""
        known = [*self.types, *self.rarer]
        codes = codes_of(types, list(value_keys(known)))
        return np.where(codes < 0, len(known), codes).astype(np.int32)
