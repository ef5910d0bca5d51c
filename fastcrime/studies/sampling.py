"""What the studies start from: example rules, regrouped incidents, samples of offences, and their truth."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Indices
from fastcrime.classify.scores import Truth
from fastcrime.classify.split import periods_of
from fastcrime.errors import InputError, Note
from fastcrime.features.rules import Regroup, Rules
from fastcrime.io import Incidents
from fastcrime.selection import Data, Selection, select_period

LEAST_ROWS, MOST_OFFENCES = 100, 20_000_000  # Conventions. The second bounds memory.


def example_rules(study: str) -> Path:
    """The file of rules that comes with the "halifax" or "louisville" study, to read or to copy and edit.

    Examples
    --------
    >>> from fastcrime.features.rules import read_rules
    >>> list(read_rules(example_rules("halifax")).groups)
    ['alcohol-related', 'assault', 'property damage', 'motor vehicle']
    """
    if study not in ("halifax", "louisville"):
        raise InputError(
            f"`study` must be 'halifax' or 'louisville', which have example rules, not {study!r}."
        )
    return Path(__file__).with_name(f"{study}.toml")


def regrouped(incidents: Incidents, rules: Rules) -> Incidents:
    """The incidents with their types in the rules' groups."""
    regroup = Regroup(rules.groups)
    hidden = tuple(regroup.transform(list(incidents.quality.hidden_hour_types)))
    quality = replace(incidents.quality, hidden_hour_types=hidden)
    return replace(incidents, table=regroup.transform(incidents.table), quality=quality)


def members(incidents: Incidents, grouped: Incidents, rows: Indices, names: list[str]) -> pd.DataFrame:
    """For each of these classes, its offences among the rows and the file's types that it holds."""
    frame = pd.DataFrame(
        {"class": grouped.table["type"], "type": incidents.table["type"], "n": incidents.weights}
    )
    counts = frame.iloc[rows].groupby(["class", "type"], observed=True)["n"].sum()
    found = [counts[name].sort_values(ascending=False, kind="stable") for name in names]
    columns = {
        "offences": [part.sum() for part in found],
        "types": [", ".join(map(str, p.index)) for p in found],
    }
    return pd.DataFrame(columns, pd.Index(names, name="class"))


def offences(incidents: Incidents, rows: Indices, most: int | None, seed: int) -> Indices:
    """Each row once for each of its offences, in order; of more than `most` offences, a random sample."""
    ends = incidents.weights[rows].cumsum()
    total, most = int(ends[-1]), min(most or MOST_OFFENCES, MOST_OFFENCES)
    random = np.random.default_rng(seed)
    drawn = np.arange(total) if total <= most else random.choice(total, most, replace=False)
    return rows[ends.searchsorted(np.sort(drawn), side="right")]


def selected(data: Data, study: str, rows: int | None, *, place: bool) -> tuple[Selection, Incidents]:
    """The selection and its incidents, if they and the limit on `rows` suit the study."""
    if rows is not None and rows < LEAST_ROWS:
        raise InputError(f"`rows` must be at least {LEAST_ROWS}, not {rows}.")
    selection = select_period(data)
    selection.incidents.require(f"The {study} study", place=place, time="month", type=True)
    return selection, selection.incidents


def sampling_note(parts: dict[str, tuple[int, int]]) -> list[Note]:
    """From the offences used and available in each part, a sentence if any part is a sample."""
    sampled = "; ".join(f"{used:,} of {of:,} {name}" for name, (used, of) in parts.items() if used < of)
    text = f"Sampled at random: {sampled}. `rows=N` or `rows=None` takes more."
    return [Note(text, "sampled")] if sampled else []


def band_edges(known: pd.DataFrame, n_bands: int) -> pd.DataFrame:
    """The latitudes and longitudes between bands that each hold as many of the `known` rows."""
    return known[["latitude", "longitude"]].quantile(np.arange(1, n_bands) / n_bands)


def bands(table: pd.DataFrame, edges: pd.DataFrame) -> dict[str, Indices]:
    """Each row's band of latitude and of longitude."""
    return {axis: np.digitize(table[axis], edges[axis]) for axis in edges}


def truth_of(incidents: Incidents, rows: Indices, label: NDArray[np.int32]) -> Truth:
    """What to score these offences against. Each has a row of its own."""
    return replace(Truth.of(incidents, rows, label[rows]), weight=np.ones(len(rows), np.int64))


def periods(incidents: Incidents, parts: dict[str, Indices]) -> pd.DataFrame:
    """The first and last day of each part, and its offences, of which each has a row."""
    return periods_of(incidents, **parts).drop(columns="offences").rename(columns={"rows": "offences"})
