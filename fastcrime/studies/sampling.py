"""What the studies start from: example rules, regrouped incidents, samples of offences, and their truth."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.classify.scores import Truth, clusters
from fastcrime.classify.split import Indices
from fastcrime.errors import InputError
from fastcrime.features.rules import Regroup, Rules
from fastcrime.io import Incidents

LEAST_ROWS, MOST_OFFENCES = 100, 20_000_000


def example_rules(study: str) -> Path:
    """The file of rules that comes with the "halifax" or "louisville" study, to read or to copy and edit.

    Examples
    --------
    >>> from fastcrime.features.rules import read_rules
    >>> list(read_rules(example_rules("halifax")).groups)
    ['alcohol-related', 'assault', 'property damage', 'motor vehicle']
    """
    if study not in ("halifax", "louisville"):
        raise InputError(f"There are example rules for 'halifax' and 'louisville', not for {study!r}.")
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
    drawn = (
        np.arange(total) if total <= most else np.random.default_rng(seed).choice(total, most, replace=False)
    )
    return rows[ends.searchsorted(np.sort(drawn), side="right")]


def check_rows(rows: int | None) -> None:
    if rows is not None and rows < LEAST_ROWS:
        raise InputError(f"--rows must be at least {LEAST_ROWS}, not {rows}.")


def sampling_note(parts: dict[str, tuple[int, int]]) -> list[str]:
    """From the offences used and available in each part, a sentence if any part is a sample."""
    sampled = [
        f"{used:,} of {available:,} {name}" for name, (used, available) in parts.items() if used < available
    ]
    return [f"Sampled at random: {'; '.join(sampled)}. --rows N or --all-rows takes more."] if sampled else []


def band_edges(known: pd.DataFrame, n_bands: int) -> pd.DataFrame:
    """The latitudes and longitudes between bands that each hold as many of the `known` rows."""
    return known[["latitude", "longitude"]].quantile(np.arange(1, n_bands) / n_bands)


def bands(table: pd.DataFrame, edges: pd.DataFrame) -> dict[str, Indices]:
    """Each row's band of latitude and of longitude."""
    return {axis: np.digitize(table[axis], edges[axis]) for axis in edges}


def truth_of(incidents: Incidents, rows: Indices, label: NDArray[np.int32]) -> tuple[Truth, str]:
    """What to score these offences against, and the units that intervals take as independent."""
    cluster, units = clusters(incidents.table.iloc[rows], incidents.quality.incident_column)
    return Truth(label[rows], np.ones(len(rows), np.int64), cluster), units


def periods(incidents: Incidents, parts: dict[str, Indices]) -> pd.DataFrame:
    """The first and last day of each part, and its offences."""
    time = incidents.table["time"].array
    rows = [
        (name, time[rows].min().date(), time[rows].max().date(), len(rows)) for name, rows in parts.items()
    ]
    return pd.DataFrame(rows, columns=["part", "first_day", "last_day", "offences"]).set_index("part")
