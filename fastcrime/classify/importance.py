"""Which inputs mattered."""

import numpy as np
import pandas as pd

from fastcrime.classify.encoding import Examples, input_groups, place_columns, withhold
from fastcrime.classify.model import TypeModel
from fastcrime.classify.scores import Truth
from fastcrime.classify.split import evenly_spaced

ALL_OF_PLACE = "all of place"

_ROWS = 15_000  # A convention that bounds the time.


def importance(model: TypeModel, test: Examples, truth: Truth) -> pd.DataFrame:
    """How much the log loss rises when an input is withheld from the test rows, with a 95% interval.

    Coordinates, address and areas stand in for each other, so they are also withheld all at once.
    """
    rows = evenly_spaced(len(test), _ROWS)
    frame, truth = test.take(rows).frame, truth.take(rows)
    groups = input_groups(frame)
    place = place_columns(frame)
    if sum(names[0] in place for names in groups.values()) > 1:
        groups[ALL_OF_PLACE] = place
    # One call, as most of its cost is in counting the history.
    variants = pd.concat([frame, *(withhold(frame, names) for names in groups.values())], ignore_index=True)
    probabilities = model.predict_encoded(variants).reshape(len(groups) + 1, len(rows), -1)
    whole, *without = np.log(probabilities[:, np.arange(len(rows)), truth.label])
    rises = [truth.interval(whole - logs) for logs in without]
    table = pd.DataFrame(rises, pd.Index(groups, name="input"), ["log_loss_rise", "low", "high"])
    return table.sort_values("log_loss_rise", ascending=False, kind="stable")
