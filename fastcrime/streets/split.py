"""Training, validation and test periods, in time order."""

from dataclasses import dataclass

import pandas as pd

from fastcrime.errors import InputError
from fastcrime.io.arguments import DateLike, days_named
from fastcrime.messages.wording import counted, period_name
from fastcrime.streets.snapshots import Snapshots

# The periods of validation, and of the test. Five months are the study's; the rest are conventions.
_HELD_OUT = {"day": 28, "week": 13, "month": 5, "year": 1}
_LEAST_TRAINING = 2  # One of history, and one to learn to predict.


@dataclass(frozen=True)
class Split:
    """The numbers of the snapshots in each part."""

    training: range
    validation: range
    test: range


def split_periods(snapshots: Snapshots, test_from: DateLike | None = None) -> Split:
    """Hold out the latest periods, leaving at least half of those before the test for training.

    Parameters
    ----------
    snapshots : Snapshots
    test_from : date or str, optional
        The test starts with the first period that begins on or after this date.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.streets import street_graph, synthetic_streets, take_snapshots
    >>> city = synthetic_city(3000)
    >>> split_periods(take_snapshots(city, street_graph(synthetic_streets(city))))
    Split(training=range(0, 14), validation=range(14, 19), test=range(19, 24))
    """
    periods, unit = snapshots.periods, snapshots.unit
    n, least = len(periods), _LEAST_TRAINING + 2
    if n < least:
        shorter = "" if unit == "day" else ", or a shorter `period`"
        raise InputError(
            f"Too few periods: the incidents cover {counted(n, f'whole {unit}')}, and a street forecast "
            f"needs {least} (two to train, one to validate, one to test). Give more data{shorter}.",
            "too_little_history",
        )
    start = n - min(_HELD_OUT[unit], n // 4)
    if test_from is not None:
        start = int((periods.start_time < pd.Timestamp(days_named(test_from, "test_from")[0])).sum())
        if not least - 1 <= start < n:
            raise InputError(
                f"`test_from={test_from}` leaves too few periods {'after' if start == n else 'before'} it. "
                f"The test can start from {period_name(periods[least - 1])} to {period_name(periods[-1])}.",
                "too_little_history",
            )
    middle = start - min(_HELD_OUT[unit], start // 3)
    split = Split(range(middle), range(middle, start), range(start, n))
    positive = (snapshots.counts > 0).sum(axis=1)
    for name, part in (("training", split.training[1:]), ("validation", split.validation)):
        if (total := positive[part].sum()) in (0, len(part) * len(snapshots.graph)):
            raise InputError(
                f"{'Every' if total else 'No'} segment has an incident in the {name} periods "
                f"({snapshots.span(part)}), so there is nothing to learn. "
                f"Give {'a shorter' if total else 'more types or a longer'} `period`, or a wider area.",
                "one_class",
            )
    return split
