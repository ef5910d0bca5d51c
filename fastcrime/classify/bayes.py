"""Naive Bayes over the inputs that Cramér's V selects."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.classify.archive import Fields
from fastcrime.classify.calibration import calibrated_loss
from fastcrime.classify.encoding import Encoding, Examples
from fastcrime.classify.inputs import strengths_of
from fastcrime.classify.learner import Settings, with_all_classes
from fastcrime.classify.split import evenly_spaced
from fastcrime.naive_bayes import CategoricalNB, ClassCounts

_LEAST_V = 0.10  # The Louisville study's.
_TUNING_ROWS, _STRENGTHS = 20_000, (5.0, 20.0, 80.0)  # Conventions: a sample, and the candidates.


def selected_inputs(examples: Examples) -> list[str]:
    """The columns whose V with the class is above 0.10, the strongest first, and the hotspot distance."""
    strengths, identifiers = strengths_of(examples.frame[list(examples.sizes)], examples.label)
    strengths = strengths.drop(identifiers).sort_values(ascending=False, kind="stable")
    return [name for name, v in strengths.items() if v > _LEAST_V or name == "hotspot distance"]


@dataclass(frozen=True)
class Bayes:
    """Each value's counts get a Dirichlet prior: `strength` incidents in the overall shares.

    Adding the same count to every class, as is usual, makes each of 30,000 rare addresses evidence for the
    rarest class.
    """

    savable: ClassVar[bool] = True
    holds_incidents: ClassVar[bool] = False

    totals: NDArray[np.float64]
    tables: dict[str, NDArray[np.float64]]
    strength: float

    @classmethod
    def tune(cls, past: Examples, validation: Examples, seed: int) -> tuple[Settings, NDArray[np.float64]]:
        """Keep each selected input only if it helps: beat, ward and district say the same thing thrice."""
        sample, prior = validation.take(evenly_spaced(len(validation), _TUNING_ROWS)), past.prior
        counted = cls.fit(past, {"inputs": selected_inputs(past), "strength": _STRENGTHS[1]}, seed)

        def loss_of(model: Bayes) -> float:
            return calibrated_loss(model.predict(sample.frame), prior, sample)

        best = replace(counted, tables={})
        least = loss_of(best)
        for name, table in counted.tables.items():
            wider = replace(best, tables=best.tables | {name: table})
            if (loss := loss_of(wider)) < least:
                least, best = loss, wider
        best = min((replace(best, strength=strength) for strength in _STRENGTHS), key=loss_of)
        return {"inputs": list(best.tables), "strength": best.strength}, best.predict(validation.frame)

    @classmethod
    def fit(cls, examples: Examples, settings: Settings, seed: int) -> Self:
        names, n_classes = settings["inputs"], examples.n_classes
        totals = np.bincount(examples.label, examples.weight, n_classes).astype(np.float64)
        tables = {name: np.zeros((n_classes, examples.sizes[name])) for name in names}
        if names:
            counts = CategoricalNB().count(examples.frame[names] + 1, examples.label, examples.weight)
            for table, counted in zip(tables.values(), counts.tables, strict=True):
                table[counts.classes, : counted.shape[1] - 1] = counted[:, 1:]  # Without the unknown.
        return cls(totals, tables, settings["strength"])

    def predict(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        prior = self.totals / self.totals.sum()
        if not self.tables:
            return np.tile(prior, (len(frame), 1))
        seen = np.flatnonzero(prior)
        tables = tuple((table + self.strength * prior[:, np.newaxis])[seen] for table in self.tables.values())
        model = CategoricalNB(alpha=1e-9, handle_unknown="ignore")
        model.fit_counts(ClassCounts(seen, self.totals[seen], tables))
        return with_all_classes(model.predict_proba(frame[list(self.tables)].to_numpy()), seen, len(prior))

    def codes_used(self, sizes: dict[str, int]) -> dict[str, int]:
        return {name: sizes[name] for name in self.tables}

    def state(self) -> dict[str, Any]:
        tables = [{"input": name, "counts": table} for name, table in self.tables.items()]
        return {"totals": self.totals, "tables": tables, "strength": self.strength}

    @classmethod
    def restore(cls, fields: Fields, encoding: Encoding, n_classes: int) -> Self:
        totals = fields.array("totals", np.float64, (n_classes,), 0)
        if totals.sum() < 1:
            raise ValueError("it has counted no incident")
        parts = {part.text("input"): part for part in fields.parts("tables", 100)}
        tables = {
            name: part.array("counts", np.float64, (n_classes, encoding.sizes[name]), 0)
            for name, part in parts.items()
        }
        return cls(totals, tables, fields.number("strength", 1e-3))
